#include "common/wire/frame.h"

#include <arpa/inet.h>
#include <string.h>

void frame_add(struct buffer *stream, enum frame_type type, const void *payload, size_t length)
{
    uint32_t size = htonl((uint32_t)length);

    buffer_add_char(stream, (char)type);
    buffer_add(stream, &size, sizeof(size));
    buffer_add(stream, payload, length);
}

void frame_add_control(struct buffer *stream, json_t *message)
{
    struct buffer text = { 0 };

    json_put(message, "version", json_integer(WIRE_VERSION));
    json_append_to(&text, message);
    frame_add(stream, FRAME_CONTROL, text.data, text.length);
    buffer_free(&text);
    json_decref(message);
}

int frame_next(const struct buffer *stream, size_t *offset, size_t limit, struct frame *frame,
               struct error *err)
{
    size_t left = stream->length - *offset;
    const char *header = buffer_text(stream) + *offset;
    uint32_t size;

    if (left < FRAME_HEADER_SIZE)
        return 0;
    if (*header != FRAME_CONTROL && *header != FRAME_OUTPUT && *header != FRAME_DATA &&
        *header != FRAME_FAULT)
        return error_set(err, ERR_PROTOCOL, "a frame has the unknown type %u",
                         (unsigned char)*header);
    memcpy(&size, header + 1, sizeof(size));
    size = ntohl(size);
    if (size > limit)
        return error_set(err, ERR_PROTOCOL, "a frame of %u bytes is over the limit of %zu", size,
                         limit);
    if (left - FRAME_HEADER_SIZE < size)
        return 0;
    *frame = (struct frame){ (enum frame_type)header[0], header + FRAME_HEADER_SIZE, size };
    *offset += FRAME_HEADER_SIZE + size;
    return 1;
}

json_t *frame_control(const struct frame *frame, struct error *err)
{
    json_t *message = json_loadb(frame->payload, frame->length, JSON_REJECT_DUPLICATES, NULL);
    const json_t *version = json_object_get(message, "version");

    if (frame->type != FRAME_CONTROL || !json_is_integer(version))
        error_set(err, ERR_PROTOCOL, "a control frame is malformed");
    else if (json_integer_value(version) != WIRE_VERSION)
        error_set(err, ERR_REFUSED,
                  "railyard and railyard-node are from different releases (one speaks format %lld, "
                  "the other %d); install both from the same release, for every architecture",
                  json_integer_value(version), WIRE_VERSION);
    else
        return message;
    json_decref(message);
    return NULL;
}
