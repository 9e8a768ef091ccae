#include "tools/frame/json.h"

#include <string.h>

#include "common/text.h"

json_t *json_text(const char *text)
{
    json_t *value = text ? json_string(text) : json_null();
    char *copy;

    if (value || !text)
        return value;
    copy = xstrdup(text);
    for (size_t at = 0, length = strlen(copy); at < length;) {
        size_t size = text_utf8_length(copy + at, length - at);

        if (!size)
            copy[at] = '?';
        at += size;
    }
    value = json_string(copy);
    free(copy);
    return value;
}

json_t *json_texts(const struct strlist *texts)
{
    json_t *array = json_array();

    FOR_EACH (text, texts)
        json_push(array, json_text(*text));
    return array;
}

void json_put_text(json_t *object, const char *key, const char *text)
{
    json_put(object, key, json_text(text));
}

/* A failed write shows in the stream, which main checks. */
void json_print_line(json_t *value)
{
    if (json_dumpf(value, stdout, JSON_COMPACT | JSON_REAL_PRECISION(13)) < 0 && !ferror(stdout))
        out_of_memory();
    putchar('\n');
    json_decref(value);
}
