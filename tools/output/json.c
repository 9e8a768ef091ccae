#include "tools/output/json.h"

void json_put_text(json_t *object, const char *key, const char *text)
{
    json_put(object, key, text ? json_from_text(text) : json_null());
}

/* Jansson hands over whole characters. U+007F to U+009F can stand only inside a string. */
static int add_piece(const char *bytes, size_t length, void *text)
{
    size_t from = 0;

    for (size_t i = 0; i < length; i++) {
        bool is_c1 = bytes[i] == '\xc2' && i + 1 < length && (unsigned char)bytes[i + 1] < 0xa0;

        if (!is_c1 && bytes[i] != '\x7f')
            continue;
        buffer_add(text, bytes + from, i - from);
        i += is_c1;
        buffer_printf(text, "\\u%04X", (unsigned char)bytes[i]);
        from = i + 1;
    }
    buffer_add(text, bytes + from, length - from);
    return 0;
}

void json_add_line(struct buffer *text, json_t *value)
{
    if (json_dump_callback(value, add_piece, text, JSON_COMPACT | JSON_REAL_PRECISION(13)) < 0)
        out_of_memory();
    buffer_add_char(text, '\n');
    json_decref(value);
}

/* A failed write shows in the stream, which main checks. */
void json_print_line(json_t *value)
{
    struct buffer line = { 0 };

    json_add_line(&line, value);
    fwrite(line.data, 1, line.length, stdout);
    buffer_free(&line);
}
