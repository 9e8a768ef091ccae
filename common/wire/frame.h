/* frame.h - the framing of the stream between railyard and railyard-node. The format is private,
 * because railyard always sends its own build of the node program.
 *
 * Anything that the node prints before the line "@railyard@ ready" comes from the login shell and
 * is not part of the protocol. After that line both directions carry frames: a type byte, a
 * four-byte big-endian length, and the payload. */
#pragma once

#include "common/buffer.h"
#include "common/json.h"

/* The mark, the frame layout and a control frame's "version" must never change, so that programs of
 * different versions can detect the mismatch and refuse each other. */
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
    FRAME_DATA = 'D',    /* part of a file; an empty frame ends the file */
    FRAME_FAULT = 'F',   /* ends a file that could not be read; holds the reason */
};

struct frame {
    enum frame_type type;
    const char *payload; /* points into the stream */
    size_t length;
};

/* Appends one frame to *stream. */
void frame_add(struct buffer *stream, enum frame_type type, const void *payload, size_t length);

/* Adds "version" to the message, appends it as a control frame, and releases the message. */
void frame_add_control(struct buffer *stream, json_t *message);

/* Reads the frame at *offset and advances *offset past it. Returns 1 on success, 0 if the frame has
 * not fully arrived, or -1 if its type is unknown or its payload is longer than "limit". */
int frame_next(const struct buffer *stream, size_t *offset, size_t limit, struct frame *frame,
               struct error *err);

/* Parses a control frame. Returns the message, which the caller releases, or NULL. A message of
 * another version is ERR_REFUSED. */
json_t *frame_control(const struct frame *frame, struct error *err);
