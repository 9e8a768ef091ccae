#include "engine/rootfs/root_lock.h"

#include "common/file.h"
#include "engine/image/lock.h"
#include "engine/rootfs/staged_dir.h"

static int report_no_root(const char *name, const char *root, struct error *err)
{
    return error_set(err, ERR_NOT_FOUND,
                     "image %s has no root in %s; make it with genimage or railyard import-image",
                     name, root);
}

/* The first test keeps image_lock() from creating a rootimgdir that was mistyped. */
int root_lock(const char *name, const char *dir, const char *command, struct error *err)
{
    char *root = xasprintf("%s/rootimg", dir);
    int lock =
        dir_has_entries(dir) ? image_lock(dir, command, err) : report_no_root(name, root, err);

    if (lock >= 0 && (staged_dir_recover(root, err) < 0 ||
                      (!dir_has_entries(root) && report_no_root(name, root, err) < 0)))
        file_close(&lock);
    free(root);
    return lock;
}
