#include "postscripts/network/plan/goal.h"

#include "common/text.h"

void goal_remark(struct goal *goal, const char *resource, enum message_severity severity,
                 const char *format, ...)
{
    va_list args;

    va_start(args, format);
    *APPEND(&goal->remarks) =
        (struct remark){ label_of(resource), severity, xvasprintf(format, args) };
    va_end(args);
}

static void remark_on(struct goal *goal, const struct want *want, const struct order *order)
{
    const struct nic *nic = want->nic;
    const char *resource = want_top(want)->nic->name;

    if (!want->selected && !want->custom) {
        if (want->needed && want->install && !want->infiniband && order->scope & SCOPE_ETHERNET &&
            !order->only.count)
            goal_remark(goal, resource, MESSAGE_NOTE,
                        "left alone: it is the install NIC, which needs -s");
        return;
    }
    FOR_EACH (fault, &nic->faults)
        goal_remark(goal, resource, MESSAGE_FAILURE, "%s", fault->text);
    FOR_EACH (word, &nic->params.unknown)
        goal_remark(goal, resource, MESSAGE_WARNING,
                    "nicextraparams.%s: '%s' is not understood and has no effect", nic->name,
                    *word);
    if (want->mapped)
        goal_remark(goal, resource, MESSAGE_NOTE,
                    "%s is the interface %s here, by the order of the ports", nic->name,
                    want->device.text);
}

/* A name that was asked for must not pass in silence. */
static void remark_on_names(struct goal *goal, const struct order *order)
{
    FOR_EACH (name, &order->only) {
        const struct want *want = wants_named(&goal->wants, *name);
        bool known = false;

        FOR_EACH (managed, &goal->layout.links)
            known = known || text_equal(managed->nic.text, *name);
        if (known || order->remove_undefined || (want && (want->selected || want->custom)))
            continue;
        if (want && want->needed)
            goal_remark(goal, *name, MESSAGE_FAILURE, "%s",
                        want->install      ? "it is the install NIC, which needs -s"
                        : want->infiniband ? "it is InfiniBand; use configib"
                                           : "it is not InfiniBand; use confignics");
        else
            goal_remark(goal, *name, MESSAGE_FAILURE, "it has no address; set nicips.%s", *name);
    }
}

int goal_build(struct goal *goal, const struct facts *facts, struct error *err)
{
    *goal = (struct goal){ 0 };
    if (wants_find(&goal->wants, facts, err) < 0)
        return -1;
    FOR_EACH (want, &goal->wants)
        remark_on(goal, want, facts->order);
    goal_add_links(goal, facts);
    goal_drop_links(goal, facts);
    goal_add_addresses(goal, facts);
    goal_keep_routes(goal, facts);
    goal_add_rail_tables(goal);
    goal_add_routes(goal, facts);
    remark_on_names(goal, facts->order);
    return 0;
}

void goal_free(struct goal *goal)
{
    FOR_EACH (remark, &goal->remarks)
        free(remark->text);
    free(goal->remarks.items);
    free(goal->needs.items);
    wants_free(&goal->wants);
    layout_free(&goal->layout);
    *goal = (struct goal){ 0 };
}
