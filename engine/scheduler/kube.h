/* kube.h - Kubernetes' objects, as kubectl gives them, and how its scheduler counts them. */
#pragma once

#include "engine/scheduler/machines.h"

/* Runs "kubectl get" with these words, which end with NULL. The caller releases the result. */
json_t *kube_get(const char *const *words, struct error *err);

/* Follows a path such as "spec.nodeName". Where that ends early they give NULL, "" and 0. */
json_t *kube_at(const json_t *object, const char *path);
const char *kube_text(const json_t *object, const char *path) __attribute__((returns_nonnull));
int64_t kube_count(const json_t *object, const char *path); /* within 0 and INT32_MAX */

/* Declares "item", each value of a JSON array in turn. Anything but an array has none. */
#define FOR_EACH_JSON(item, array)                                                                 \
    for (size_t item##_index = 0, item##_once = 1; item##_once; item##_once = 0)                   \
        for (json_t *item##_array = (json_t *)(array), *(item);                                    \
             ((item) = json_array_get(item##_array, item##_index)); item##_index++)

/* Each fills an empty list. Free it after a failure too. */
int kube_read(struct machines *machines, struct error *err);
int kube_parse(const json_t *nodes, const json_t *pods, struct machines *machines,
               struct error *err);

/* Fills empty amounts from a map of quantities, which may be NULL. */
int kube_resources(json_t *quantities, struct resources *resources, struct error *err);

bool kube_pod_has_ended(const json_t *pod);

/* Fills empty amounts with what a pod, or a template for one, takes of its node. */
int kube_pod_requests(const json_t *pod, struct resources *requests, struct error *err);

/* These take a pod's spec. */
bool kube_tolerates(const json_t *spec, const json_t *taint);
bool kube_wants_own_node(const json_t *spec, const json_t *own_labels);

/* Appends each way in which the spec rules the node out. */
void kube_check_selectors(const json_t *spec, const struct machine *node, struct strlist *misses);
