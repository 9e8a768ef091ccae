#include "engine/run/update.h"

#include "db/cluster.h"

struct update {
    struct roster *roster;
    const struct update_watcher *watcher;
    struct node_status *statuses;
};

static int assign(void *context, size_t node, struct assignment *assignment, struct error *err)
{
    return roster_assign(((struct update *)context)->roster, node, assignment, err);
}

static void on_event(void *context, size_t node, const struct report *report,
                     const struct event *event)
{
    const struct update_watcher *watcher = ((struct update *)context)->watcher;

    watcher->event(watcher->context, node, report, event);
}

static void on_end(void *context, size_t node, const struct report *report)
{
    struct update *update = context;

    update->statuses[node].status = report->outcome <= OUTCOME_CHANGED   ? "synced"
                                    : report->outcome == OUTCOME_SKIPPED ? "out-of-sync"
                                                                         : "failed";
    update->watcher->ended(update->watcher->context, node, report);
}

static int store_status(const struct settings *settings, const struct update_request *request,
                        const struct update *update, struct error *err)
{
    if (request->roster.mode != JOB_APPLY ||
        cluster_write_status(settings->state_folder, "updatestatus", update->statuses,
                             roster_nodes(update->roster)->count, err) == 0)
        return 0;
    return error_prefix(err, "cannot store updatestatus");
}

/* "syncing" is stored first, so a run that is killed never leaves an old "synced" standing. */
static int run_on(struct fanout *fanout, const struct settings *settings,
                  const struct update_request *request, struct update *update, struct error *err)
{
    static const struct fanout_handlers handlers = { assign, on_event, on_end };
    const struct strlist *nodes = roster_nodes(update->roster);

    update->statuses = xcalloc(nodes->count, sizeof(*update->statuses));
    for (size_t i = 0; i < nodes->count; i++)
        update->statuses[i] = (struct node_status){ nodes->items[i], "syncing" };
    if (store_status(settings, request, update, err) < 0)
        return -1;
    update->watcher->began(update->watcher->context, nodes->count);
    fanout_run(fanout, nodes->count, request->fanout, &handlers, update);
    return store_status(settings, request, update, err);
}

int update_run(const struct settings *settings, const struct update_request *request,
               const struct update_watcher *watcher, struct error *err)
{
    struct update update = { roster_create(settings, &request->roster, err), watcher };
    struct fanout *fanout =
        update.roster ? fanout_create(settings, request->keeps_output, err) : NULL;
    int result = fanout ? run_on(fanout, settings, request, &update, err) : -1;

    fanout_free(fanout);
    roster_free(update.roster);
    free(update.statuses);
    return result;
}
