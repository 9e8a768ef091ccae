/* The path is walked here, since many clusters' kernels are too old for openat2. */
#include "postscripts/builtins/scheduler/jail.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "common/alloc.h"
#include "common/text.h"

enum { MOST_LINKS = 40 };

struct jail_walk {
    int dirs[PATH_MAX / 2]; /* from the root down; the root's is the caller's */
    size_t depth;
    unsigned links;
};

static void climb_to(struct jail_walk *walk, size_t depth)
{
    while (walk->depth > depth)
        close(walk->dirs[walk->depth--]);
}

static int follow(struct jail_walk *walk, const char *path);

static int descend(struct jail_walk *walk, const char *name)
{
    char target[PATH_MAX];
    ssize_t length = readlinkat(walk->dirs[walk->depth], name, target, sizeof(target) - 1);
    int fd;

    if (walk->depth + 1 == ARRAY_LENGTH(walk->dirs) ||
        (length >= 0 && ++walk->links > MOST_LINKS)) {
        errno = ELOOP;
        return -1;
    }
    if (length >= 0) {
        target[length] = '\0';
        if (*target == '/')
            climb_to(walk, 0);
        return follow(walk, target);
    }
    fd = openat(walk->dirs[walk->depth], name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (fd >= 0)
        walk->dirs[++walk->depth] = fd;
    return fd < 0 ? -1 : 0;
}

static int follow(struct jail_walk *walk, const char *path)
{
    char *copy = xstrdup(path), *rest = copy;
    int result = 0, cause;

    while (result == 0 && rest) {
        const char *name = strsep(&rest, "/");

        if (text_equal(name, ".."))
            climb_to(walk, walk->depth ? walk->depth - 1 : 0);
        else if (*name && !text_equal(name, "."))
            result = descend(walk, name);
    }
    cause = errno;
    free(copy);
    errno = cause;
    return result;
}

int jail_open(int root, const char *path)
{
    struct jail_walk walk = { { root } };
    int fd = follow(&walk, path) < 0 ? -1 : fcntl(walk.dirs[walk.depth], F_DUPFD_CLOEXEC, 0);
    int cause = errno;

    climb_to(&walk, 0);
    errno = cause;
    return fd;
}
