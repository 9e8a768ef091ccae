/* advice.c - implements gang_advise(), which suggests what to do about a Volcano job. The advice is
 * in the order in which the obstacles stop the job: admission, placement, then the pods. */
#include <inttypes.h>
#include <string.h>

#include "common/text.h"
#include "db/noderange/noderange.h"
#include "engine/scheduler/kube.h"
#include "engine/scheduler/volcano/volcano.h"

/* The advice for each kind of reason. A noderange is printed after the text. */
static const struct {
    const char *kind, *hint;
} hints[] = {
    { "in-use", "wait for other pods to end, or request less, on" },
    { "cordoned", "uncordon" },
    { "tainted", "tolerate or remove the taints of" },
    { "not-ready", "look at the kubelet of" },
    { "unreachable", "bring back" },
};

/* Returns the noderange of the nodes that have a reason of this kind, or NULL. Nodes that could
 * never take the pod are left out, since fixing them would not help. The caller frees the
 * result. */
static char *nodes_with(const struct fit *fit, const char *kind)
{
    struct strlist nodes = { 0 };
    char *range;

    FOR_EACH (reason, &fit->reasons)
        if (text_equal(reason->kind, kind))
            FOR_EACH (node, &reason->nodes)
                if (!strlist_sorted_has(&fit->nodes[AVAILABILITY_NEVER], *node))
                    strlist_add(&nodes, *node);
    strlist_sort_unique(&nodes);
    range = nodes.count ? noderange_fold(&nodes) : NULL;
    strlist_free(&nodes);
    return range;
}

static void advise_on_task(struct gang *gang, const struct gang_task *task)
{
    const struct fit *fit = &task->fit;
    bool has_selector = false;

    FOR_EACH (reason, &fit->reasons)
        has_selector = has_selector || text_equal(reason->kind, "selector");
    if (fit_verdict(fit) == AVAILABILITY_NEVER) {
        strlist_addf(&gang->advice,
                     "%s: waiting will not help: at best the nodes hold %" PRId64 " of the %" PRId64
                     " pods; lower its requests or minAvailable, %sor add nodes",
                     task->name,
                     fit->places[AVAILABILITY_FITS] + fit->places[AVAILABILITY_NOT_NOW] +
                         fit->places[AVAILABILITY_UNREACHABLE],
                     fit->needed, has_selector ? "widen its choice of nodes, " : "");
        return;
    }
    for (size_t i = 0; i < ARRAY_LENGTH(hints); i++) {
        char *range = nodes_with(fit, hints[i].kind);

        if (range)
            strlist_addf(&gang->advice, "%s: %s %s", task->name, hints[i].hint, range);
        free(range);
    }
}

/* Volcano takes a capability of zero as no limit, but only for these two resources. */
static bool is_unlimited(const char *resource, int64_t capability)
{
    return !capability &&
           (text_equal(resource, RESOURCE_CPU) || text_equal(resource, RESOURCE_MEMORY));
}

static void advise_on_capability(struct gang *gang)
{
    struct resources cap = { 0 }, least = { 0 }, used = { 0 };
    struct error err;

    if (kube_resources(kube_at(gang->queue, "spec.capability"), &cap, &err) < 0 ||
        kube_resources(kube_at(gang->queue, "status.allocated"), &used, &err) < 0 ||
        kube_resources(kube_at(gang->group, "spec.minResources"), &least, &err) < 0) {
        strlist_addf(&gang->gaps, "cannot read the queue's limits: %s", err.text);
        resources_free(&cap);
    }
    FOR_EACH (limit, &cap) {
        int64_t needed = resources_get(&least, limit->name),
                taken = resources_get(&used, limit->name);

        if (is_unlimited(limit->name, limit->value) || !needed ||
            amount_sum(needed, gang->placed ? 0 : taken) <= limit->value)
            continue;
        strlist_addf(
            &gang->advice,
            "the gang needs %s, and the queue %s allows %s, of which %s is in use; %sraise "
            "its capability, or use another queue",
            amount_words(limit->name, needed).text, gang_queue_name(gang),
            amount_number(limit->name, limit->value).text, amount_number(limit->name, taken).text,
            needed <= limit->value ? "wait, " : "");
    }
    resources_free(&cap);
    resources_free(&least);
    resources_free(&used);
}

static void advise_on_admission(struct gang *gang)
{
    const char *state = kube_text(gang->queue, "status.state");
    const char *phase = kube_text(gang->group, "status.phase");
    int64_t replicas = 0, pods = 0;

    FOR_EACH (task, &gang->tasks) {
        replicas += task->replicas;
        pods += task->pods;
    }
    if (replicas < gang->minimum)
        strlist_addf(&gang->advice,
                     "the gang needs %" PRId64 " pods, and its tasks have only %" PRId64
                     " replicas; lower minAvailable",
                     gang->minimum, replicas);
    if (gang->lacks_queue)
        strlist_addf(&gang->advice, "there is no queue %s; create it, or use another",
                     gang_queue_name(gang));
    else if (*state && !text_equal(state, "Open"))
        strlist_addf(&gang->advice, "the queue %s is %s; open it, or use another",
                     gang_queue_name(gang), state);
    advise_on_capability(gang);
    if (!gang->group)
        strlist_add(&gang->advice, "the job has no PodGroup; see that Volcano's controllers run");
    else if (*phase && !text_equal(phase, "Pending") && pods < gang->minimum &&
             replicas >= gang->minimum)
        strlist_addf(&gang->advice,
                     "only %" PRId64 " of the gang's %" PRId64
                     " pods exist; look for a ResourceQuota "
                     "or an admission rule that refuses them, or a task that they depend on",
                     pods, gang->minimum);
}

static void advise_on_pods(struct gang *gang)
{
    FOR_EACH (task, &gang->tasks)
        FOR_EACH (state, &task->states)
            if (text_starts_with(state->name, "Failed") ||
                (strchr(state->name, '(') && !strstr(state->name, "(no node)") &&
                 !strstr(state->name, "(ContainerCreating)") &&
                 !strstr(state->name, "(PodInitializing)")))
                strlist_addf(&gang->advice,
                             "%s has pods that are %s; see: kubectl describe pods -n %s -l "
                             "volcano.sh/job-name=%s",
                             task->name, state->name, kube_text(gang->job, "metadata.namespace"),
                             kube_text(gang->job, "metadata.name"));
}

void gang_advise(struct gang *gang)
{
    if (gang_is_waiting(gang)) {
        advise_on_admission(gang);
        FOR_EACH (task, &gang->tasks)
            if (fit_shortfall(&task->fit))
                advise_on_task(gang, task);
        if (gang->is_judged && !gang->advice.count)
            strlist_addf(&gang->advice,
                         "the nodes have room; see that Volcano's scheduler runs, and look at the "
                         "share of the queue %s, the jobs ahead in it, and the pods' volumes",
                         gang_queue_name(gang));
    }
    advise_on_pods(gang);
}
