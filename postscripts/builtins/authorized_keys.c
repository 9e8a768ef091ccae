#include "postscripts/builtins/authorized_keys.h"

#include <string.h>

#include "common/base64.h"
#include "common/strlist.h"
#include "common/text.h"

/* Returns true if "encoded" is a public key of that type. A key is a sequence of strings, each
 * preceded by its length in four bytes, and the first string is the type. */
static bool is_key(const char *type, const char *encoded)
{
    struct buffer bytes = { 0 };
    bool valid = base64_decode(encoded, &bytes);
    size_t at = 0, strings = 0;

    while (valid && at < bytes.length) {
        const unsigned char *head = (const unsigned char *)bytes.data + at;
        size_t length;

        valid = bytes.length - at >= 4 && !head[0] && !head[1];
        if (!valid)
            break;
        length = (size_t)head[2] << 8 | head[3];
        at += 4 + length;
        /* Certificates also contain numbers, but they never appear in this file. */
        valid = at <= bytes.length &&
                (strings++ || (length == strlen(type) && memcmp(head + 4, type, length) == 0));
    }
    buffer_free(&bytes);
    return valid && strings > 1;
}

/* Returns the base64 key in the line, or NULL if there is none. The caller frees the result. */
static char *key_in(const char *line)
{
    struct strlist words = { 0 };
    char *key = NULL;

    if (*line != '#')
        strlist_split(&words, line, " \t");
    for (size_t i = 1; !key && i < words.count; i++)
        if (is_key(words.items[i - 1], words.items[i]))
            key = xstrdup(words.items[i]);
    strlist_free(&words);
    return key;
}

static void list_keys(const char *text, struct strlist *keys)
{
    struct strlist lines = { 0 };

    strlist_split(&lines, text, "\n");
    FOR_EACH (line, &lines) {
        char *key = key_in(*line);

        if (key)
            strlist_add_owned(keys, key);
    }
    strlist_free(&lines);
}

char *authorized_keys_merge(const char *present, const char *wanted, size_t *count,
                            struct error *err)
{
    struct strlist keys = { 0 }, lines = { 0 }, added = { 0 };
    struct buffer merged = { 0 };
    int result = 0;

    *count = 0;
    list_keys(present, &keys);
    buffer_add_text(&merged, present ? present : "");
    strlist_split_fields(&lines, text_skip_bom(wanted), strchr(wanted, '\n') ? "\n" : "\r");
    for (size_t i = 0; result == 0 && i < lines.count; i++) {
        const char *line = lines.items[i];
        char *key = key_in(line);

        if (!key && *line && *line != '#')
            result = error_set(err, ERR_INPUT, "line %zu is not a public key", i + 1);
        if (!key)
            continue;
        ++*count;
        /* One key may come in several lines, each with its own options. */
        if (!strlist_has(&keys, key) && !strlist_has(&added, line))
            buffer_printf(&merged, "%s%s\n",
                          merged.length && merged.data[merged.length - 1] != '\n' ? "\n" : "",
                          line);
        strlist_add(&added, line);
        free(key);
    }
    strlist_free(&added);
    strlist_free(&keys);
    strlist_free(&lines);
    if (result == 0)
        return buffer_take(&merged);
    buffer_free(&merged);
    return NULL;
}
