#include "tools/output/json.h"

#include "common/text.h"
#include "tools/output/terminal.h"

void json_put_text(json_t *object, const char *key, const char *text)
{
    json_put(object, key, text ? json_from_text(text) : json_null());
}

/* Appends a piece of Jansson's output with control characters escaped. This is safe because Jansson
 * passes whole characters, and a control character can occur only inside a string. */
static int add_piece(const char *bytes, size_t length, void *text)
{
    size_t from = 0;

    for (size_t i = 0, size; i < length; i += size ? size : 1) {
        long code;

        size = text_utf8_length(bytes + i, length - i);
        code = terminal_control_code(bytes + i, size);
        if (code < 0)
            continue;
        buffer_add(text, bytes + from, i - from);
        buffer_printf(text, "\\u%04lX", (unsigned long)code);
        from = i + size;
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

/* Write errors are left in the stream, which main() checks. */
void json_print_line(json_t *value)
{
    struct buffer line = { 0 };

    json_add_line(&line, value);
    fwrite(line.data, 1, line.length, stdout);
    buffer_free(&line);
}
