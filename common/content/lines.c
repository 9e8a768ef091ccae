#include "common/content/lines.h"

#include <string.h>
#include <sys/param.h>

#include "common/hash.h"
#include "common/strlist.h"
#include "common/text.h"

static void end_line(struct buffer *file)
{
    if (file->length && file->data[file->length - 1] != '\n')
        buffer_add_char(file, '\n');
}

void lines_append(struct buffer *file, const struct buffer *block)
{
    if (!block->length)
        return;
    end_line(file);
    buffer_add(file, block->data, block->length);
    end_line(file);
}

const char *lines_find(const struct buffer *file, const struct buffer *block)
{
    const char *start = buffer_text(file), *end = start + file->length, *last = NULL;

    for (const char *at = start;
         block->length && (at = memmem(at, (size_t)(end - at), block->data, block->length)); at++)
        if (at == start || at[-1] == '\n')
            last = at;
    return last;
}

/* Returns the offset of the line that ends at "end". */
static size_t line_before(const struct buffer *text, size_t end)
{
    const char *newline = memrchr(text->data, '\n', end - 1);

    return newline ? (size_t)(newline + 1 - text->data) : 0;
}

/* Searches backwards, because the old lines were appended at the end. */
bool lines_replace(struct buffer *file, const struct buffer *old, const struct buffer *new)
{
    const char *whole = lines_find(file, old);
    size_t end = whole ? (size_t)(whole - file->data) + old->length : file->length;
    size_t left = old->length, rest = end;
    char *tail = xmalloc(file->length); /* the lines to keep; filled backwards */

    memcpy(tail + rest, buffer_text(file) + end, file->length - end);
    while (left && end) {
        size_t start = line_before(file, end), wanted = line_before(old, left);

        if (end - start == left - wanted &&
            memcmp(file->data + start, old->data + wanted, end - start) == 0) {
            left = wanted;
        } else {
            rest -= end - start;
            memcpy(tail + rest, file->data + start, end - start);
        }
        end = start;
    }
    if (!left && !buffer_equal(old, new)) {
        size_t kept = file->length - rest;

        buffer_truncate(file, end);
        lines_append(file, new);
        buffer_add(file, tail + rest, kept);
    }
    free(tail);
    return !left;
}

unsigned lines_account_fields(const char *path)
{
    static const struct {
        const char *path;
        unsigned fields;
    } files[] = {
        { "/etc/passwd", 7 }, { "/etc/shadow", 9 }, { "/etc/group", 4 }, { "/etc/gshadow", 4 }
    };

    for (size_t i = 0; i < ARRAY_LENGTH(files); i++)
        if (text_equal(path, files[i].path))
            return files[i].fields;
    return 0;
}

bool lines_is_compat_entry(const char *line)
{
    return *line == '+' || *line == '-';
}

/* Positions are offsets of lines in the file. */
struct account_line {
    const char *line;
    bool is_in_file, stays;
    size_t found_at, goes_before;
    UT_hash_handle hh;
};

struct account_merge {
    struct account_line *entries, *by_name;
    size_t count;
    /* These are the first "+" line of any kind, and the first bare "+", that only the file has.
     * Each is the end of the file if there is none. */
    size_t own_admission, own_catch_all;
};

static struct account_line *entry_for(const struct account_merge *merge, const char *line)
{
    struct account_line *entry;

    HASH_FIND(hh, merge->by_name, line, strcspn(line, ":\n"), entry);
    return entry;
}

static size_t line_length(const struct buffer *file, size_t at)
{
    return (size_t)((const char *)memchr(file->data + at, '\n', file->length - at) + 1 -
                    (file->data + at));
}

/* Of two entries with one name, the later gives the content and the earlier the place. */
static void index_entries(struct account_merge *merge, const struct strlist *lines)
{
    merge->entries = xcalloc(lines->count + 1, sizeof(*merge->entries));
    FOR_EACH (line, lines) {
        struct account_line *entry = entry_for(merge, *line);

        if (!**line || **line == '#')
            continue;
        if (!entry) {
            entry = &merge->entries[merge->count++];
            HASH_ADD_KEYPTR(hh, merge->by_name, *line, strcspn(*line, ":"), entry);
        }
        entry->line = *line;
    }
}

static void find_entries(struct account_merge *merge, const struct buffer *file)
{
    bool is_local = true;

    merge->own_admission = merge->own_catch_all = file->length;
    for (size_t at = 0; at < file->length; at += line_length(file, at)) {
        const char *line = file->data + at;
        struct account_line *entry = entry_for(merge, line);

        is_local = is_local && !lines_is_compat_entry(line);
        if (entry && !entry->is_in_file) {
            entry->is_in_file = true;
            entry->stays = is_local;
            entry->found_at = at;
        } else if (!entry && *line == '+') {
            merge->own_admission = MIN(merge->own_admission, at);
            if (strcspn(line, ":\n") == 1)
                merge->own_catch_all = MIN(merge->own_catch_all, at);
        }
    }
}

/* Goes backwards, because no entry may come later than the one that follows it. */
static void place_entries(struct account_merge *merge, size_t end)
{
    for (size_t i = merge->count; i-- > 0;) {
        struct account_line *entry = &merge->entries[i];

        if (entry->stays)
            continue;
        if (entry->is_in_file)
            end = MIN(end, entry->found_at);
        if (*entry->line == '-')
            end = MIN(end, merge->own_admission);
        else if (*entry->line == '+' || !entry->is_in_file)
            end = MIN(end, merge->own_catch_all);
        entry->goes_before = end;
    }
}

void lines_merge(struct buffer *file, const struct buffer *entries)
{
    struct strlist wanted = { 0 };
    struct buffer merged = { 0 };
    struct account_merge merge = { 0 };

    strlist_split_fields(&wanted, buffer_text(entries), "\n");
    end_line(file);
    index_entries(&merge, &wanted);
    find_entries(&merge, file);
    place_entries(&merge, file->length);
    for (size_t at = 0, next = 0;; at += line_length(file, at)) {
        const struct account_line *entry;

        for (; next < merge.count && merge.entries[next].goes_before <= at; next++)
            if (!merge.entries[next].stays)
                buffer_printf(&merged, "%s\n", merge.entries[next].line);
        if (at == file->length)
            break;
        entry = entry_for(&merge, file->data + at);
        if (!entry || entry->found_at != at)
            buffer_add(&merged, file->data + at, line_length(file, at));
        else if (entry->stays)
            buffer_printf(&merged, "%s\n", entry->line);
    }
    HASH_CLEAR(hh, merge.by_name);
    free(merge.entries);
    strlist_free(&wanted);
    buffer_free(file);
    *file = merged;
}
