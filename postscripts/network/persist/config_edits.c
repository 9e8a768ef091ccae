#include "postscripts/network/persist/config_edits.h"

#include <libgen.h>
#include <string.h>
#include <unistd.h>

#include "common/text.h"
#include "postscripts/system/process.h"
#include "postscripts/system/textfile.h"

int edits_ensure_file(struct config_edits *edits, const char *path, const char *content,
                      mode_t mode, struct ifname link, struct error *err)
{
    char *old;

    strlist_add(&edits->files, path);
    if (textfile_read(path, &old, err) < 0)
        return -1;
    if (text_equal(old, content))
        free(old);
    else
        *APPEND(edits) = (struct config_edit){
            xstrdup(content ? "write" : "remove"),    xstrdup(path), link, .old = old,
            .new = content ? xstrdup(content) : NULL, .mode = mode
        };
    return 0;
}

int edits_ensure_inert_file(struct config_edits *edits, const char *path, const char *content,
                            mode_t mode, struct error *err)
{
    size_t at = edits->count;
    int result = edits_ensure_file(edits, path, content, mode, (struct ifname){ 0 }, err);

    if (edits->count > at)
        edits->items[at].inert = true;
    return result;
}

int edits_sweep(struct config_edits *edits, const char *pattern, struct error *err)
{
    struct strlist paths = { 0 };
    int result = 0;

    textfile_match(pattern, &paths);
    FOR_EACH (path, &paths)
        if (result == 0 && !strlist_has(&edits->files, *path))
            result = edits_ensure_file(edits, *path, NULL, 0644, (struct ifname){ 0 }, err);
    strlist_free(&paths);
    return result;
}

void edits_add_command(struct config_edits *edits, const char *action, const char *object,
                       struct ifname link, struct strlist *command, struct strlist *undo)
{
    *APPEND(edits) = (struct config_edit){ xstrdup(action), xstrdup(object), link,
                                           .command = *command, .undo = *undo };
    *command = *undo = (struct strlist){ 0 };
}

static int put_file(const char *path, const char *content, mode_t mode, struct error *err)
{
    int result = textfile_write(path, content, mode, 0755, err);
    char *copy = xstrdup(path);
    const char *dir = dirname(copy);

    if (result == 0 && !content && text_ends_with(dir, ".network.d"))
        (void)rmdir(dir); /* this fails, as it should, if other files are left */
    free(copy);
    return result;
}

int edit_apply(const struct config_edit *edit, bool backwards, double deadline, struct error *err)
{
    if (edit->command.count)
        return process_check_list(backwards ? &edit->undo : &edit->command, deadline, NULL, err);
    return put_file(edit->object, backwards ? edit->old : edit->new, edit->mode, err);
}

void edit_free(struct config_edit *edit)
{
    free(edit->action);
    free(edit->object);
    free(edit->old);
    free(edit->new);
    strlist_free(&edit->command);
    strlist_free(&edit->undo);
    *edit = (struct config_edit){ 0 };
}

void edits_free(struct config_edits *edits)
{
    FOR_EACH (edit, edits)
        edit_free(edit);
    free(edits->items);
    strlist_free(&edits->files);
    strlist_free(&edits->warnings);
    *edits = (struct config_edits){ 0 };
}
