#include "postscripts/system/textfile.h"

#include <fnmatch.h>
#include <libgen.h>
#include <string.h>

#include "common/file.h"
#include "postscripts/system/sysfs.h"

int textfile_read(const char *path, char **content, struct error *err)
{
    struct buffer text = { 0 };
    int result = file_read(path, FILE_INPUT_LIMIT, &text, err);

    if (result == 0 && strlen(buffer_text(&text)) != text.length)
        result = error_set(err, ERR_INPUT, "%s contains NUL bytes, so it is not a text file", path);
    *content = result == 0 ? buffer_take(&text) : NULL;
    buffer_free(&text);
    return result < 0 && err->kind != ERR_NOT_FOUND ? -1 : 0;
}

int textfile_write(const char *path, const char *content, mode_t mode, mode_t dir_mode,
                   struct error *err)
{
    char *copy;
    int result;

    if (!content)
        return file_remove(path, err);
    copy = xstrdup(path);
    result = file_make_dir(dirname(copy), dir_mode, err);
    free(copy);
    return result < 0 ? -1 : file_replace(path, content, strlen(content), mode, err);
}

/* glob() is avoided because its support for "~" would link NSS into the static program. */
static void match_below(const char *dir, const char *pattern, struct strlist *paths)
{
    size_t length = strcspn(pattern, "/");
    char *part = xstrndup(pattern, length);
    struct strlist names = { 0 };

    if (strpbrk(part, "*?["))
        sysfs_list(&names, "%s/", dir);
    else if (sysfs_exists("%s/%s", dir, part))
        strlist_add(&names, part);
    strlist_sort(&names);
    FOR_EACH (name, &names) {
        char *path = xasprintf("%s/%s", dir, *name);

        if (fnmatch(part, *name, 0) == 0 && pattern[length])
            match_below(path, pattern + length + 1, paths);
        else if (fnmatch(part, *name, 0) == 0)
            strlist_add(paths, path);
        free(path);
    }
    strlist_free(&names);
    free(part);
}

void textfile_match(const char *pattern, struct strlist *paths)
{
    match_below("", pattern + strspn(pattern, "/"), paths);
}
