#include "common/content/lines.h"

#include <string.h>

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

struct account_line {
    const char *line;
    bool placed;
    UT_hash_handle hh;
};

static struct account_line *entry_for(struct account_line *by_name, const char *line)
{
    struct account_line *entry;

    HASH_FIND(hh, by_name, line, strcspn(line, ":\n"), entry);
    return entry;
}

void lines_merge(struct buffer *file, const struct buffer *entries)
{
    struct strlist wanted = { 0 };
    struct buffer merged = { 0 };
    struct account_line *store, *by_name = NULL, *entry;

    strlist_split_fields(&wanted, buffer_text(entries), "\n");
    store = xcalloc(wanted.count + 1, sizeof(*store));
    for (size_t i = 0; i < wanted.count; i++) {
        const char *line = wanted.items[i];

        entry = entry_for(by_name, line);
        if (!entry && *line) {
            entry = &store[i];
            HASH_ADD_KEYPTR(hh, by_name, line, strcspn(line, ":"), entry);
        }
        if (entry)
            entry->line = line;
    }
    end_line(file);
    for (size_t at = 0, length; at < file->length; at += length) {
        const char *line = file->data + at;

        length = (size_t)((const char *)memchr(line, '\n', file->length - at) + 1 - line);
        entry = entry_for(by_name, line);
        if (entry && !entry->placed) {
            buffer_printf(&merged, "%s\n", entry->line);
            entry->placed = true;
        } else {
            buffer_add(&merged, line, length);
        }
    }
    for (entry = by_name; entry; entry = entry->hh.next)
        if (!entry->placed)
            buffer_printf(&merged, "%s\n", entry->line);
    HASH_CLEAR(hh, by_name);
    free(store);
    strlist_free(&wanted);
    buffer_free(file);
    *file = merged;
}
