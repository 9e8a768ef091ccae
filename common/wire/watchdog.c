#include "common/wire/watchdog.h"

void watchdog_token_encode(const char *token, struct buffer *stream)
{
    frame_add_control(stream, json_must(json_pack("{ss}", "token", token)));
}

char *watchdog_token_decode(const struct frame *frame)
{
    struct error something_else;
    json_t *message = frame_control(frame, &something_else);
    char *token = json_to_text(json_object_get(message, "token"));

    json_decref(message);
    return token;
}
