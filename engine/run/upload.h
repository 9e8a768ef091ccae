/* upload.h - encodes the files that a node has requested as frames, one piece at a time, so that
 * large files need not be held in memory. */
#pragma once

#include "engine/job/node_task.h"

/* A zeroed upload is idle. */
struct upload {
    struct {
        const struct source_file **items;
        size_t count;
    } queue;
    size_t next;
    off_t offset; /* This is the position within the file at index "next". */
    struct buffer piece;
};

/* Queues the files whose digests a NEED event lists. Returns 0, or -1 with *err set if the
 * request is invalid or names a file that is not in the node's task. */
int upload_begin(struct upload *upload, const struct node_task *task, const json_t *digests,
                 struct error *err);

/* Queues one more file, with the same check. */
int upload_add(struct upload *upload, const struct node_task *task, const struct digest *digest,
               struct error *err);

/* Replaces "piece" with the next frames. Returns false when everything has been sent. */
bool upload_next(struct upload *upload);
void upload_free(struct upload *upload);
