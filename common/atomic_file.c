#include "common/atomic_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "common/alloc.h"
#include "common/clock.h"
#include "common/fd_path.h"
#include "common/file_label.h"

void atomic_file_random_name(char name[ATOMIC_FILE_NAME_SIZE])
{
    uint64_t number;

    /* Early in a boot the kernel may have no random numbers yet, and a node must not wait for them.
     * The file is created with O_EXCL, so a name that can be guessed puts no other file at risk. */
    if (getrandom(&number, sizeof(number), GRND_NONBLOCK) != sizeof(number))
        number = (uint64_t)(clock_now() * 1e9) ^ ((uint64_t)getpid() << 42);
    snprintf(name, ATOMIC_FILE_NAME_SIZE, ATOMIC_FILE_PREFIX "%016" PRIx64, number);
}

/* Returns the path of "name" in the directory that holds "path". The caller frees it. */
static char *beside(const char *path, const char *name)
{
    const char *slash = strrchr(path, '/');

    return xasprintf("%.*s%s", slash ? (int)(slash - path) + 1 : 0, path, name);
}

static int choose_names(struct atomic_file *file, int dir, const char *target, const char *tmp)
{
    char name[ATOMIC_FILE_NAME_SIZE];

    *file = (struct atomic_file){ .fd = -1, .dir = dir, .target = xstrdup(target) };
    if (tmp) {
        file->tmp = xstrdup(tmp);
        return unlinkat(dir, tmp, 0) < 0 && errno != ENOENT ? -1 : 0;
    }
    atomic_file_random_name(name);
    file->tmp = beside(target, name);
    return 0;
}

static int open_named(struct atomic_file *file, mode_t mode)
{
    file->fd = labelled_openat(file->dir, file->tmp, file->target,
                               O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    file->is_open = file->has_name = file->fd >= 0;
    return file->is_open ? 0 : -1;
}

/* "final" is the name of the file that the flags create, or NULL. */
static int open_target_dir(const struct atomic_file *file, const char *final, int flags)
{
    char *path = beside(file->target, ".");
    int fd = labelled_openat(file->dir, path, final, flags | O_CLOEXEC, 0600), cause = errno;

    free(path);
    errno = cause;
    return fd;
}

int atomic_file_create(struct atomic_file *file, int dir, const char *target, const char *tmp,
                       mode_t mode)
{
    return choose_names(file, dir, target, tmp) < 0 ? -1 : open_named(file, mode);
}

int atomic_file_create_unnamed(struct atomic_file *file, int dir, const char *target)
{
    if (choose_names(file, dir, target, NULL) < 0)
        return -1;
    file->fd = open_target_dir(file, target, O_WRONLY | O_TMPFILE);
    file->is_open = file->fd >= 0;
    return file->is_open ? 0 : open_named(file, 0600);
}

int atomic_file_create_link(struct atomic_file *file, int dir, const char *target, const char *tmp,
                            const char *link_text)
{
    if (choose_names(file, dir, target, tmp) < 0 ||
        labelled_symlinkat(link_text, dir, file->tmp, target) < 0)
        return -1;
    file->has_name = true;
    return 0;
}

static int close_descriptor(struct atomic_file *file)
{
    int fd = file->fd;

    file->fd = -1;
    file->is_open = false;
    return close(fd);
}

int atomic_file_close(struct atomic_file *file)
{
    if (!file->is_open)
        return 0;
    if (!file->has_name) {
        if (linkat(AT_FDCWD, fd_path(file->fd).text, file->dir, file->tmp, AT_SYMLINK_FOLLOW) < 0)
            return -1;
        file->has_name = true;
    }
    return close_descriptor(file);
}

/* The file is closed first, because NFS may not report a failed write until then. */
int atomic_file_commit(struct atomic_file *file)
{
    if (atomic_file_close(file) < 0 || renameat(file->dir, file->tmp, file->dir, file->target) < 0)
        return -1;
    file->has_name = false;
    return 0;
}

int atomic_file_sync_dir(const struct atomic_file *file)
{
    int fd = open_target_dir(file, NULL, O_RDONLY | O_DIRECTORY), cause;

    if (fd < 0)
        return -1;
    /* Some file systems cannot flush a directory, and answer EINVAL. */
    cause = fsync(fd) < 0 && errno != EINVAL ? errno : 0;
    close(fd);
    errno = cause;
    return cause ? -1 : 0;
}

void atomic_file_free(struct atomic_file *file)
{
    int cause = errno;

    if (file->is_open)
        (void)close_descriptor(file);
    if (file->has_name)
        (void)unlinkat(file->dir, file->tmp, 0);
    free(file->target);
    free(file->tmp);
    *file = (struct atomic_file){ 0 };
    errno = cause;
}
