/* shared_content.h - finds the files that all nodes of a run will receive, so that they can be sent
 * to all of them at once. */
#pragma once

#include "engine/run/rollout.h"

/* A zeroed struct is empty. */
struct shared_content {
    struct node_task sample; /* the first node's task, which owns the content */
    struct manifest items;   /* includes the manifests, under a dummy path */
};

/* Sets *shared to the content common to the targets whose flag in "chosen" is set. Clears the flag
 * of any target whose job cannot be built; the run itself reports that error. Release *shared with
 * shared_content_free(). */
void shared_content_find(struct shared_content *shared, const struct rollout *rollout,
                         bool *chosen);
uint64_t shared_content_size(const struct shared_content *shared);
void shared_content_free(struct shared_content *shared);
