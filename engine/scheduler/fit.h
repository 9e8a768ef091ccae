/* fit.h - whether so many nodes can each give some resources. It is judged node by node, never by
 * totals, and does no I/O. */
#pragma once

#include "engine/scheduler/machines.h"

struct resource_request {
    int64_t count;
    struct resources each;
    int64_t rails;
    double rate;                 /* Gb/s that a rail must have; or 0 */
    const json_t *spec;          /* a pod's, for its tolerations and selectors; or NULL */
    bool shares_nodes;           /* "count" is of pods, and one node may take several */
    const struct strlist *taken; /* nodes that have one already and take no other; or NULL */
};

/* All zero is empty. */
struct fit {
    int64_t needed;
    int64_t places[AVAILABILITY_NEVER]; /* how many there are now, later, and out of reach */
    struct strlist nodes[AVAILABILITY_NEVER + 1];
    struct {
        struct reason {
            enum availability availability;
            const char *kind; /* a constant: a hold's state, "capacity", "in-use", "rails" or
                                 "selector" */
            char *text;
            struct strlist nodes;
        } * items;
        size_t count;
    } reasons; /* by prospect, then by their first node */
};

void fit_judge(const struct machines *machines, const struct resource_request *request,
               struct fit *fit);
void fit_free(struct fit *fit);

/* The best that can be said of the whole demand. */
enum availability fit_verdict(const struct fit *fit);
int64_t fit_shortfall(const struct fit *fit);

/* For the sake of a later demand that must run beside this one: counts what fits now as in use, and
 * claims room for the rest where there could be some. */
void fit_reserve(struct machines *machines, const struct resource_request *request);

const char *availability_name(enum availability availability); /* "fits", "not now", ... */
