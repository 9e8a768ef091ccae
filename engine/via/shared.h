/* shared.h - the content that all nodes of a run have in common. */
#pragma once

#include "engine/run/rollout.h"

/* All zero is empty. */
struct shared_content {
    struct assignment sample; /* one node's, which holds the content */
    struct manifest items;    /* the manifests are among them, with a path that means nothing */
};

/* Nodes whose job cannot be made do not count. */
void shared_content_find(struct shared_content *shared, const struct rollout *rollout);
void shared_content_free(struct shared_content *shared);
