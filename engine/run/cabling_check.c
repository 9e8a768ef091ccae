#include "engine/run/cabling_check.h"

#include "engine/rails/miscabling.h"
#include "engine/run/rail_query.h"

/* Returns true if a second reading is needed. */
static bool judge(struct rail_tracker *tracker, bool stores, struct strlist *lines)
{
    struct error err;

    if (rail_tracker_settle(tracker, stores, &err) < 0)
        strlist_add(lines, err.text);
    return miscabling_judge(tracker);
}

static void read_again(const struct settings *settings, struct rail_tracker *tracker,
                       const struct railed_nodes *reports, struct strlist *lines)
{
    struct strlist names = { 0 }, told_by_the_run = { 0 };
    struct error err;

    FOR_EACH (report, reports)
        strlist_add(&names, report->name);
    if (rail_query_run(settings, &(struct rail_query){ &names, tracker, &told_by_the_run }, &err) <
        0)
        strlist_addf(lines, "cannot compare the cabling: %s", err.text);
    strlist_free(&told_by_the_run);
    strlist_free(&names);
}

void cabling_check(const struct settings *settings, struct rail_tracker *tracker, bool stores,
                   struct strlist *lines, struct pairs *failed)
{
    struct railed_nodes reports;
    bool is_in_doubt;

    if (!tracker->fresh.count)
        return;
    is_in_doubt = judge(tracker, stores, lines);
    reports = tracker->fresh;
    tracker->fresh = (struct railed_nodes){ 0 };
    rail_tracker_stored(tracker);
    if (is_in_doubt) {
        read_again(settings, tracker, &reports, lines);
        (void)judge(tracker, stores, lines);
    }
    miscabling_find_news(tracker, &reports, lines, failed);
    railed_nodes_free(&reports);
}
