/* frames.h - reads protocol frames from a descriptor with a deadline, and writes events to one. */
#pragma once

#include "common/wire/event.h"

/* A zeroed struct is ready for use. The owner frees "received". */
struct frame_reader {
    struct buffer received;
    size_t offset;
};

/* Reads the next frame, which is valid until the next call. After ERR_TIMEOUT, another call
 * continues where this one stopped. */
int frames_read(struct frame_reader *reader, int fd, double deadline, struct frame *frame,
                struct error *err);

/* Returns true if the descriptor becomes readable by the deadline. */
bool frames_await(int fd, double deadline);
/* Writes the event. Returns 0, or -1 with errno set, for example if the reader has gone. */
int frames_send(int fd, const struct event *event);
