/* staging.h - the protocol that fills a node's cache before a run (--via clustershell).
 *
 * The transport gives every node the same standard input and returns only lines of text. Instead of
 * a job, the node receives a request, and then a manifest as FRAME_DATA.
 *  - To STAGING_SURVEY it answers with the indexes of the entries that it needs, as in "lacks
 *    0-4,9".
 *  - STAGING_RECEIVE is followed by each entry's content. The node prints "got BYTES" from time to
 *    time, and "done" once every digest has been verified.
 *
 * Every line starts with WIRE_MARK. A node that gives up prints "stop REASON". */
#pragma once

#include "common/content/manifest.h"
#include "common/wire/frame.h"

enum staging_request { STAGING_NONE, STAGING_SURVEY, STAGING_RECEIVE };
enum { STAGING_REPORT_BYTES = 2 << 20 };

/* Appends a request and its manifest to *stream. The node gives up after "silence" seconds without
 * input, so that it is free for its job. */
void staging_encode(enum staging_request request, int silence, const struct manifest *manifest,
                    struct buffer *stream);

/* Returns the request in a frame and sets *silence, or returns STAGING_NONE for any other frame. */
enum staging_request staging_decode(const struct frame *frame, int *silence);

/* Sets the flags named in a list such as "0-4,9". Returns false if the list is malformed or has an
 * index of "count" or more. */
bool staging_read_ranges(const char *list, bool *flags, size_t count);
/* Appends such a list for the flags that are set. */
void staging_add_ranges(struct buffer *list, const bool *flags, size_t count);
