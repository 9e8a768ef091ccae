#include "postscripts/cache/fetch.h"

#include <errno.h>
#include <string.h>

#include "common/file.h"

int fetch_begin(struct fetch *fetch, const struct script_ctx *ctx, const struct digest *digests,
                size_t count, struct error *err)
{
    struct event need = { EVENT_NEED, .details = json_must(json_array()) };
    int result;

    *fetch = (struct fetch){ ctx };
    for (size_t i = 0; i < count; i++)
        json_push(need.details, json_string(digests[i].text));
    result = ctx_send_event(ctx, &need, err);
    event_free(&need);
    return result;
}

int fetch_receive(struct fetch *fetch, const struct digest *digest, int fd, struct error *err)
{
    struct hasher hasher;
    struct digest arrived;
    struct frame frame;
    int unwritten = 0;

    hasher_init(&hasher);
    do {
        if (frames_read(&fetch->reader, fetch->ctx->watchdog.runner,
                        fetch->ctx->deadline + JOB_GRACE, &frame, err) < 0)
            return -1;
        if (frame.type != FRAME_DATA)
            return error_set(err, ERR_SYSTEM, "%.*s", (int)frame.length, frame.payload);
        if (fd < 0 || unwritten)
            continue;
        hasher_add(&hasher, frame.payload, frame.length);
        unwritten = file_write_all(fd, frame.payload, frame.length) < 0 ? errno : 0;
    } while (frame.length);
    arrived = hasher_finish(&hasher);
    if (unwritten)
        return error_set(err, ERR_SYSTEM, "%s", strerror(unwritten));
    if (fd >= 0 && !digest_equal(&arrived, digest))
        return error_set(err, ERR_SYSTEM,
                         "a file changed on the management node during the run; run it again");
    return 0;
}

void fetch_end(struct fetch *fetch)
{
    buffer_free(&fetch->reader.received);
}
