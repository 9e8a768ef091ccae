#include "postscripts/files/former.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "postscripts/files/path.h"

int former_save(struct former *former, const struct placement *placement, struct error *err)
{
    char target[PATH_MAX];
    ssize_t length;

    if (former->is_saved)
        return 0;
    former_free(former);
    former->item.kind = placement->item->kind;
    former->placement = *placement;
    former->placement.item = &former->item;
    former->placement.path = xstrdup(placement->path);
    former->placement.wanted = placement->now;
    former->is_link = placement->difference == DIFFERS_CONTENT && !placement->takes_over;
    if (former->is_link) {
        length = readlink(placement->path, target, sizeof(target));
        if (length < 0)
            return error_errno(err, "cannot read the link that is there");
        buffer_add(&former->content, target, (size_t)length);
    } else if (placement->difference == DIFFERS_CONTENT &&
               path_read(placement->path, &former->content, err) < 0) {
        return -1;
    }
    former->is_saved = true;
    return 0;
}

/* A new folder that has got content since stays. */
static int remove_new(const struct former *former, struct error *err)
{
    const char *path = former->placement.path;
    int folder = path_open_parent(path, false, err), result = 0;

    if (folder < 0)
        return err->kind == ERR_NOT_FOUND ? 0 : -1;
    if ((unlinkat(folder, basename(path), former->item.kind == ITEM_FOLDER ? AT_REMOVEDIR : 0) <
             0 &&
         errno != ENOENT && errno != ENOTEMPTY) ||
        (former->is_link && symlinkat(buffer_text(&former->content), folder, basename(path)) < 0))
        result = error_errno(err, "cannot put %s back", path);
    close(folder);
    return result;
}

int former_restore(struct former *former, const struct placer *placer, struct error *err)
{
    int result = former->is_link || former->placement.difference == DIFFERS_MISSING
                     ? remove_new(former, err)
                     : placement_apply(&former->placement, placer, &former->content, err);

    former_free(former);
    return result;
}

void former_free(struct former *former)
{
    placement_free(&former->placement);
    buffer_free(&former->content);
    *former = (struct former){ 0 };
}
