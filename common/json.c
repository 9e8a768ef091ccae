#include "common/json.h"

#include <string.h>

#include "common/base64.h"
#include "common/text.h"

json_t *json_must(json_t *value)
{
    if (!value)
        out_of_memory();
    return value;
}

void json_put(json_t *object, const char *key, json_t *value)
{
    if (json_object_set_new_nocheck(object, key, value) < 0)
        out_of_memory();
}

void json_push(json_t *array, json_t *value)
{
    if (json_array_append_new(array, value) < 0)
        out_of_memory();
}

void json_put_if_set(json_t *object, const char *key, const char *text)
{
    if (text)
        json_put(object, key, json_from_text(text));
}

json_t *json_from_bytes(const char *bytes, size_t length)
{
    json_t *wrapped;
    char *encoded;

    if (!memchr(bytes, '\0', length) && text_is_utf8(bytes, length))
        return json_must(json_stringn_nocheck(bytes, length));
    encoded = base64_encode(bytes, length);
    wrapped = json_must(json_pack("{ss}", "base64", encoded));
    free(encoded);
    return wrapped;
}

json_t *json_from_text(const char *text)
{
    return json_from_bytes(text, strlen(text));
}

json_t *json_from_list(const struct strlist *list)
{
    json_t *array = json_must(json_array());

    FOR_EACH (item, list)
        json_push(array, json_from_text(*item));
    return array;
}

char *json_to_text(const json_t *value)
{
    const char *encoded = json_string_value(json_object_get(value, "base64"));
    struct buffer bytes = { 0 };

    if (json_is_string(value))
        return xstrdup(json_string_value(value));
    if (encoded && base64_decode(encoded, &bytes) && strlen(buffer_text(&bytes)) == bytes.length)
        return buffer_take(&bytes);
    buffer_free(&bytes);
    return NULL;
}

bool json_to_list(const json_t *array, struct strlist *list)
{
    for (size_t i = 0; i < json_array_size(array); i++) {
        char *text = json_to_text(json_array_get(array, i));

        if (!text)
            return false;
        strlist_add_owned(list, text);
    }
    return json_is_array(array);
}

static int append_piece(const char *bytes, size_t length, void *buffer)
{
    buffer_add(buffer, bytes, length);
    return 0;
}

const char *json_string_at(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

void json_append_to(struct buffer *buffer, const json_t *value)
{
    if (json_dump_callback(value, append_piece, buffer,
                           JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(9)) < 0)
        out_of_memory();
}
