#include "engine/rails/miscabling.h"

#include <inttypes.h>

#include "db/noderange/noderange.h"
#include "engine/node_buckets.h"

/* The manager's GUID differs between the sides of a split, so equal texts list each side. */
static char *describe(const struct rail_records *rails, const struct rail_record *rail)
{
    if (rail->cabling == CABLING_WRONG)
        return rail_describe_miscabling(rails, rail, NULL);
    if (rail->cabling != CABLING_SPLIT)
        return NULL;
    return xasprintf("%s is split evenly between fabrics, so either side may be miscabled; %s is "
                     "under the subnet manager 0x%016" PRIx64,
                     rail->network, rail->nic, rail->seen.manager);
}

void miscabling_describe(const struct rail_records *rails, struct strlist *sentences)
{
    FOR_EACH (rail, rails) {
        char *text = describe(rails, rail);

        if (text)
            strlist_add_once(sentences, text);
        free(text);
    }
}

/* Adds the faults that the node has not reported, and returns true if one fails the run. */
static bool add_news(const struct railed_node *node, const struct railed_node *reported,
                     struct node_bucket **buckets)
{
    struct strlist sentences = { 0 };
    bool fails = false;

    for (size_t i = 0; i < node->rails.count; i++) {
        const struct rail_record *rail = &node->rails.items[i];
        char *text = reported && reported->rails.items[i].cabling == CABLING_WRONG
                         ? NULL
                         : describe(&node->rails, rail);

        if (text)
            strlist_add_once(&sentences, text);
        fails = fails || (text && reported && !rail->optional);
        free(text);
    }
    FOR_EACH (sentence, &sentences)
        node_buckets_add(buckets, *sentence, node->name);
    strlist_free(&sentences);
    return fails;
}

int miscabling_conclude(struct rail_tracker *tracker, struct strlist *lines, struct error *err)
{
    struct node_bucket *buckets = NULL;
    bool fails = false;

    if (!tracker->fresh.count)
        return 0;
    rail_tracker_judge(tracker);
    FOR_EACH (node, &tracker->known)
        fails |= add_news(node, railed_nodes_find(&tracker->fresh, node->name), &buckets);
    for (const struct node_bucket *bucket = buckets; bucket; bucket = bucket->hh.next) {
        char *range = noderange_fold(&bucket->nodes);

        strlist_addf(lines, "%s: %s", range, bucket->key);
        free(range);
    }
    node_buckets_free(&buckets);
    return fails ? error_named(err, ERR_REFUSED, FAIL_WRONG_FABRIC,
                               "the rails are configured, but not all on the fabric of their "
                               "network; move the cables, or run 'configib --accept-cabling' on "
                               "the nodes that are right")
                 : 0;
}
