#include "postscripts/files/backup.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "common/file_label.h"
#include "postscripts/files/safe_path.h"

int backup_save(struct backup *backup, const struct file_install *install, struct error *err)
{
    char target[PATH_MAX];
    ssize_t length;

    if (backup->is_saved)
        return 0;
    backup_free(backup);
    backup->entry.kind = install->entry->kind;
    backup->install = *install;
    backup->install.entry = &backup->entry;
    backup->install.path = xstrdup(install->path);
    backup->install.wanted = install->now;
    backup->is_link = install->difference == DIFFERS_CONTENT && !install->takes_over;
    if (backup->is_link) {
        length = readlink(install->path, target, sizeof(target));
        if (length < 0)
            return error_errno(err, "cannot read the existing symbolic link");
        buffer_add(&backup->content, target, (size_t)length);
    } else if (install->difference == DIFFERS_CONTENT &&
               safe_path_read(install->path, &backup->content, err) < 0) {
        return -1;
    }
    backup->is_saved = true;
    return 0;
}

/* Removes the installed file, and restores a link that it replaced. A new directory stays if it is
 * no longer empty. */
static int remove_new(const struct backup *backup, struct error *err)
{
    const char *path = backup->install.path;
    int dir = safe_path_open_parent(path, false, err), result = 0;

    if (dir < 0)
        return err->kind == ERR_NOT_FOUND ? 0 : -1;
    if ((unlinkat(dir, basename(path), backup->entry.kind == ENTRY_DIR ? AT_REMOVEDIR : 0) < 0 &&
         errno != ENOENT && errno != ENOTEMPTY) ||
        (backup->is_link &&
         labelled_symlinkat(buffer_text(&backup->content), dir, basename(path), NULL) < 0))
        result = error_errno(err, "cannot put %s back", path);
    close(dir);
    return result;
}

int backup_restore(struct backup *backup, const struct install_ctx *installer, struct error *err)
{
    int result = backup->is_link || backup->install.difference == DIFFERS_MISSING
                     ? remove_new(backup, err)
                     : file_install_apply(&backup->install, installer, &backup->content, err);

    backup_free(backup);
    return result;
}

void backup_free(struct backup *backup)
{
    file_install_free(&backup->install);
    buffer_free(&backup->content);
    *backup = (struct backup){ 0 };
}
