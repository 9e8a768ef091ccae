/* kube.h - reads Kubernetes objects through kubectl, and counts their resources the way the
 * Kubernetes scheduler does. */
#pragma once

#include "engine/scheduler/machines.h"

/* Runs "kubectl get --output=json" with these arguments, which end with NULL. Returns the parsed
 * output, which the caller releases with json_decref(), or NULL on failure. */
json_t *kube_get(const char *const *words, struct error *err);

/* These three return the value at a dotted path such as "spec.nodeName". If there is none, they
 * return NULL, "" and 0 respectively. The result belongs to "object". */
json_t *kube_at(const json_t *object, const char *path);
const char *kube_text(const json_t *object, const char *path) __attribute__((returns_nonnull));
int64_t kube_count(const json_t *object, const char *path); /* clamped to 0..INT32_MAX */

/* Loops over a JSON array, declaring "item" as each value. A non-array is treated as empty. */
#define FOR_EACH_JSON(item, array)                                                                 \
    for (size_t item##_index = 0, item##_once = 1; item##_once; item##_once = 0)                   \
        for (json_t *item##_array = (json_t *)(array), *(item);                                    \
             ((item) = json_array_get(item##_array, item##_index)); item##_index++)

/* Both fill an empty *machines: kube_read() runs kubectl, and kube_parse() takes its lists of nodes
 * and pods. Call machines_free() afterwards, even after a failure. */
int kube_read(struct machines *machines, struct error *err);
int kube_parse(const json_t *nodes, const json_t *pods, struct machines *machines,
               struct error *err);

/* Fills an empty *resources from a map of Kubernetes quantities, which may be NULL. */
int kube_resources(json_t *quantities, struct resources *resources, struct error *err);

/* Returns true if the pod's phase is Succeeded or Failed, so that it holds no resources. */
bool kube_pod_has_ended(const json_t *pod);

/* Fills an empty *requests with what a pod or pod template takes from its node. A request at pod
 * level replaces the containers' total; a limit at pod level is used only if there is no
 * request. */
int kube_pod_requests(const json_t *pod, struct resources *requests, struct error *err);

/* Returns true if the pod spec tolerates the taint. */
bool kube_tolerates(const json_t *spec, const json_t *taint);
/* Returns true if two pods with this spec and these labels cannot share a node, because they use a
 * host port or have an anti-affinity to each other. */
bool kube_wants_own_node(const json_t *spec, const json_t *own_labels);

/* Appends a message to *misses for each selector in the pod spec that excludes the node. */
void kube_check_selectors(const json_t *spec, const struct machine *node, struct strlist *misses);
