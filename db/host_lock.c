#include "db/host_lock.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>

#include "common/clock.h"
#include "common/content/digest.h"
#include "common/file.h"
#include "common/network_fs.h"
#include "common/text.h"

/* A short command on the other host is waited for, but a run there may last for hours. */
enum { LONGEST_WAIT_MS = 5000, PAUSE_MS = 20, BYTE_DIGITS = 15 };

/* Each host locks a byte of its own. Two mounts on one host count as two hosts, because they have
 * separate caches. Returns the byte's offset, which is above 0, or -1. */
static off_t own_byte(int lock, const char *path, struct error *err)
{
    struct stat status;
    struct digest digest;
    char *boot, *identity;

    if (fstat(lock, &status) < 0)
        return error_errno(err, "cannot examine %s", path);
    boot = file_read_line("/proc/sys/kernel/random/boot_id", err);
    if (!boot)
        return -1;
    identity = xasprintf("%s %llu", boot, (unsigned long long)status.st_dev);
    digest = digest_of_text(identity);
    digest.text[BYTE_DIGITS] = '\0';
    free(identity);
    free(boot);
    return 1 + strtoll(digest.text, NULL, 16);
}

/* Returns 1 if this host now holds the lock, 0 if another does, or -1 with errno set. Each host
 * locks before it looks, so of two that start together at least one sees the other. */
static int try_lock(int lock, off_t byte)
{
    struct flock own = { .l_type = F_RDLCK, .l_start = byte, .l_len = 1 };
    struct flock below = { .l_type = F_WRLCK, .l_len = byte };
    struct flock above = { .l_type = F_WRLCK, .l_start = byte + 1 };

    if (fcntl(lock, F_OFD_SETLK, &own) < 0 || fcntl(lock, F_OFD_GETLK, &below) < 0 ||
        fcntl(lock, F_OFD_GETLK, &above) < 0)
        return -1;
    if (below.l_type == F_UNLCK && above.l_type == F_UNLCK)
        return 1;
    own.l_type = F_UNLCK;
    return fcntl(lock, F_OFD_SETLK, &own);
}

static int await_lock(int lock, const char *path, int milliseconds, struct error *err)
{
    const double deadline =
        clock_now() + (milliseconds < LONGEST_WAIT_MS ? milliseconds : LONGEST_WAIT_MS) / 1000.0;
    const off_t byte = own_byte(lock, path, err);
    int held;

    if (byte < 0)
        return -1;
    /* The pauses differ, so that two hosts do not keep meeting. */
    while ((held = try_lock(lock, byte)) == 0 && clock_now() < deadline)
        (void)poll(NULL, 0, 1 + (int)((byte + (off_t)(clock_now() * 1e6)) % PAUSE_MS));
    if (held < 0)
        return error_errno(err, "cannot lock %s", path);
    return held ? 0
                : error_set(err, ERR_TIMEOUT,
                            "%s: another host is using this state directory, and only one may at a "
                            "time; run the command there, or stop its boot server and its commands",
                            path);
}

int host_lock_take(const char *database, int milliseconds, int *lock, struct error *err)
{
    char *path;
    int result;

    *lock = -1;
    if (!network_fs_holds(database))
        return 0;
    path = xasprintf("%.*shost.lock", (int)(basename(database) - database), database);
    *lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    result = *lock < 0 ? error_errno(err, "cannot open %s", path)
                       : await_lock(*lock, path, milliseconds, err);
    if (result < 0)
        file_close(lock);
    free(path);
    return result;
}
