/* preseed.h - the node's side of common/wire/staging.h. It changes only the cache. */
#pragma once

#include "common/wire/staging.h"
#include "postscripts/system/frames.h"

/* Reads on from standard input, and answers on standard output. "program" is this
 * program's name in the cache. */
void preseed_serve(enum staging_request order, int silence, const char *program,
                   struct frame_reader *reader);
