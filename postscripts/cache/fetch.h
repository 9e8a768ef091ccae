/* fetch.h - lets a script's process fetch content from the management node. The runner relays the
 * requests and the data. */
#pragma once

#include "common/content/digest.h"
#include "postscripts/runner/context.h"
#include "postscripts/system/frames.h"

/* A zeroed struct is an empty list. */
struct digests {
    struct digest *items;
    size_t count;
};

struct fetch {
    const struct script_ctx *ctx;
    struct frame_reader reader;
};

/* Requests up to EVENT_NEED_LIMIT digests. Afterwards call fetch_receive() for each in order, even
 * after one has failed. Always call fetch_end(). */
int fetch_begin(struct fetch *fetch, const struct script_ctx *ctx, const struct digest *digests,
                size_t count, struct error *err);

/* Writes the next requested content to "fd", and verifies its digest. If "fd" is -1, the content is
 * discarded. */
int fetch_receive(struct fetch *fetch, const struct digest *digest, int fd, struct error *err);
void fetch_end(struct fetch *fetch);
