#include "engine/job/package_lists.h"

#include <string.h>

#include "common/environvar.h"
#include "common/file.h"
#include "common/text.h"

/* LIST_LIMIT leaves a margin below 128 KiB, the kernel's limit for one environment variable. */
enum { LIST_LIMIT = 120 << 10, FILE_LIMIT = 16 << 20, MOST_NESTING = 64, MOST_FILES = 10000 };

struct part {
    struct buffer entries, environment;
};

struct pkglist_reader {
    const struct pairs *settings;
    bool has_parts;
    char *dir; /* the directory of the outermost file */
    int depth, files;
    struct {
        struct part *items;
        size_t count;
    } parts;
};

static int read_file(struct pkglist_reader *reader, const char *path, struct error *err);

static int add_to(struct buffer *list, const char *separator, const char *text, struct error *err)
{
    buffer_printf(list, "%s%s", list->length ? separator : "", text);
    if (list->length > LIST_LIMIT)
        return error_set(err, ERR_LIMIT, "the list is longer than %d bytes", LIST_LIMIT);
    return 0;
}

/* As in xCAT, a relative path starts at the outermost file's directory, at any depth of nesting. */
static int include(struct pkglist_reader *reader, const char *name, struct error *err)
{
    char *expanded = environvar_expand(name, reader->settings, err), *path;
    int result;

    if (!expanded)
        return -1;
    path = xasprintf("%s%s", *expanded == '/' ? "" : reader->dir, expanded);
    result = read_file(reader, path, err);
    free(expanded);
    free(path);
    return result;
}

static bool is_directive(const char *text)
{
    return text_starts_with(text, "#INCLUDE:") || text_starts_with(text, "#ENV:") ||
           text_starts_with(text, "#NEW_INSTALL_LIST#");
}

/* Reads the directive at *text, and moves *text past it. */
static int read_directive(struct pkglist_reader *reader, const char **text, struct error *err)
{
    const char *line = *text, *start = line + 1 + strcspn(line + 1, ":#"),
               *end = strchr(start, '#');
    char *value = text_trimmed(start + 1, end && end > start ? (size_t)(end - start - 1) : 0);
    int result = 0;

    if (end == start) {
        if (reader->has_parts)
            (void)APPEND(&reader->parts);
    } else if (!*value) {
        result = error_set(err, ERR_INPUT, "'%.200s' lacks its value or the closing #", line);
    } else if (text_starts_with(line, "#ENV:")) {
        result = add_to(&reader->parts.items[reader->parts.count - 1].environment, " ", value, err);
    } else {
        result = include(reader, value, err);
    }
    *text = end ? end + 1 : "";
    free(value);
    return result;
}

/* Reads the text up to a directive or a comment, and moves *text there. */
static int read_entry(struct pkglist_reader *reader, const char **text, struct error *err)
{
    const char *start = *text, *end = start;
    char *entry;
    int result = 0;

    while (*end && !is_directive(end) && (*end != '#' || (end > start && !strchr(" \t", end[-1]))))
        end++;
    entry = text_trimmed(start, (size_t)(end - start));
    if (*entry)
        result = add_to(&reader->parts.items[reader->parts.count - 1].entries, ",", entry, err);
    *text = end;
    free(entry);
    return result;
}

static int read_line(struct pkglist_reader *reader, const char *line, struct error *err)
{
    int result = read_entry(reader, &line, err);

    /* Other text after a directive is a remark. */
    while (result == 0 && is_directive(line)) {
        result = read_directive(reader, &line, err);
        line += strspn(line, " \t");
        if (result == 0 && *line == ',') {
            line++;
            result = read_entry(reader, &line, err);
        }
    }
    return result;
}

static int read_lines(struct pkglist_reader *reader, const char *path, const char *text,
                      struct error *err)
{
    struct strlist lines = { 0 };
    int result = 0;

    strlist_split_fields(&lines, text_skip_bom(text), strchr(text, '\n') ? "\n" : "\r");
    for (size_t i = 0; result == 0 && i < lines.count; i++)
        if (read_line(reader, lines.items[i], err) < 0)
            result = err->kind == ERR_LIMIT && reader->depth > 1
                         ? -1
                         : error_prefix(err, "%s:%zu", path, i + 1);
    strlist_free(&lines);
    return result;
}

static int read_file(struct pkglist_reader *reader, const char *path, struct error *err)
{
    struct buffer text = { 0 };
    int result;

    if (reader->depth == MOST_NESTING || ++reader->files > MOST_FILES)
        return error_set(
            err, ERR_LIMIT,
            "#INCLUDE: is nested too deeply or used too often; does %s include itself?", path);
    reader->depth++;
    result = file_read(path, FILE_LIMIT, &text, err);
    if (result == 0 && strlen(buffer_text(&text)) != text.length)
        result = error_set(err, ERR_INPUT, "%s holds NUL bytes; save it as UTF-8", path);
    if (result == 0)
        result = read_lines(reader, path, buffer_text(&text), err);
    reader->depth--;
    buffer_free(&text);
    return result;
}

static int read_all(struct pkglist_reader *reader, const char *paths, struct error *err)
{
    struct strlist names = { 0 };
    int result = 0;

    (void)APPEND(&reader->parts);
    strlist_split(&names, paths, ",");
    for (size_t i = 0; result == 0 && i < names.count; i++) {
        char *path = environvar_expand(names.items[i], reader->settings, err);
        const char *slash = path ? strrchr(path, '/') : NULL;

        if (!path) {
            result = -1;
            break;
        }
        reader->dir = xstrndup(path, slash ? (size_t)(slash - path) + 1 : 0);
        result = read_file(reader, path, err);
        free(reader->dir);
        free(path);
    }
    strlist_free(&names);
    return result;
}

static void release(struct pkglist_reader *reader)
{
    FOR_EACH (part, &reader->parts) {
        buffer_free(&part->entries);
        buffer_free(&part->environment);
    }
    free(reader->parts.items);
}

static void export_part(const struct part *part, const char *name, const char *number,
                        struct pairs *variables)
{
    *APPEND(variables) =
        (struct pair){ xasprintf("%s%s", name, number), xstrdup(buffer_text(&part->entries)) };
    if (part->environment.length)
        *APPEND(variables) = (struct pair){ xasprintf("ENVLIST%s", number),
                                            xstrdup(buffer_text(&part->environment)) };
}

int package_lists_read_os(const char *paths, const struct pairs *settings, struct pairs *variables,
                          struct error *err)
{
    struct pkglist_reader reader = { settings };
    int result = read_all(&reader, paths, err);

    if (result == 0 && reader.parts.items[0].entries.length)
        export_part(&reader.parts.items[0], "OSPKGS", "", variables);
    release(&reader);
    return result;
}

int package_lists_read_other(const char *paths, const struct pairs *settings,
                             struct pairs *variables, struct error *err)
{
    struct pkglist_reader reader = { settings, .has_parts = true };
    int result = read_all(&reader, paths, err);
    char *number = NULL;
    size_t count = 0;

    FOR_EACH (part, &reader.parts) {
        if (result < 0 || !part->entries.length)
            continue;
        free(number);
        number = xasprintf("%zu", ++count);
        export_part(part, "OTHERPKGS", number, variables);
    }
    if (number)
        pairs_set(variables, "OTHERPKGS_INDEX", number);
    free(number);
    release(&reader);
    return result;
}
