#include "engine/image/pack/exlist.h"

#include <fnmatch.h>
#include <string.h>

#include "common/file.h"
#include "common/text.h"
#include "db/input/input.h"

#define INCLUDE "#INCLUDE:"
#define WILDCARDS "*?[\\"

enum { MOST_PATTERNS = 10000, MOST_FILES = 100, FILE_LIMIT = 1 << 20 };

struct exlist_reader {
    struct exlist *exlist;
    char *dir; /* As in xCAT, every relative #INCLUDE starts at the outermost file's directory. */
    unsigned files;
};

static int read_file(struct exlist_reader *reader, const char *path, struct error *err);

static int include(struct exlist_reader *reader, const char *rest, struct error *err)
{
    char *name = text_trimmed(rest, strchr(rest, '#') ? strcspn(rest, "#") : 0);
    char *path = xasprintf("%s%s", *name == '/' ? "" : reader->dir, name);
    int result = *name ? read_file(reader, path, err)
                       : error_set(err, ERR_INPUT, "write " INCLUDE "FILE#, with the closing #");

    free(name);
    free(path);
    return result;
}

static int read_line(struct exlist_reader *reader, const char *line, struct error *err)
{
    struct exlist *exlist = reader->exlist;
    struct strlist *list;
    char *pattern;

    line += strspn(line, TEXT_BLANKS);
    if (text_starts_with(line, INCLUDE))
        return include(reader, line + strlen(INCLUDE), err);
    if (exlist->excluded.count + exlist->kept.count > MOST_PATTERNS)
        return error_set(err, ERR_LIMIT, "there are more than %d patterns", MOST_PATTERNS);
    list = *line == '+' ? &exlist->kept : &exlist->excluded;
    line += *line == '+' || *line == '-';
    pattern = text_trimmed(line, strcspn(line, "#"));
    if (*pattern)
        strlist_add(list, pattern);
    free(pattern);
    return 0;
}

static int read_file(struct exlist_reader *reader, const char *path, struct error *err)
{
    struct input input = { 0 };
    const char *line;
    int result;

    if (++reader->files > MOST_FILES)
        return error_set(err, ERR_LIMIT, "there are more than %d lists; does %s include itself?",
                         MOST_FILES, path);
    result = file_check_size(path, FILE_LIMIT, err) < 0 ? -1 : input_read(&input, path, err);
    while (result == 0 && (line = input_line(&input)))
        if (read_line(reader, line, err) < 0)
            result = err->kind == ERR_LIMIT ? -1 : error_prefix(err, "%s:%u", path, input.line);
    input_free(&input);
    return result;
}

int exlist_read(const char *paths, struct exlist *exlist, struct error *err)
{
    struct exlist_reader reader = { exlist };
    struct strlist names = { 0 };
    int result = 0;

    *exlist = (struct exlist){ 0 };
    strlist_split(&names, paths, ",");
    for (size_t i = 0; result == 0 && i < names.count; i++) {
        reader.dir = xstrndup(names.items[i], (size_t)(basename(names.items[i]) - names.items[i]));
        result = read_file(&reader, names.items[i], err);
        free(reader.dir);
    }
    strlist_free(&names);
    return result < 0 ? error_prefix(err, "exlist") : 0;
}

void exlist_free(struct exlist *exlist)
{
    strlist_free(&exlist->excluded);
    strlist_free(&exlist->kept);
}

/* Most patterns start with a plain directory, which is much faster to compare than to match. */
static void mark(const char *pattern, struct root_scan *scan, bool leaves_out)
{
    size_t plain = strcspn(pattern, WILDCARDS);
    struct buffer name = { 0 };

    for (size_t i = 1; i < scan->count; i++) {
        struct root_file *file = &scan->items[i];

        if (plain && strncmp(pattern + 1, file->path, plain - 1) != 0)
            continue;
        buffer_truncate(&name, 0);
        buffer_printf(&name, ".%s", file->path);
        if (fnmatch(pattern, name.data, 0) != 0)
            continue;
        file->is_left_out = leaves_out;
        file->is_wanted |= !leaves_out && !pattern[plain];
    }
    buffer_free(&name);
}

static void check_start(const struct strlist *patterns, struct strlist *warnings)
{
    FOR_EACH (pattern, patterns)
        if (!strchr("." WILDCARDS, **pattern))
            strlist_addf(warnings, "exlist: %s matches nothing; a path starts with ./", *pattern);
}

void exlist_apply(const struct exlist *exlist, struct root_scan *scan, struct strlist *warnings)
{
    check_start(&exlist->excluded, warnings);
    check_start(&exlist->kept, warnings);
    FOR_EACH (pattern, &exlist->excluded)
        mark(*pattern, scan, true);
    FOR_EACH (pattern, &exlist->kept)
        mark(*pattern, scan, false);
    for (size_t i = scan->count; i-- > 1;) {
        struct root_file *parent = &scan->items[scan->items[i].parent];
        char *name;

        if (scan->items[i].is_left_out || !parent->is_left_out)
            continue;
        parent->is_left_out = false;
        name = xasprintf(".%s", parent->path);
        if (strlist_has(&exlist->excluded, name))
            strlist_addf(warnings, "exlist: %s does not match the files in it; %s/* does", name,
                         name);
        free(name);
    }
}
