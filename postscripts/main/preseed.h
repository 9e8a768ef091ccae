/* preseed.h - receives files into the cache ahead of a job, and changes nothing else on the node.
 * The protocol is described in common/wire/staging.h. */
#pragma once

#include "common/wire/staging.h"
#include "postscripts/system/frames.h"

/* Reads the rest of the request from standard input, and answers on standard output. "silence" is
 * the longest wait for a frame, in seconds. "program" is this program's name in the cache. */
void preseed_serve(enum staging_request order, int silence, const char *program,
                   struct frame_reader *reader);
