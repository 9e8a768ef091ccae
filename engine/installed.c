#include "engine/installed.h"

#include <string.h>

#include "common/text.h"

/* The path is relative to the running program, so an installation that was moved as a whole, or
 * staged with DESTDIR, uses its own files. */
static char *path_under(const char *dir, const char *name)
{
    char *self = realpath("/proc/self/exe", NULL), *path;
    const char *place = BINDIR "/railyard";
    int root = self && text_ends_with(self, place) ? (int)(strlen(self) - strlen(place)) : 0;

    path = xasprintf("%.*s%s/railyard%s%s", root, self ? self : "", dir, name ? "/" : "",
                     name ? name : "");
    free(self);
    return path;
}

char *installed_path(const char *name)
{
    return path_under(LIBEXECDIR, name);
}

char *installed_data_path(const char *name)
{
    return path_under(DATADIR, name);
}
