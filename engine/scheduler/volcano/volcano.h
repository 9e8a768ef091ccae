/* volcano.h - explains why a Volcano job does not start.
 *
 * Volcano starts a job's pods as a gang: either a minimum number of them can be placed, or none is.
 * This module reads the job and the cluster through kubectl, and changes nothing. */
#pragma once

#include "engine/scheduler/fit.h"

struct gang_task {
    const char *name;
    const json_t *template;
    int64_t replicas, minimum;
    int64_t pods, placed;            /* placed: has a node, and is not failed or terminating */
    struct resources states;         /* the number of pods in each state */
    struct strlist hosts;            /* the nodes that its live pods occupy */
    struct resource_request request; /* what the task still needs for the gang to start */
    struct fit fit;                  /* valid if request.count is above 0 */
};

/* A job with everything that was read about it. A zeroed struct is empty. */
struct gang {
    json_t *job, *group, *queue; /* "group" and "queue" may be NULL */
    json_t *pods, *events;       /* arrays; the newest event comes last */
    bool lacks_queue;            /* the queue is known not to exist */
    int64_t minimum, placed;
    struct {
        struct gang_task *items;
        size_t count;
    } tasks;
    bool is_judged;
    struct strlist gaps; /* what could not be read, and why */
    struct strlist advice;
};

/* Reads the job "NAMESPACE/JOB" and performs all the steps below. Call gang_free() afterwards, even
 * after a failure. */
int gang_examine(struct gang *gang, const char *name, struct error *err);
void gang_free(struct gang *gang);

/* The steps of the analysis, none of which does I/O. gang_count() fills in the tasks,
 * gang_is_waiting() says whether the job still lacks pods, gang_judge() fits the missing pods on
 * the nodes and reserves room for them in *nodes, and gang_advise() fills gang->advice. */
int gang_count(struct gang *gang, struct error *err);
bool gang_is_waiting(const struct gang *gang);
void gang_judge(struct gang *gang, struct machines *nodes);
void gang_advise(struct gang *gang);

const char *gang_phase(const struct gang *gang);
const char *gang_queue_name(const struct gang *gang);

/* Returns the time of an event's last occurrence in seconds since 1970, or 0. */
int64_t gang_event_time(const json_t *event);
