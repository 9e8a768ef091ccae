/* frame.h - the stream between railyard and railyard-node. The format is private.
 *
 * Up to a line "@railyard@ ready" the node's output is shell noise. From there both directions
 * carry frames: a type byte, a length of four bytes with the highest first, and the payload. */
#pragma once

#include "common/buffer.h"
#include "common/json.h"

/* In every version the mark, the frames and a control frame's "version" stay as they are, so that
 * programs of different ones can refuse each other. */
#define WIRE_VERSION 1
#define WIRE_MARK "@railyard@"
#define WIRE_NODE_DIR "/var/lib/railyard-node"

enum {
    FRAME_HEADER_SIZE = 5,
    FRAME_DATA_SIZE = 64 << 10,
    FRAME_LIMIT_FROM_NODE = 4 << 20,
    FRAME_LIMIT_TO_NODE = 64 << 20,
};

enum frame_type {
    FRAME_CONTROL = 'C', /* a JSON object with a "version" */
    FRAME_OUTPUT = 'O',  /* bytes that the current script printed */
    FRAME_DATA = 'D',    /* part of a file; an empty one ends it */
    FRAME_FAULT = 'F',   /* ends a file that could not be read, with the cause */
};

struct frame {
    enum frame_type type;
    const char *payload; /* points into the stream */
    size_t length;
};

void frame_add(struct buffer *stream, enum frame_type type, const void *payload, size_t length);

/* Adds the version to the message, and releases it. */
void frame_add_control(struct buffer *stream, json_t *message);

/* Reads the frame at *offset and moves past it. Returns 1, or 0 if it is not all there yet. */
int frame_next(const struct buffer *stream, size_t *offset, size_t limit, struct frame *frame,
               struct error *err);

/* The caller releases the message. Another version is ERR_REFUSED. */
json_t *frame_control(const struct frame *frame, struct error *err);
