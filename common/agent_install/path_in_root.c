#include "common/agent_install/path_in_root.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "common/buffer.h"
#include "common/text.h"

enum { MOST_LINKS = 40 };

struct path_walk {
    struct buffer done;
    size_t floor; /* the length of the root */
    int links;
};

static void go_up(struct path_walk *walk)
{
    const char *slash = strrchr(buffer_text(&walk->done) + walk->floor, '/');

    if (slash)
        buffer_truncate(&walk->done, (size_t)(slash - walk->done.data));
}

static bool walk_along(struct path_walk *walk, const char *path, bool follow)
{
    if (*path == '/')
        buffer_truncate(&walk->done, walk->floor);
    for (path += strspn(path, "/"); *path; path += strspn(path, "/")) {
        size_t length = strcspn(path, "/");
        char target[PATH_MAX] = "";

        if (length == 2 && text_starts_with(path, ".."))
            go_up(walk);
        else if (length != 1 || *path != '.')
            buffer_printf(&walk->done, "/%.*s", (int)length, path);
        path += length;
        if ((!*path && !follow) || walk->done.length == walk->floor ||
            readlink(walk->done.data, target, sizeof(target) - 1) <= 0)
            continue;
        go_up(walk);
        if (++walk->links > MOST_LINKS || !walk_along(walk, target, true))
            return false;
    }
    return true;
}

char *path_in_root(const char *root, const char *path, bool follow, struct error *err)
{
    struct path_walk walk = { .floor = strlen(root) };

    buffer_printf(&walk.done, "%s", root);
    if (walk_along(&walk, path, follow))
        return buffer_take(&walk.done);
    buffer_free(&walk.done);
    error_format(err, ERR_INPUT, "%s%s has too many symbolic links", root, path);
    return NULL;
}

bool exists_in_root(const char *root, const char *path)
{
    struct error a_loop;
    char *real = path_in_root(root, path, true, &a_loop);
    bool found = real && access(real, F_OK) == 0;

    free(real);
    return found;
}
