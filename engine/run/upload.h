/* upload.h - the content that a node has asked for, as frames, a piece at a time. */
#pragma once

#include "engine/job/node_task.h"

/* All zero is idle. */
struct upload {
    struct {
        const struct source_file **items;
        size_t count;
    } queue;
    size_t next;
    off_t offset; /* within that one */
    struct buffer piece;
};

/* "digests" are a NEED's details. It fails for anything that is not the node's to have. */
int upload_begin(struct upload *upload, const struct node_task *task, const json_t *digests,
                 struct error *err);

/* The same for one more. */
int upload_add(struct upload *upload, const struct node_task *task, const struct digest *digest,
               struct error *err);

/* Fills "piece" anew. Returns false when all has gone. */
bool upload_next(struct upload *upload);
void upload_free(struct upload *upload);
