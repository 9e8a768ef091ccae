/* fetch.h - a script's way to get content from the management node, through the runner. */
#pragma once

#include "common/content/digest.h"
#include "postscripts/runner/context.h"
#include "postscripts/system/frames.h"

/* All zero is empty. */
struct digests {
    struct digest *items;
    size_t count;
};

struct fetch {
    const struct script_ctx *ctx;
    struct frame_reader reader;
};

/* Asks for up to EVENT_NEED_LIMIT. Then call fetch_receive for each in turn, even after one has
 * failed, and fetch_end in any case. */
int fetch_begin(struct fetch *fetch, const struct script_ctx *ctx, const struct digest *digests,
                size_t count, struct error *err);

/* Writes the next one to the descriptor, and verifies it. With -1 it is passed over. */
int fetch_receive(struct fetch *fetch, const struct digest *digest, int fd, struct error *err);
void fetch_end(struct fetch *fetch);
