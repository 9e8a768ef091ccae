#include "postscripts/network/persist/edits.h"

#include <errno.h>
#include <fnmatch.h>
#include <libgen.h>
#include <string.h>
#include <unistd.h>

#include "common/file.h"
#include "common/text.h"
#include "postscripts/system/process.h"
#include "postscripts/system/sysfs.h"

int file_text_or_null(const char *path, char **content, struct error *err)
{
    struct buffer text = { 0 };
    int result = file_read(path, FILE_INPUT_LIMIT, &text, err);

    if (result == 0 && strlen(buffer_text(&text)) != text.length)
        result = error_set(err, ERR_INPUT, "%s holds NUL bytes", path);
    *content = result == 0 ? buffer_take(&text) : NULL;
    buffer_free(&text);
    return result < 0 && err->kind != ERR_NOT_FOUND ? -1 : 0;
}

/* Not glob(), which would bring NSS into the static program for the sake of "~". */
static void match_below(const char *folder, const char *pattern, struct strlist *paths)
{
    size_t length = strcspn(pattern, "/");
    char *part = xstrndup(pattern, length);
    struct strlist names = { 0 };

    if (strpbrk(part, "*?["))
        sysfs_list(&names, "%s/", folder);
    else if (sysfs_exists("%s/%s", folder, part))
        strlist_add(&names, part);
    strlist_sort(&names);
    FOR_EACH (name, &names) {
        char *path = xasprintf("%s/%s", folder, *name);

        if (fnmatch(part, *name, 0) == 0 && pattern[length])
            match_below(path, pattern + length + 1, paths);
        else if (fnmatch(part, *name, 0) == 0)
            strlist_add(paths, path);
        free(path);
    }
    strlist_free(&names);
    free(part);
}

void files_matching(const char *pattern, struct strlist *paths)
{
    match_below("", pattern + strspn(pattern, "/"), paths);
}

int edits_want_file(struct edits *edits, const char *path, const char *content, mode_t mode,
                    struct ifname link, struct error *err)
{
    char *old;

    strlist_add(&edits->files, path);
    if (file_text_or_null(path, &old, err) < 0)
        return -1;
    if (text_equal(old, content))
        free(old);
    else
        *APPEND(edits) = (struct edit){
            xstrdup(content ? "write" : "remove"),    xstrdup(path), link, .old = old,
            .new = content ? xstrdup(content) : NULL, .mode = mode
        };
    return 0;
}

int edits_want_inert_file(struct edits *edits, const char *path, const char *content, mode_t mode,
                          struct error *err)
{
    size_t at = edits->count;
    int result = edits_want_file(edits, path, content, mode, (struct ifname){ 0 }, err);

    if (edits->count > at)
        edits->items[at].inert = true;
    return result;
}

int edits_sweep(struct edits *edits, const char *pattern, struct error *err)
{
    struct strlist paths = { 0 };
    int result = 0;

    files_matching(pattern, &paths);
    FOR_EACH (path, &paths)
        if (result == 0 && !strlist_has(&edits->files, *path))
            result = edits_want_file(edits, *path, NULL, 0644, (struct ifname){ 0 }, err);
    strlist_free(&paths);
    return result;
}

void edits_add_command(struct edits *edits, const char *action, const char *object,
                       struct ifname link, struct strlist *command, struct strlist *undo)
{
    *APPEND(edits) =
        (struct edit){ xstrdup(action), xstrdup(object), link, .command = *command, .undo = *undo };
    *command = *undo = (struct strlist){ 0 };
}

static int put_file(const char *path, const char *content, mode_t mode, struct error *err)
{
    char *copy = xstrdup(path);
    const char *folder = dirname(copy);
    int result = 0;

    if (content)
        result = file_make_folder(folder, 0755, err) < 0
                     ? -1
                     : file_replace(path, content, strlen(content), mode, err);
    else if (unlink(path) < 0 && errno != ENOENT)
        result = error_errno(err, "cannot remove %s", path);
    else if (text_ends_with(folder, ".network.d"))
        (void)rmdir(folder); /* it stays if others have files there */
    free(copy);
    return result;
}

int edit_apply(const struct edit *edit, bool backwards, double deadline, struct error *err)
{
    if (edit->command.count)
        return process_check_list(backwards ? &edit->undo : &edit->command, deadline, NULL, err);
    return put_file(edit->object, backwards ? edit->old : edit->new, edit->mode, err);
}

void edit_free(struct edit *edit)
{
    free(edit->action);
    free(edit->object);
    free(edit->old);
    free(edit->new);
    strlist_free(&edit->command);
    strlist_free(&edit->undo);
    *edit = (struct edit){ 0 };
}

void edits_free(struct edits *edits)
{
    FOR_EACH (edit, edits)
        edit_free(edit);
    free(edits->items);
    strlist_free(&edits->files);
    strlist_free(&edits->warnings);
    *edits = (struct edits){ 0 };
}
