/* fit.h - decides whether a job that needs given resources on each of N nodes can run.
 *
 * Each node is judged separately, because cluster-wide totals hide fragmentation. Nothing here does
 * I/O. */
#pragma once

#include "engine/scheduler/machines.h"

struct resource_request {
    int64_t count;
    struct resources each;
    int64_t rails;
    double rate;        /* the least rate of a rail in Gb/s, or 0 */
    const json_t *spec; /* a pod spec, for tolerations and selectors; or NULL */
    bool shares_nodes;  /* "count" counts pods, and a node may take several */
    /* Nodes that already have one of these pods and cannot take another, or NULL. */
    const struct strlist *taken;
};

/* The result of fit_judge(). A zeroed struct is empty. */
struct fit {
    int64_t needed;
    /* Room for nodes or pods, by availability: now, later, and on unreachable nodes. */
    int64_t places[AVAILABILITY_NEVER];
    struct strlist nodes[AVAILABILITY_NEVER + 1];
    struct {
        struct reason {
            enum availability availability;
            /* A string constant: a blocker's state, "capacity", "in-use", "rails" or "selector". */
            const char *kind;
            char *text;
            struct strlist nodes;
        } * items;
        size_t count;
    } reasons; /* sorted by availability, then by first node */
};

/* Judges every machine against the request and fills *fit. Release that with fit_free(). */
void fit_judge(const struct machines *machines, const struct resource_request *request,
               struct fit *fit);
void fit_free(struct fit *fit);

/* Returns the best availability at which there is room for the whole request. */
enum availability fit_verdict(const struct fit *fit);
/* Returns how many of the requested nodes or pods do not fit now. */
int64_t fit_shortfall(const struct fit *fit);

/* Accounts for this request in *machines, so that a later request that must run alongside it can be
 * judged. What fits now is counted as in use, and the rest is claimed on nodes that could have room
 * later. */
void fit_reserve(struct machines *machines, const struct resource_request *request);

const char *availability_name(enum availability availability); /* "fits", "not now", ... */
