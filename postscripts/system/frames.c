#include "postscripts/system/frames.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/file.h"

bool frames_await(int fd, double deadline)
{
    struct pollfd input = { fd, POLLIN };
    int ready;

    while ((ready = poll(&input, 1, clock_milliseconds_until(deadline))) < 0 && errno == EINTR)
        continue;
    return ready > 0;
}

int frames_read(struct frame_reader *reader, int fd, double deadline, struct frame *frame,
                struct error *err)
{
    int found;

    while (!(found =
                 frame_next(&reader->received, &reader->offset, FRAME_LIMIT_TO_NODE, frame, err))) {
        char bytes[65536];
        ssize_t got;

        buffer_drop_front(&reader->received, reader->offset);
        reader->offset = 0;
        if (!frames_await(fd, deadline))
            return error_set(err, ERR_TIMEOUT, "the management node did not answer in time");
        got = read(fd, bytes, sizeof(bytes));
        if (got == 0)
            return error_set(err, ERR_PROTOCOL, "lost the connection to the management node");
        if (got < 0)
            return error_errno(err, "cannot read from the management node");
        buffer_add(&reader->received, bytes, (size_t)got);
    }
    return found < 0 ? -1 : 0;
}

int frames_send(int fd, const struct event *event)
{
    struct buffer frame = { 0 };
    int result;

    event_encode(event, &frame);
    result = file_write_all(fd, frame.data, frame.length);
    buffer_free(&frame);
    return result;
}
