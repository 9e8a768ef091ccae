#include "common/file.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/limits.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "common/atomic_file.h"
#include "common/clock.h"
#include "common/file_label.h"
#include "common/selinux.h"
#include "common/text.h"

static int too_large(const char *name, size_t limit, struct error *err)
{
    if (limit && limit % (1 << 20) == 0)
        return error_set(err, ERR_LIMIT, "%s is larger than the limit of %zu MiB", name,
                         limit >> 20);
    return error_set(err, ERR_LIMIT, "%s is larger than the limit of %zu bytes", name, limit);
}

int file_check_size(const char *path, size_t limit, struct error *err)
{
    struct stat file;

    return stat(path, &file) == 0 && S_ISREG(file.st_mode) && (size_t)file.st_size > limit
               ? too_large(path, limit, err)
               : 0;
}

int file_read_fd(int fd, const char *name, size_t limit, struct buffer *content, struct error *err)
{
    char chunk[16384];
    size_t total = 0;
    struct stat file;

    /* A file of sysfs claims a size that it does not have, but never a large one. */
    if (limit >= 1 << 20 && fstat(fd, &file) == 0 && S_ISREG(file.st_mode) &&
        (size_t)file.st_size > limit && lseek(fd, 0, SEEK_CUR) == 0)
        return too_large(name, limit, err);

    for (;;) {
        ssize_t got = read(fd, chunk, sizeof(chunk));

        if (got == 0)
            return 0;
        if (got < 0 && errno == EINTR)
            continue;
        if (got < 0)
            return error_errno(err, "cannot read %s", name);
        total += (size_t)got;
        if (total > limit)
            return too_large(name, limit, err);
        buffer_add(content, chunk, (size_t)got);
    }
}

int file_read(const char *path, size_t limit, struct buffer *content, struct error *err)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    int result;

    if (fd < 0)
        return error_errno(err, "cannot read %s", path);
    result = file_read_fd(fd, path, limit, content, err);
    close(fd);
    return result;
}

char *file_read_line(const char *path, struct error *err)
{
    struct buffer content = { 0 };
    char *line = NULL;

    if (file_read(path, 65536, &content, err) == 0)
        line = text_trimmed(buffer_text(&content), content.length);
    buffer_free(&content);
    return line;
}

int file_write_all(int fd, const void *bytes, size_t length)
{
    const char *next = bytes;

    while (length) {
        ssize_t written = write(fd, next, length);

        if (written < 0 && errno == EINTR)
            continue;
        if (written < 0)
            return -1;
        next += written;
        length -= (size_t)written;
    }
    return 0;
}

int file_copy_attributes(const char *from, int to)
{
    char *names = xmalloc(XATTR_LIST_MAX), *value = xmalloc(XATTR_SIZE_MAX);
    ssize_t length = listxattr(from, names, XATTR_LIST_MAX);
    int result = length < 0 && errno != ENOTSUP ? -1 : 0;

    for (ssize_t at = 0; result == 0 && at < length; at += (ssize_t)strlen(names + at) + 1) {
        const char *name = names + at;
        ssize_t size;

        /* These attributes are valid only for the old content. */
        if (text_equal(name, "security.capability") || text_equal(name, "security.ima") ||
            text_equal(name, "security.evm"))
            continue;
        if (text_equal(name, SELINUX_ATTRIBUTE) && file_labels_are_set())
            continue; /* The new file has its label already. */
        size = getxattr(from, name, value, XATTR_SIZE_MAX);
        if (size < 0 || (fsetxattr(to, name, value, (size_t)size, 0) < 0 && errno != ENOTSUP))
            result = -1;
    }
    free(names);
    free(value);
    return result;
}

static int take_over_identity(const char *path, int fd, mode_t mode, bool is_private)
{
    struct stat old;

    if (stat(path, &old) < 0)
        return errno == ENOENT ? fchmod(fd, mode) : -1;
    if (!S_ISREG(old.st_mode)) {
        errno = S_ISDIR(old.st_mode) ? EISDIR : EINVAL;
        return -1;
    }
    if (is_private)
        return fchmod(fd, mode);
    if (fchown(fd, old.st_uid, old.st_gid) < 0 || fchmod(fd, old.st_mode & 07777) < 0)
        return -1;
    return file_copy_attributes(path, fd);
}

static int replace(const char *path, const void *bytes, size_t length, mode_t mode, bool is_private,
                   struct error *err)
{
    char *resolved = realpath(path, NULL);
    const char *target = resolved ? resolved : path;
    struct atomic_file file = { 0 };
    int result = 0;

    if (file_label_prepare(target, S_IFREG, err) < 0)
        result = error_prefix(err, "cannot write %s", path);
    else if (atomic_file_create(&file, AT_FDCWD, target, NULL, 0600) < 0 ||
             file_write_all(file.fd, bytes, length) < 0 ||
             take_over_identity(target, file.fd, mode, is_private) < 0 || fsync(file.fd) < 0 ||
             atomic_file_commit(&file) < 0)
        result = error_errno(err, "cannot write %s", path);
    else if (atomic_file_sync_dir(&file) < 0)
        result = error_errno(err, "wrote %s, but cannot flush its directory", path);
    atomic_file_free(&file);
    free(resolved);
    return result;
}

int file_replace(const char *path, const void *bytes, size_t length, mode_t mode, struct error *err)
{
    return replace(path, bytes, length, mode, false, err);
}

int file_replace_private(const char *path, const void *bytes, size_t length, struct error *err)
{
    return replace(path, bytes, length, 0600, true, err);
}

bool file_exists_in(const char *dir, const char *name)
{
    char *path = xasprintf("%s/%s", dir, name);
    bool found = access(path, F_OK) == 0;

    free(path);
    return found;
}

bool file_holds(const char *path, const struct buffer *content)
{
    struct buffer found = { 0 };
    struct error differs;
    bool same =
        file_read(path, content->length, &found, &differs) == 0 && buffer_equal(&found, content);

    buffer_free(&found);
    return same;
}

int file_update(const char *path, const struct buffer *content, mode_t mode, struct error *err)
{
    if (file_holds(path, content))
        return 0;
    return file_replace(path, buffer_text(content), content->length, mode, err);
}

int file_remove(const char *path, struct error *err)
{
    return unlink(path) < 0 && errno != ENOENT ? error_errno(err, "cannot remove %s", path) : 0;
}

bool file_system_has_room(int fd, double bytes)
{
    struct statvfs disk;

    /* If the file system reports no size, only the write itself can tell that it is full. */
    return fstatvfs(fd, &disk) < 0 || !disk.f_blocks ||
           (double)disk.f_bavail * (double)disk.f_frsize >= bytes + FILE_SPARE_BYTES;
}

int file_make_dir(const char *path, mode_t mode, struct error *err)
{
    char *partial = xstrdup(path);
    char *end = partial + strspn(partial, "/");
    int result = file_label_prepare(path, S_IFDIR, err);

    do {
        char *next;

        end += strcspn(end, "/");
        next = end + strspn(end, "/");
        *end = '\0';
        if (result == 0 && labelled_mkdirat(AT_FDCWD, partial, *next ? 0755 : mode) < 0 &&
            errno != EEXIST)
            result = error_errno(err, "cannot make %s", partial);
        if (*next)
            *end = '/';
        end = next;
    } while (result == 0 && *end);
    free(partial);
    return result;
}

void file_close(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

/* This polls, because flock() has no time limit and the lock's holder may be stopped. */
static int lock_opened(int fd, const char *path, double seconds, struct error *err)
{
    double deadline = clock_now() + seconds;
    int result = fd < 0 ? -1 : 0;

    for (int pause = 1;
         fd >= 0 && (result = flock(fd, LOCK_EX | LOCK_NB)) < 0 && errno == EWOULDBLOCK;
         pause += pause < 20) {
        if (clock_now() >= deadline) {
            close(fd);
            return error_set(err, ERR_TIMEOUT, "%s: another command has held it for %.0f s", path,
                             seconds);
        }
        (void)poll(NULL, 0, pause);
    }
    if (result < 0) {
        error_errno(err, "cannot lock %s", path);
        file_close(&fd);
    }
    return fd;
}

int file_lock(const char *path, double seconds, struct error *err)
{
    int fd = labelled_openat(AT_FDCWD, path, NULL, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

    return lock_opened(fd, path, seconds, err);
}

int file_lock_in(const char *dir, const char *name, struct error *err)
{
    char *path = xasprintf("%s/%s", dir, name);
    int fd = file_lock(path, FILE_LOCK_SECONDS, err);

    free(path);
    return fd;
}

int file_lock_dir(const char *path, struct error *err)
{
    return lock_opened(open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC), path, FILE_LOCK_SECONDS,
                       err);
}
