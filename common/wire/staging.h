/* staging.h - content for a node's cache, over a transport that gives every node the same standard
 * input and brings back only lines. In place of a job come an order, and a manifest as FRAME_DATA.
 *
 * To SURVEY the node answers "lacks" and the items that it needs, as in "lacks 0-4,9".
 * After RECEIVE comes each item's content. The node says "got BYTES" of it now and then, and "done"
 * once every digest was right. Each line starts with WIRE_MARK; "stop REASON" gives up. */
#pragma once

#include "common/content/manifest.h"
#include "common/wire/frame.h"

enum staging_request { STAGING_NONE, STAGING_SURVEY, STAGING_RECEIVE };
enum { STAGING_REPORT_BYTES = 2 << 20 };

/* After "silence" seconds without input the node gives up, and is free for its job. */
void staging_encode(enum staging_request request, int silence, const struct manifest *manifest,
                    struct buffer *stream);

/* STAGING_NONE for any other frame. */
enum staging_request staging_decode(const struct frame *frame, int *silence);

/* Sets the flags that such a list names. Returns false if it is malformed, or names one too many.
 */
bool staging_read_ranges(const char *list, bool *flags, size_t count);
void staging_add_ranges(struct buffer *list, const bool *flags, size_t count);
