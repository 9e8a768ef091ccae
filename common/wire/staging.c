#include "common/wire/staging.h"

#include <string.h>

#include "common/text.h"

enum { LONGEST_REQUEST = 64 };

void staging_encode(enum staging_request request, int silence, const struct manifest *manifest,
                    struct buffer *stream)
{
    struct buffer bytes = { 0 };

    frame_add_control(stream,
                      json_must(json_pack("{sisi}", "staging", request, "silence", silence)));
    manifest_encode(manifest, &bytes);
    frame_add(stream, FRAME_DATA, buffer_text(&bytes), bytes.length);
    buffer_free(&bytes);
}

enum staging_request staging_decode(const struct frame *frame, int *silence)
{
    struct error another;
    json_t *message = frame->length < LONGEST_REQUEST ? frame_control(frame, &another) : NULL;
    json_int_t request = json_integer_value(json_object_get(message, "staging"));

    *silence = (int)json_integer_value(json_object_get(message, "silence"));
    json_decref(message);
    return request == STAGING_SURVEY || request == STAGING_RECEIVE ? (enum staging_request)request
                                                                   : STAGING_NONE;
}

bool staging_read_ranges(const char *list, bool *flags, size_t count)
{
    struct strlist ranges = { 0 };
    unsigned long next = 0;
    bool valid = true;

    strlist_split(&ranges, list, ",");
    FOR_EACH (range, &ranges) {
        char *rest = *range, *from = strsep(&rest, "-");
        unsigned long first, last;

        valid = valid && count && text_to_number(from, next, count - 1, &first) &&
                text_to_number(rest ? rest : from, first, count - 1, &last);
        for (next = valid ? first : 0; valid && next <= last; next++)
            flags[next] = true;
    }
    strlist_free(&ranges);
    return valid;
}

void staging_add_ranges(struct buffer *list, const bool *flags, size_t count)
{
    const char *separator = "";

    for (size_t i = 0; i < count; i++) {
        if (flags[i] && (!i || !flags[i - 1])) {
            buffer_printf(list, "%s%zu", separator, i);
            separator = ",";
        } else if (flags[i] && (i + 1 == count || !flags[i + 1])) {
            buffer_printf(list, "-%zu", i);
        }
    }
}
