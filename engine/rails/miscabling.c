#include "engine/rails/miscabling.h"

#include <inttypes.h>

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

bool miscabling_judge(struct rail_tracker *tracker)
{
    rail_tracker_judge(tracker);
    FOR_EACH (report, &tracker->fresh)
        if (rail_census_is_in_doubt(tracker->census,
                                    &railed_nodes_find(&tracker->known, report->name)->rails))
            return true;
    return false;
}

static void add_news(const struct railed_node *node, const struct railed_node *report,
                     struct node_bucket **buckets, struct pairs *failed)
{
    struct strlist sentences = { 0 };
    bool fails = false;

    FOR_EACH (rail, &node->rails) {
        const struct rail_record *reported = report ? rail_named(&report->rails, rail->nic) : NULL;
        char *text =
            reported && reported->cabling == CABLING_WRONG ? NULL : describe(&node->rails, rail);

        if (text)
            strlist_add_once(&sentences, text);
        fails = fails || (text && reported && !rail->optional);
        free(text);
    }
    FOR_EACH (sentence, &sentences)
        node_buckets_add(buckets, *sentence, node->name);
    if (fails)
        *APPEND(failed) = (struct pair){ xstrdup(node->name), strlist_join(&sentences, "; ") };
    strlist_free(&sentences);
}

void miscabling_find_news(const struct rail_tracker *tracker, const struct railed_nodes *reports,
                          struct strlist *lines, struct pairs *failed)
{
    struct node_bucket *buckets = NULL;

    FOR_EACH (node, &tracker->known)
        add_news(node, railed_nodes_find(reports, node->name), &buckets, failed);
    node_buckets_list(&buckets, lines);
}
