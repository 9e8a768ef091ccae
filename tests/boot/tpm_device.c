/* Stands in for /dev/tpmrm0 where the kernel cannot make one for swtpm: a raw pseudo-terminal, with
 * swtpm behind it. Unlike the kernel's device, it serves one user at a time and flushes nothing.
 *   tpm_device LINK STATE-DIRECTORY [FAULT]
 * The faults are: rsa-only, locked, 1.2, rubbish, silent, and replay, which answers every
 * ActivateCredential as it answered the first. */
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <termios.h>
#include <unistd.h>

#include "common/file.h"
#include "common/subprocess.h"
#include "common/text.h"

enum { HEADER_SIZE = 10, CREATE_PRIMARY = 0x131, ACTIVATE_CREDENTIAL = 0x147 };
enum { ALGORITHM_AT = 36, ECC = 0x23 }; /* in a CreatePrimary with empty passwords */

struct message {
    unsigned char bytes[4096];
    size_t length;
};

static size_t number_at(const struct message *message, size_t at)
{
    return (size_t)message->bytes[at + 2] << 8 | message->bytes[at + 3];
}

static bool receive(int fd, struct message *message)
{
    for (message->length = 0;
         message->length < HEADER_SIZE || message->length < number_at(message, 2);) {
        ssize_t got =
            read(fd, message->bytes + message->length, sizeof(message->bytes) - message->length);

        if (got <= 0)
            return false;
        message->length += (size_t)got;
    }
    return true;
}

static bool fake_answer(const char *fault, const struct message *command, struct message *answer)
{
    static const struct message no_curve = { { 0x80, 1, 0, 0, 0, 10, 0, 0, 2, 0xe6 }, 10 },
                                locked = { { 0x80, 1, 0, 0, 0, 10, 0, 0, 9, 0x21 }, 10 },
                                old = { { 0, 0xc4, 0, 0, 0, 10, 0, 0, 0, 0x1e }, 10 },
                                rubbish = { "this is no TPM at all", 21 };

    if (text_equal(fault, "rsa-only") && number_at(command, 6) == CREATE_PRIMARY &&
        command->bytes[ALGORITHM_AT] == ECC)
        *answer = no_curve;
    else if (text_equal(fault, "locked"))
        *answer = locked;
    else if (text_equal(fault, "1.2"))
        *answer = old;
    else if (text_equal(fault, "rubbish"))
        *answer = rubbish;
    else if (text_equal(fault, "silent"))
        answer->length = 0;
    else
        return false;
    return true;
}

static int start_swtpm(const char *dir)
{
    char *state = xasprintf("dir=%s", dir);
    struct subprocess child;
    struct error err;
    int ends[2], result = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends);

    if (result == 0 && dup2(ends[1], 9) < 0)
        result = -1;

    if (result == 0)
        result = subprocess_start(
            &child,
            &(struct subprocess_options){
                .argv = (const char *[]){ "swtpm", "chardev", "--tpm2", "--fd", "9", "--tpmstate",
                                          state, "--flags", "not-need-init,startup-clear", NULL },
                .output = { SUBPROCESS_INHERIT },
                .deadline = INFINITY,
            },
            &err);
    free(state);
    return result < 0 || close(ends[1]) < 0 || close(9) < 0 ? -1 : ends[0];
}

/* The other end stays open here, so that the terminal outlives each user. */
static int open_terminal(const char *link)
{
    int fd = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC), other;
    struct termios raw;

    if (fd < 0 || unlockpt(fd) < 0)
        return -1;
    other = open(ptsname(fd), O_RDWR | O_NOCTTY | O_CLOEXEC);
    if (other < 0 || tcgetattr(other, &raw) < 0)
        return -1;
    cfmakeraw(&raw);
    return tcsetattr(other, TCSANOW, &raw) < 0 || symlink(ptsname(fd), link) < 0 ? -1 : fd;
}

int main(int argc, char **argv)
{
    const char *fault = argc > 3 ? argv[3] : NULL;
    int tpm = argc > 2 ? start_swtpm(argv[2]) : -1, user = tpm < 0 ? -1 : open_terminal(argv[1]);
    static struct message command, answer, first;

    while (user >= 0 && receive(user, &command)) {
        if (!fake_answer(fault, &command, &answer) &&
            (file_write_all(tpm, command.bytes, command.length) < 0 || !receive(tpm, &answer)))
            break;
        if (text_equal(fault, "replay") && number_at(&command, 6) == ACTIVATE_CREDENTIAL) {
            first = first.length ? first : answer;
            answer = first;
        }
        if (file_write_all(user, answer.bytes, answer.length) < 0)
            break;
    }
    perror("tpm_device");
    return 1;
}
