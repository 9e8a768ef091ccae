#include "engine/run/batches.h"

#include <stdint.h>
#include <string.h>

#include "common/text.h"

struct rollout_policy rollout_policy_unpaced(size_t fanout)
{
    return (struct rollout_policy){ .fanout = fanout, .max_failures = SIZE_MAX };
}

bool rollout_policy_has_batches(const struct rollout_policy *policy)
{
    return policy->batch || policy->batch_keys;
}

bool rollout_policy_is_ungated(const struct rollout_policy *policy, size_t node)
{
    return policy->ungated.count && policy->ungated.has[node];
}

static int by_key(const void *a, const void *b, void *keys)
{
    size_t left = *(const size_t *)a, right = *(const size_t *)b;
    int order = strverscmp(((char **)keys)[left], ((char **)keys)[right]);

    return order ? order : (left > right) - (left < right);
}

size_t *batches_order(const struct rollout_policy *policy, size_t count)
{
    size_t *order = xcalloc(count + 1, sizeof(*order));
    size_t first = policy->ungated.count, ungated = 0, others = first;

    for (size_t i = 0; i < count; i++)
        order[rollout_policy_is_ungated(policy, i) ? ungated++ : others++] = i;
    if (policy->batch_keys)
        qsort_r(order + first, count - first, sizeof(*order), by_key, policy->batch_keys->items);
    return order;
}

size_t batches_end(const struct rollout_policy *policy, const size_t *order, size_t count,
                   size_t start)
{
    const struct strlist *keys = policy->batch_keys;
    size_t size = policy->batch_is_percent ? (count * policy->batch + 99) / 100 : policy->batch;
    size_t limit = size && count - start > size ? start + size : count, end = start;

    if (start < policy->ungated.count)
        return policy->ungated.count;
    while (end < limit && (!keys || text_equal(keys->items[order[end]], keys->items[order[start]])))
        end++;
    return end;
}

size_t batches_count(const struct rollout_policy *policy, const size_t *order, size_t count,
                     size_t start)
{
    size_t batches = 0;

    for (; start < count; start = batches_end(policy, order, count, start))
        batches++;
    return batches;
}
