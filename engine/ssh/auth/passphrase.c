/* passphrase.c - loads a key that has a passphrase, by having ssh-keygen decrypt a copy in
 * memory. OpenSSH's key format needs bcrypt, which libcrypto lacks. This way the passphrase also
 * never passes through Railyard. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/fd_path.h"
#include "common/file.h"
#include "common/subprocess.h"
#include "common/text.h"
#include "engine/ssh/auth/private_key.h"

static bool can_ask(void)
{
    int terminal = open("/dev/tty", O_RDWR | O_CLOEXEC);

    if (terminal >= 0)
        close(terminal);
    return terminal >= 0 || text_is_set(getenv("SSH_ASKPASS"));
}

static int copy_to_memory(const char *path, struct error *err)
{
    struct buffer text = { 0 };
    int fd = -1;

    if (file_read(path, 1 << 20, &text, err) == 0) {
        fd = memfd_create("key", 0);
        if (fd < 0 || fchmod(fd, 0600) < 0 || file_write_all(fd, text.data, text.length) < 0) {
            error_errno(err, "cannot copy %s", path);
            if (fd >= 0)
                close(fd);
            fd = -1;
        }
    }
    buffer_free(&text);
    return fd;
}

enum { SECONDS_TO_ANSWER = 120 }; /* This matches sshd's default LoginGraceTime. */

static int take_off_passphrase(const char *path, const char *copy, struct error *err)
{
    const char *const argv[] = { "ssh-keygen", "-q", "-p", "-N", "", "-f", copy, NULL };
    /* ssh-keygen prompts on the terminal if that is its standard input, and otherwise uses
     * SSH_ASKPASS. */
    int terminal = isatty(STDIN_FILENO) || !text_is_set(getenv("SSH_ASKPASS"))
                       ? open("/dev/tty", O_RDONLY | O_CLOEXEC)
                       : -1;
    const struct subprocess_options options = {
        .argv = argv,
        .input = { terminal < 0 ? SUBPROCESS_NULL : SUBPROCESS_FD, terminal },
        .output = { SUBPROCESS_NULL },
        .seconds = SECONDS_TO_ANSWER,
    };
    int status;

    fprintf(stderr, "Unlocking %s; ssh-add would keep it unlocked.\n", path);
    status = subprocess_run(&options, NULL, err);
    file_close(&terminal);
    if (status < 0 && err->kind == ERR_TIMEOUT)
        status =
            error_set(err, ERR_TIMEOUT, "no passphrase was entered within %d s", SECONDS_TO_ANSWER);
    if (status < 0)
        return error_prefix(err, "%s has a passphrase", path);
    return status ? error_set(err, ERR_REFUSED, "the passphrase for %s was wrong", path) : 0;
}

struct private_key *private_key_unlock(const char *path, int *copy, struct error *err)
{
    struct private_key *key = NULL;
    int fd;

    if (!can_ask()) {
        error_set(err, ERR_REFUSED, "%s has a passphrase; load it with ssh-add", path);
        return NULL;
    }
    fd = copy_to_memory(path, err);
    if (fd < 0)
        return NULL;
    if (take_off_passphrase(path, fd_path(fd).text, err) == 0) {
        if (fcntl(fd, F_SETFD, FD_CLOEXEC) < 0)
            error_format_errno(err, "cannot keep its copy private");
        else
            key = private_key_load(fd_path(fd).text, err);
        if (!key)
            error_prefix(err, "%s", path);
    }
    if (!key)
        file_close(&fd);
    *copy = fd;
    return key;
}
