#include "engine/scheduler/kube.h"

#include <stdio.h>
#include <string.h>

#include "common/text.h"
#include "engine/scheduler/ask.h"

#define OWN_TAINTS "node.kubernetes.io/"

json_t *kube_get(const char *const *words, struct error *err)
{
    struct {
        const char **items;
        size_t count;
    } argv = { 0 };
    struct buffer answer = { 0 };
    json_t *object = NULL;
    json_error_t fault;

    *APPEND(&argv) = "kubectl";
    *APPEND(&argv) = "get";
    *APPEND(&argv) = "--output=json";
    for (; *words; words++)
        *APPEND(&argv) = *words;
    *APPEND(&argv) = NULL;
    if (ask_command(argv.items, &answer, err) == 0) {
        object = json_loadb(buffer_text(&answer), answer.length, JSON_ALLOW_NUL, &fault);
        if (!object)
            error_set(err, ERR_PROTOCOL, "kubectl's answer is not JSON, at line %d", fault.line);
    }
    buffer_free(&answer);
    free(argv.items);
    return object;
}

json_t *kube_at(const json_t *object, const char *path)
{
    while (object && *path) {
        int length = (int)strcspn(path, ".");
        char key[64];

        snprintf(key, sizeof(key), "%.*s", length, path);
        object = json_object_get(object, key);
        path += length + (path[length] == '.');
    }
    return json_is_null(object) ? NULL : (json_t *)object;
}

const char *kube_text(const json_t *object, const char *path)
{
    const char *text = json_string_value(kube_at(object, path));

    return text ? text : "";
}

int64_t kube_count(const json_t *object, const char *path)
{
    json_int_t count = json_integer_value(kube_at(object, path));

    return count < 0 ? 0 : count > INT32_MAX ? INT32_MAX : count;
}

/* Sets each resource, in thousandths. A template may contain bare JSON numbers, which the API
 * server has not converted to strings. */
static int read_quantities(json_t *list, struct resources *resources, struct error *err)
{
    const char *name;
    json_t *value;

    json_object_foreach (list, name, value) {
        const char *text = json_string_value(value);
        int64_t thousandths;
        char number[40];

        if (!text) {
            snprintf(number, sizeof(number), "%.15g", json_number_value(value));
            text = json_is_number(value) ? number : "";
        }
        if (!quantity_parse(text, &thousandths))
            return error_set(err, ERR_INPUT,
                             "a resource's amount is not a valid Kubernetes quantity");
        resources_set(resources, name, thousandths);
    }
    return 0;
}

static void to_units(struct resources *resources)
{
    FOR_EACH (amount, resources)
        if (!text_equal(amount->name, RESOURCE_CPU))
            amount->value = amount->value / MILLI + (amount->value % MILLI != 0);
}

int kube_resources(json_t *quantities, struct resources *resources, struct error *err)
{
    int result = read_quantities(quantities, resources, err);

    to_units(resources);
    return result;
}

/* While a running container is being resized, it holds the larger of its old and new requests. If
 * the node has refused the change, it holds the old ones. */
static int count_resize(const json_t *pod, const json_t *container, const char *statuses,
                        struct resources *requests, struct error *err)
{
    bool refused = text_equal(kube_text(pod, "status.resize"), "Infeasible");
    struct resources held = { 0 }, granted = { 0 };
    int result = 0;

    FOR_EACH_JSON (condition, kube_at(pod, "status.conditions"))
        refused = refused || (text_equal(kube_text(condition, "type"), "PodResizePending") &&
                              text_equal(kube_text(condition, "reason"), "Infeasible"));
    FOR_EACH_JSON (status, kube_at(pod, statuses)) {
        if (!kube_at(status, "resources") ||
            !text_equal(kube_text(status, "name"), kube_text(container, "name")))
            continue;
        if (read_quantities(kube_at(status, "resources.requests"), &held, err) < 0 ||
            read_quantities(kube_at(status, "allocatedResources"), &granted, err) < 0)
            result = -1;
        if (refused)
            resources_free(requests);
    }
    resources_raise(requests, &held);
    resources_raise(requests, &granted);
    resources_free(&held);
    resources_free(&granted);
    return result;
}

/* Reads one container's requests. Where a request is missing, the limit is used. */
static int read_container(const json_t *pod, const json_t *container, const char *statuses,
                          struct resources *requests, struct error *err)
{
    resources_free(requests);
    if (read_quantities(kube_at(container, "resources.limits"), requests, err) < 0 ||
        read_quantities(kube_at(container, "resources.requests"), requests, err) < 0)
        return -1;
    return statuses ? count_resize(pod, container, statuses, requests, err) : 0;
}

/* Computes the most that a pod's containers need at one time. Init containers run one by one, each
 * alongside the sidecars that started before it. The sidecars then keep running alongside the
 * ordinary containers. */
static int count_containers(const json_t *pod, struct resources *total, struct error *err)
{
    struct resources one = { 0 }, peak = { 0 };
    int result = 0;

    FOR_EACH_JSON (container, kube_at(pod, "spec.initContainers")) {
        bool is_sidecar = text_equal(kube_text(container, "restartPolicy"), "Always");

        if (read_container(pod, container, is_sidecar ? "status.initContainerStatuses" : NULL, &one,
                           err) < 0)
            result = -1;
        if (is_sidecar) {
            resources_add(total, &one, 1);
        } else {
            resources_add(&one, total, 1);
            resources_raise(&peak, &one);
        }
    }
    FOR_EACH_JSON (container, kube_at(pod, "spec.containers")) {
        if (read_container(pod, container, "status.containerStatuses", &one, err) < 0)
            result = -1;
        resources_add(total, &one, 1);
    }
    resources_raise(total, &peak);
    resources_free(&one);
    resources_free(&peak);
    return result;
}

int kube_pod_requests(const json_t *pod, struct resources *requests, struct error *err)
{
    struct resources limits = { 0 }, overhead = { 0 };
    int result = count_containers(pod, requests, err) < 0 ||
                         read_quantities(kube_at(pod, "spec.resources.limits"), &limits, err) < 0 ||
                         read_quantities(kube_at(pod, "spec.overhead"), &overhead, err) < 0
                     ? -1
                     : 0;

    FOR_EACH (limit, &limits)
        if (!resources_get(requests, limit->name))
            resources_set(requests, limit->name, limit->value);
    if (result == 0)
        result = read_quantities(kube_at(pod, "spec.resources.requests"), requests, err);
    resources_add(requests, &overhead, 1);
    to_units(requests);
    resources_set(requests, RESOURCE_PODS, 1);
    resources_free(&limits);
    resources_free(&overhead);
    return result;
}

bool kube_pod_has_ended(const json_t *pod)
{
    const char *phase = kube_text(pod, "status.phase");

    return text_equal(phase, "Succeeded") || text_equal(phase, "Failed");
}

static void add_up_gpus(struct resources *resources)
{
    int64_t gpus = 0;

    FOR_EACH (amount, resources)
        if (text_ends_with(amount->name, "/gpu") ||
            text_equal(amount->name, "gpu.intel.com/i915") ||
            text_equal(amount->name, "gpu.intel.com/xe"))
            gpus = amount_sum(gpus, amount->value);
    resources_set(resources, RESOURCE_GPU, gpus);
}

static void read_readiness(struct machine *machine, const json_t *node)
{
    const json_t *ready = NULL;

    FOR_EACH_JSON (condition, kube_at(node, "status.conditions"))
        if (text_equal(kube_text(condition, "type"), "Ready"))
            ready = condition;
    if (text_equal(kube_text(ready, "status"), "False"))
        machine_add_blocker(machine, AVAILABILITY_NOT_NOW, "not-ready", "not ready: %s",
                            kube_text(ready, kube_at(ready, "message") ? "message" : "reason"));
    else if (!text_equal(kube_text(ready, "status"), "True"))
        machine_add_blocker(machine, AVAILABILITY_UNREACHABLE, "unreachable",
                            "its kubelet does not report");
}

/* Adds a blocker for a cordon and for each taint. Kubernetes repeats a cordon and a node's
 * readiness as taints; those duplicates are skipped. */
static void read_taints(struct machine *machine, const json_t *node)
{
    bool is_unready = machine->blockers.count;
    bool is_cordoned = json_is_true(kube_at(node, "spec.unschedulable"));

    if (is_cordoned)
        machine_add_blocker(machine, AVAILABILITY_NOT_NOW, "cordoned", "cordoned")->taint =
            json_must(
                json_pack("{ssss}", "key", OWN_TAINTS "unschedulable", "effect", "NoSchedule"));
    FOR_EACH_JSON (taint, kube_at(node, "spec.taints")) {
        const char *key = kube_text(taint, "key"), *value = kube_text(taint, "value");
        const char *effect = kube_text(taint, "effect");

        if (text_equal(effect, "PreferNoSchedule") ||
            (is_cordoned && text_equal(key, OWN_TAINTS "unschedulable")) ||
            (is_unready && (text_equal(key, OWN_TAINTS "not-ready") ||
                            text_equal(key, OWN_TAINTS "unreachable"))))
            continue;
        machine_add_blocker(machine, AVAILABILITY_NOT_NOW, "tainted", "tainted %s%s%s:%s", key,
                            *value ? "=" : "", value, effect)
            ->taint = json_incref(taint);
    }
}

static int read_node(struct machine *machine, const json_t *node, struct error *err)
{
    machine->name = xstrdup(kube_text(node, "metadata.name"));
    machine->scheduled = true;
    machine->labels = json_incref(kube_at(node, "metadata.labels"));
    read_readiness(machine, node);
    read_taints(machine, node);
    if (kube_resources(kube_at(node, "status.allocatable"), &machine->capacity, err) < 0)
        return error_prefix(err, "node %.253s", machine->name);
    return 0;
}

/* Adds a pod's requests to its node's usage. A pod that is being deleted counts until it is
 * gone. */
static int count_pod(struct machines *machines, const json_t *pod, struct error *err)
{
    struct machine *machine = machines_find(machines, kube_text(pod, "spec.nodeName"));
    struct resources requests = { 0 };
    int result;

    if (!machine || kube_pod_has_ended(pod))
        return 0;
    result = kube_pod_requests(pod, &requests, err);
    resources_add(&machine->used, &requests, 1);
    resources_free(&requests);
    return result < 0 ? error_prefix(err, "pod %.253s", kube_text(pod, "metadata.name")) : 0;
}

int kube_parse(const json_t *nodes, const json_t *pods, struct machines *machines,
               struct error *err)
{
    if (!json_is_array(kube_at(nodes, "items")) || !json_is_array(kube_at(pods, "items")))
        return error_set(err, ERR_PROTOCOL, "kubectl's answer is not a list");
    FOR_EACH_JSON (node, kube_at(nodes, "items"))
        if (read_node(APPEND(machines), node, err) < 0)
            return -1;
    machines_sort(machines);
    FOR_EACH_JSON (pod, kube_at(pods, "items"))
        if (count_pod(machines, pod, err) < 0)
            return -1;
    FOR_EACH (machine, machines) {
        add_up_gpus(&machine->capacity);
        add_up_gpus(&machine->used);
    }
    resources_set(&machines->least, RESOURCE_PODS, 1);
    return 0;
}

int kube_read(struct machines *machines, struct error *err)
{
    static const char *const live_pods[] = {
        "pods", "--all-namespaces",
        "--field-selector=spec.nodeName!=,status.phase!=Succeeded,status.phase!=Failed", NULL
    };
    json_t *nodes = kube_get((const char *[]){ "nodes", NULL }, err);
    json_t *pods = nodes ? kube_get(live_pods, err) : NULL;
    int result = pods ? kube_parse(nodes, pods, machines, err) : -1;

    json_decref(nodes);
    json_decref(pods);
    return result;
}
