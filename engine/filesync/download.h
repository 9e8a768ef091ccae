/* download.h - the files that one node sends in a pull. Each lands in the target folder as
 * NAME._NODE, whole or not at all. The node is not trusted with a path, a size or a mode. */
#pragma once

#include "common/strlist.h"
#include "common/wire/event.h"

struct download;

struct pull_request {
    int dir;                /* open */
    struct strlist sources; /* on the node; the last part of each may be a pattern */
    bool recursive, keeps_identity;
    mode_t umask;
};

/* The order must outlive it. Release the result with download_free(), which accepts NULL. */
struct download *download_create(const struct pull_request *request, const char *node) NEVER_NULL;
void download_free(struct download *download);

/* Takes FILE, DATA and FINISH events. */
int download_take(struct download *download, const struct event *event, struct error *err);
