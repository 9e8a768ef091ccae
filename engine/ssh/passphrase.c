/* Keys with a passphrase. OpenSSH's format needs bcrypt, which libcrypto lacks; and this way the
 * passphrase never passes through Railyard. */
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/file.h"
#include "common/text.h"
#include "engine/ssh/private_key.h"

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

static int take_off_passphrase(const char *path, const char *copy, struct error *err)
{
    const char *const argv[] = { "ssh-keygen", "-q", "-p", "-N", "", "-f", copy, NULL };
    posix_spawn_file_actions_t streams;
    int status = 0;
    pid_t pid;

    if (posix_spawn_file_actions_init(&streams) != 0 ||
        posix_spawn_file_actions_addopen(&streams, STDOUT_FILENO, "/dev/null", O_WRONLY, 0) != 0 ||
        posix_spawn_file_actions_adddup2(&streams, STDOUT_FILENO, STDERR_FILENO) != 0 ||
        (!isatty(STDIN_FILENO) &&
         posix_spawn_file_actions_addopen(
             &streams, STDIN_FILENO, text_is_set(getenv("SSH_ASKPASS")) ? "/dev/null" : "/dev/tty",
             O_RDONLY, 0) != 0))
        out_of_memory();
    fprintf(stderr, "Unlocking %s; ssh-add would keep it unlocked.\n", path);
    errno = posix_spawnp(&pid, argv[0], &streams, NULL, (char *const *)argv, environ);
    posix_spawn_file_actions_destroy(&streams);
    if (errno)
        return error_errno(err, "%s has a passphrase, and ssh-keygen cannot start", path);
    if (waitpid(pid, &status, 0) < 0 || status != 0)
        return error_set(err, ERR_REFUSED, "the passphrase for %s was wrong", path);
    return 0;
}

struct private_key *private_key_unlock(const char *path, struct error *err)
{
    struct private_key *key = NULL;
    char copy[32];
    int fd;

    if (!can_ask()) {
        error_set(err, ERR_REFUSED, "%s has a passphrase; load it with ssh-add", path);
        return NULL;
    }
    fd = copy_to_memory(path, err);
    if (fd < 0)
        return NULL;
    snprintf(copy, sizeof(copy), "/proc/self/fd/%d", fd);
    if (take_off_passphrase(path, copy, err) == 0) {
        key = private_key_load(copy, err);
        if (!key)
            error_prefix(err, "%s", path);
    }
    close(fd);
    return key;
}
