/* The path is walked one component at a time, because the kernels of many clusters are too old for
 * openat2(2) and its RESOLVE_IN_ROOT. */
#include "common/path_in_root.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/buffer.h"
#include "common/file.h"
#include "common/text.h"

enum { MOST_LINKS = 40 };

struct path_walk {
    /* These are the open components from the root down, with -1 for one that is missing. ".." goes
     * back in this list and is never passed to the kernel. The caller owns the root's descriptor.
     */
    int fds[PATH_MAX / 2];
    size_t depth;
    struct buffer resolved; /* This holds "/NAME" for each component below the root. */
    unsigned links;
    bool allows_missing;
};

static void climb_to(struct path_walk *walk, size_t depth)
{
    while (walk->depth > depth) {
        const char *names = buffer_text(&walk->resolved), *slash = strrchr(names, '/');

        file_close(&walk->fds[walk->depth--]);
        buffer_truncate(&walk->resolved, slash ? (size_t)(slash - names) : 0);
    }
}

/* True if the kernel could not reach anything below this component either. After any other error,
 * the component might be a link that we have not seen. */
static bool means_missing(int cause)
{
    return cause == ENOENT || cause == ENOTDIR || cause == EACCES;
}

/* Opens one component without following it. O_DIRECTORY is tried first, because without it O_PATH
 * does not trigger an automount. */
static int open_component(int dir, const char *name)
{
    const int flags = O_PATH | O_NOFOLLOW | O_CLOEXEC;
    int fd;

    if (dir < 0) {
        errno = ENOENT;
        return -1;
    }
    fd = openat(dir, name, flags | O_DIRECTORY);
    return fd < 0 && errno == ENOTDIR ? openat(dir, name, flags) : fd;
}

static int walk_path(struct path_walk *walk, const char *path, bool follow);

/* Replaces the last component, which is a symbolic link, by what it points to. */
static int follow_link(struct path_walk *walk)
{
    char target[PATH_MAX] = "";

    if (++walk->links > MOST_LINKS)
        return ELOOP;
    if (readlinkat(walk->fds[walk->depth], "", target, sizeof(target) - 1) < 0)
        return errno;
    climb_to(walk, *target == '/' ? 0 : walk->depth - 1);
    return walk_path(walk, target, true);
}

static int descend(struct path_walk *walk, const char *name, bool follow)
{
    struct stat status;
    int fd;

    if (walk->depth + 1 == ARRAY_LENGTH(walk->fds))
        return ENAMETOOLONG;
    fd = open_component(walk->fds[walk->depth], name);
    if (fd < 0 && !(walk->allows_missing && means_missing(errno)))
        return errno;
    walk->fds[++walk->depth] = fd;
    buffer_printf(&walk->resolved, "/%s", name);
    if (fd < 0 || !follow)
        return 0;
    if (fstat(fd, &status) < 0)
        return errno;
    return S_ISLNK(status.st_mode) ? follow_link(walk) : 0;
}

/* Like the two functions above, this returns 0 or an errno value. */
static int walk_path(struct path_walk *walk, const char *path, bool follow)
{
    char *copy = xstrdup(path), *rest = copy;
    int cause = 0;

    while (!cause && rest) {
        const char *name = strsep(&rest, "/");

        if (text_equal(name, ".."))
            climb_to(walk, walk->depth ? walk->depth - 1 : 0);
        else if (*name && !text_equal(name, "."))
            cause = descend(walk, name, follow || rest);
    }
    free(copy);
    return cause;
}

static void walk_free(struct path_walk *walk)
{
    int cause = errno;

    climb_to(walk, 0);
    buffer_free(&walk->resolved);
    errno = cause;
}

int open_in_root(int root, const char *path)
{
    struct path_walk walk = { .fds = { root } };
    int fd;

    errno = walk_path(&walk, path, true);
    fd = errno ? -1 : fcntl(walk.fds[walk.depth], F_DUPFD_CLOEXEC, 0);
    walk_free(&walk);
    return fd;
}

char *path_in_root(const char *root, const char *path, bool follow, struct error *err)
{
    struct path_walk walk = { .allows_missing = true };
    char *real = NULL;

    walk.fds[0] = open(*root ? root : "/", O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (walk.fds[0] >= 0 || means_missing(errno))
        errno = walk_path(&walk, path, follow);
    if (!errno)
        real = xasprintf("%s%s", root, buffer_text(&walk.resolved));
    else if (errno == ELOOP)
        error_format(err, ERR_INPUT, "%s%s has too many symbolic links", root, path);
    else
        error_format_errno(err, "cannot resolve %s%s", root, path);
    walk_free(&walk);
    file_close(&walk.fds[0]);
    return real;
}

bool exists_in_root(const char *root, const char *path)
{
    struct error unresolved;
    char *real = path_in_root(root, path, true, &unresolved);
    bool found = real && access(real, F_OK) == 0;

    free(real);
    return found;
}

bool path_is_within(const char *path, const char *dir)
{
    size_t length = strlen(dir);

    return strncmp(path, dir, length) == 0 && (!path[length] || path[length] == '/');
}

bool runs_in_chroot(void)
{
    struct stat ours, first;

    return stat("/", &ours) == 0 && stat("/proc/1/root/", &first) == 0 &&
           (ours.st_dev != first.st_dev || ours.st_ino != first.st_ino);
}
