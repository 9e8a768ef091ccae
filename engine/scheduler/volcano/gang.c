/* gang.c - counts the pods of a Volcano job, and judges whether the missing ones fit on the nodes.
 * The functions are declared in volcano.h. */
#include <string.h>

#include "common/text.h"
#include "engine/scheduler/kube.h"
#include "engine/scheduler/volcano/volcano.h"

#define TASK_KEY "volcano.sh/task-spec"

const char *gang_phase(const struct gang *gang)
{
    const char *phase = kube_text(gang->job, "status.state.phase");

    return *phase ? phase : "Pending";
}

const char *gang_queue_name(const struct gang *gang)
{
    const char *name = kube_text(gang->job, "spec.queue");

    return *name ? name : "default";
}

/* Returns the reason why one of the pod's containers is waiting or has failed, or NULL. */
static const char *container_trouble(const json_t *pod)
{
    static const char *const lists[] = { "status.initContainerStatuses",
                                         "status.containerStatuses" };

    for (size_t i = 0; i < ARRAY_LENGTH(lists); i++) {
        FOR_EACH_JSON (status, kube_at(pod, lists[i])) {
            if (*kube_text(status, "state.waiting.reason"))
                return kube_text(status, "state.waiting.reason");
            if (kube_count(status, "state.terminated.exitCode"))
                return kube_text(status, "state.terminated.reason");
        }
    }
    return NULL;
}

static char *state_of(const json_t *pod)
{
    const char *phase = kube_text(pod, "status.phase"), *detail = kube_text(pod, "status.reason");

    if (kube_at(pod, "metadata.deletionTimestamp"))
        return xstrdup("Terminating");
    phase = *phase ? phase : "Pending";
    if (!*detail)
        detail = text_equal(phase, "Pending") && !*kube_text(pod, "spec.nodeName")
                     ? "no node"
                     : container_trouble(pod);
    return text_is_set(detail) ? xasprintf("%s (%s)", phase, detail) : xstrdup(phase);
}

static bool belongs_to(const json_t *pod, const struct gang_task *task)
{
    const json_t *name = json_object_get(kube_at(pod, "metadata.annotations"), TASK_KEY);

    name = name ? name : json_object_get(kube_at(pod, "metadata.labels"), TASK_KEY);
    return text_equal(json_string_value(name), task->name);
}

/* Counts the task's pods by state. Returns one that has no node yet, or NULL. */
static const json_t *count_pods(struct gang_task *task, const json_t *pods)
{
    const json_t *example = NULL;

    FOR_EACH_JSON (pod, pods) {
        const char *host = kube_text(pod, "spec.nodeName");
        char *state;

        if (!belongs_to(pod, task))
            continue;
        state = state_of(pod);
        resources_set(&task->states, state, resources_get(&task->states, state) + 1);
        free(state);
        task->pods++;
        task->placed += *host && !kube_at(pod, "metadata.deletionTimestamp") &&
                        !text_equal(kube_text(pod, "status.phase"), "Failed");
        if (*host && !kube_pod_has_ended(pod))
            strlist_add(&task->hosts, host);
        example = *host ? example : pod;
    }
    return example;
}

/* Adds one task. Its requests are taken from a waiting pod if there is one, because admission has
 * added defaults that the template lacks. */
static int read_task(struct gang *gang, const json_t *spec, struct error *err)
{
    struct gang_task *task = APPEND(&gang->tasks);
    const json_t *minimum, *model;

    task->name = kube_text(spec, "name");
    task->template = kube_at(spec, "template");
    task->replicas = kube_count(spec, "replicas");
    minimum = json_object_get(kube_at(gang->group, "spec.minTaskMember"), task->name);
    minimum = minimum ? minimum : kube_at(spec, "minAvailable");
    task->minimum = minimum ? kube_count(minimum, "") : task->replicas;
    model = count_pods(task, gang->pods);
    model = model ? model : task->template;
    task->request.spec = kube_at(model, "spec");
    task->request.shares_nodes =
        !kube_wants_own_node(task->request.spec, kube_at(model, "metadata.labels"));
    gang->placed += task->placed;
    return kube_pod_requests(model, &task->request.each, err) < 0
               ? error_prefix(err, "task %.253s", task->name)
               : 0;
}

int gang_count(struct gang *gang, struct error *err)
{
    int64_t replicas = 0;

    FOR_EACH_JSON (spec, kube_at(gang->job, "spec.tasks")) {
        if (read_task(gang, spec, err) < 0)
            return -1;
        replicas += kube_count(spec, "replicas");
    }
    gang->minimum =
        kube_at(gang->group, "spec.minMember")       ? kube_count(gang->group, "spec.minMember")
        : kube_count(gang->job, "spec.minAvailable") ? kube_count(gang->job, "spec.minAvailable")
                                                     : replicas;
    return 0;
}

static int64_t above_zero(int64_t number)
{
    return number > 0 ? number : 0;
}

/* Returns how many more pods the task needs to reach its own minimum. Volcano ignores the tasks'
 * minimums if they add up to more than the gang's. */
static int64_t own_need(const struct gang *gang, const struct gang_task *task)
{
    int64_t minimums = 0;

    FOR_EACH (each, &gang->tasks)
        minimums += each->minimum;
    return minimums > gang->minimum ? 0 : above_zero(task->minimum - task->placed);
}

bool gang_is_waiting(const struct gang *gang)
{
    const char *phase = gang_phase(gang);
    bool is_short = gang->placed < gang->minimum;

    FOR_EACH (task, &gang->tasks)
        is_short = is_short || own_need(gang, task);
    return is_short && (text_equal(phase, "Pending") || text_equal(phase, "Restarting") ||
                        text_equal(phase, "Running"));
}

/* Orders tasks by their requests, largest first: devices, then CPUs, then memory. */
static int compare_largest_first(const void *a, const void *b)
{
    const struct gang_task *tasks[] = { *(struct gang_task *const *)a,
                                        *(struct gang_task *const *)b };
    int64_t weights[2][3] = { { 0 } };

    for (int i = 0; i < 2; i++) {
        FOR_EACH (amount, &tasks[i]->request.each)
            if (strchr(amount->name, '/'))
                weights[i][0] = amount_sum(weights[i][0], amount->value);
        weights[i][1] = resources_get(&tasks[i]->request.each, RESOURCE_CPU);
        weights[i][2] = resources_get(&tasks[i]->request.each, RESOURCE_MEMORY);
    }
    for (int rank = 0; rank < 3; rank++)
        if (weights[0][rank] != weights[1][rank])
            return weights[0][rank] > weights[1][rank] ? -1 : 1;
    return tasks[0] < tasks[1] ? -1 : 1;
}

/* Decides how many pods of each task to place. Beyond each task's own minimum any pod counts
 * towards the gang's, so the smallest are chosen. */
static void assign_pod_counts(const struct gang *gang, struct gang_task **order)
{
    int64_t open = gang->minimum - gang->placed;

    FOR_EACH (task, &gang->tasks) {
        task->request.count = own_need(gang, task);
        open -= task->request.count;
    }
    for (size_t i = gang->tasks.count; open > 0 && i--;) {
        int64_t spare = above_zero(order[i]->replicas - order[i]->placed - order[i]->request.count);

        order[i]->request.count += spare < open ? spare : open;
        open -= spare;
    }
}

/* The tasks compete for the nodes, so each is judged on what the larger ones leave free. */
void gang_judge(struct gang *gang, struct machines *nodes)
{
    struct gang_task **order = xcalloc(gang->tasks.count + 1, sizeof(*order));

    for (size_t i = 0; i < gang->tasks.count; i++)
        order[i] = &gang->tasks.items[i];
    qsort(order, gang->tasks.count, sizeof(*order), compare_largest_first);
    assign_pod_counts(gang, order);
    for (struct gang_task **task = order; *task; task++) {
        struct resource_request *request = &(*task)->request;

        if (!request->count)
            continue;
        request->taken = request->shares_nodes ? NULL : &(*task)->hosts;
        fit_judge(nodes, request, &(*task)->fit);
        fit_reserve(nodes, request);
    }
    gang->is_judged = true;
    free(order);
}

void gang_free(struct gang *gang)
{
    FOR_EACH (task, &gang->tasks) {
        resources_free(&task->states);
        resources_free(&task->request.each);
        strlist_free(&task->hosts);
        fit_free(&task->fit);
    }
    free(gang->tasks.items);
    json_decref(gang->job);
    json_decref(gang->group);
    json_decref(gang->queue);
    json_decref(gang->pods);
    json_decref(gang->events);
    strlist_free(&gang->gaps);
    strlist_free(&gang->advice);
    *gang = (struct gang){ 0 };
}
