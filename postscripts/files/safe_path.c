#include "postscripts/files/safe_path.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/file.h"
#include "common/file_label.h"

/* Opens the subdirectory "name" of "dir". "shown" is its full path, for error messages. */
static int step_into(int dir, const char *name, const char *shown, bool makes_dirs,
                     struct error *err)
{
    int flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC, next = openat(dir, name, flags | O_NOFOLLOW);
    struct stat link;

    if (next < 0 && errno == ENOENT && makes_dirs) {
        if (labelled_mkdirat(dir, name, 0755) < 0 && errno != EEXIST)
            return error_errno(err, "cannot make %s", shown);
        next = openat(dir, name, flags | O_NOFOLLOW);
    } else if (next < 0 && fstatat(dir, name, &link, AT_SYMLINK_NOFOLLOW) == 0 &&
               S_ISLNK(link.st_mode)) {
        if (link.st_uid != 0)
            return error_set(
                err, ERR_REFUSED,
                "%s is a symbolic link that is not owned by root, so it is not followed", shown);
        next = openat(dir, name, flags);
    }
    return next < 0 ? error_errno(err, "%s", shown) : next;
}

int safe_path_open_parent(const char *path, bool makes_dirs, struct error *err)
{
    int dir = open("/", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    char *copy = xstrdup(path), *end;

    if (dir < 0)
        error_errno(err, "/");
    for (char *name = copy + 1; dir >= 0 && (end = strchr(name, '/')); name = end + 1) {
        int next;

        if (end == name)
            continue;
        *end = '\0';
        next = step_into(dir, name, copy, makes_dirs, err);
        *end = '/';
        close(dir);
        dir = next;
    }
    free(copy);
    return dir;
}

int safe_path_read(const char *path, struct buffer *content, struct error *err)
{
    int dir = safe_path_open_parent(path, false, err), fd, result;
    struct stat status;

    if (dir < 0)
        return -1;
    fd = openat(dir, basename(path), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0 || fstat(fd, &status) < 0)
        result = error_errno(err, "cannot read %s", path);
    else if (!S_ISREG(status.st_mode))
        result = error_set(err, ERR_REFUSED, "%s is not a regular file", path);
    else
        result = file_read_fd(fd, path, FILE_INPUT_LIMIT, content, err);
    if (fd >= 0)
        close(fd);
    close(dir);
    return result;
}
