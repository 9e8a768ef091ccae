/* batches.h - puts the nodes of a rollout in order, and cuts that order into batches. */
#pragma once

#include "common/strlist.h"

struct rollout_policy {
    size_t fanout;
    size_t canary; /* This many nodes go first, and all of them must succeed. */
    size_t batch;  /* A batch has at most this many nodes. With 0 there is no such limit. */
    bool batch_is_percent;
    /* Once more have failed, no other starts. SIZE_MAX means that the user gave no limit. */
    size_t max_failures;
    /* If this is not NULL, it has a text for each node, and a batch holds only nodes with the same.
     */
    const struct strlist *batch_keys;
    /* An earlier run has done the work on these nodes, and they lack only its gate. They make up
     * the first wave, in which no node is contacted. */
    struct {
        const bool *has; /* This has an entry for each node, or is NULL if the count is 0. */
        size_t count;
    } ungated;
};

/* Returns a policy that only limits how many nodes run at once. */
struct rollout_policy rollout_policy_unpaced(size_t fanout);

bool rollout_policy_has_batches(const struct rollout_policy *policy);
bool rollout_policy_is_ungated(const struct rollout_policy *policy, size_t node);

/* Returns the numbers of the nodes in the order of their turns. The caller frees the array. */
size_t *batches_order(const struct rollout_policy *policy, size_t count) NEVER_NULL;

/* Returns the place in that order after the batch that begins at "start". */
size_t batches_end(const struct rollout_policy *policy, const size_t *order, size_t count,
                   size_t start);

/* Returns the number of batches from "start" to the end. */
size_t batches_count(const struct rollout_policy *policy, const size_t *order, size_t count,
                     size_t start);
