#include "engine/filesync/copy.h"

#include <string.h>

#include "common/text.h"

char *copy_tidy_path(const char *path)
{
    struct buffer tidy = { 0 };
    bool absolute = *path == '/';

    for (size_t length; *(path += strspn(path, "/")); path += length) {
        length = strcspn(path, "/");
        if (length != 1 || *path != '.')
            buffer_printf(&tidy, "%s%.*s", absolute || tidy.length ? "/" : "", (int)length, path);
    }
    if (!tidy.length)
        buffer_add_text(&tidy, absolute ? "/" : ".");
    return buffer_take(&tidy);
}

static bool names_only_content(const char *source)
{
    const char *name = basename(source);

    return !*name || text_equal(name, ".") || text_equal(name, "..");
}

/* Removes the entry for the target directory itself, so that the directory keeps its own owner and
 * mode. It might be /etc. */
static void drop_entry(struct source_files *files, size_t index)
{
    source_file_free(&files->items[index]);
    files->count--;
    memmove(&files->items[index], &files->items[index + 1],
            (files->count - index) * sizeof(*files->items));
}

/* When a tree is copied onto / or a top-level directory such as /etc, marks its directories so that
 * those which exist on the node keep their modes. */
static void keep_system_dir_modes(struct source_files *files, size_t first, const char *dest_path)
{
    if (strchr(dest_path + 1, '/'))
        return;
    for (size_t i = first; i < files->count; i++)
        files->items[i].entry.keeps_mode = files->items[i].entry.kind == ENTRY_DIR;
}

static int load_source(struct file_scanner *scanner, const char *source, const char *target,
                       bool into_dir, struct source_files *files, struct error *err)
{
    const char *name = basename(source);
    size_t first = files->count;
    struct stat status;
    char *joined, *path, *tidy_source;
    int result;

    if (stat(source, &status) < 0)
        return error_errno(err, "cannot read %s", source);
    into_dir = (into_dir || S_ISDIR(status.st_mode)) && !names_only_content(source);
    joined = xasprintf("%s/%s", target, into_dir ? name : "");
    path = copy_tidy_path(joined);
    tidy_source = copy_tidy_path(source);
    result = source_files_scan(scanner, tidy_source, path, NULL, files, err);
    keep_system_dir_modes(files, first, path);
    if (result == 0 && names_only_content(source))
        drop_entry(files, first);
    else if (result == 0 && !into_dir)
        files->items[first].entry.inner = xstrdup(name);
    free(joined);
    free(path);
    free(tidy_source);
    return result;
}

int copy_check_names(const struct strlist *sources, struct error *err)
{
    struct strlist names = { 0 };
    int result = 0;

    FOR_EACH (source, sources)
        if (!names_only_content(*source))
            strlist_add(&names, basename(*source));
    strlist_sort(&names);
    for (size_t i = 1; result == 0 && i < names.count; i++)
        if (text_equal(names.items[i - 1], names.items[i]))
            result = error_set(err, ERR_INPUT,
                               "two sources are called %.200s, and one would overwrite the other",
                               names.items[i]);
    strlist_free(&names);
    return result;
}

int copy_load(struct file_scanner *scanner, const struct strlist *sources, const char *target,
              bool into_dir, struct source_files *files, struct error *err)
{
    if (*target != '/' || strstr(target, "/../") || text_ends_with(target, "/.."))
        return error_set(err, ERR_INPUT,
                         "the target '%.200s' must start with / and must not contain '..'", target);
    if (copy_check_names(sources, err) < 0)
        return -1;
    into_dir = into_dir || sources->count > 1 || names_only_content(target);
    FOR_EACH (source, sources)
        if (load_source(scanner, *source, target, into_dir, files, err) < 0)
            return -1;
    return 0;
}
