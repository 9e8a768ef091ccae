/* shared_content.h - the content that nodes of a run have in common. */
#pragma once

#include "engine/run/rollout.h"

/* All zero is empty. */
struct shared_content {
    struct node_task sample; /* one node's, which holds the content */
    struct manifest items;   /* the manifests are among them, with a path that means nothing */
};

/* Among the targets whose flag in "chosen" is set. It clears that of any whose job cannot be made.
 */
void shared_content_find(struct shared_content *shared, const struct rollout *rollout,
                         bool *chosen);
uint64_t shared_content_size(const struct shared_content *shared);
void shared_content_free(struct shared_content *shared);
