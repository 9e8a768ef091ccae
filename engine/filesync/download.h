/* download.h - receives the files that one node sends for xdcp -P.
 *
 * Each source is stored in the target directory as NAME._NODE. A file appears complete or not at
 * all. The paths, sizes and modes that the node sends are not trusted. */
#pragma once

#include "common/strlist.h"
#include "common/wire/event.h"

struct download;

struct pull_request {
    int dir;                /* a descriptor of the target directory */
    struct strlist sources; /* paths on the node; a base name may be a pattern */
    bool recursive, keeps_time;
    mode_t umask;
};

/* The request must outlive the download. Release the result with download_free(), which accepts
 * NULL and removes any partly received file. */
struct download *download_create(const struct pull_request *request, const char *node) NEVER_NULL;
void download_free(struct download *download);

/* Handles one FILE, DATA or FINISH event from the node. Fails if the event is not acceptable or the
 * file cannot be written. */
int download_take(struct download *download, const struct event *event, struct error *err);
