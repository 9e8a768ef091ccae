/* volcano.h - a job of Volcano's, and why its gang of pods does not start. It only reads. */
#pragma once

#include "engine/scheduler/fit.h"

struct gang_task {
    const char *name;
    const json_t *template;
    int64_t replicas, minimum;
    int64_t pods, placed;            /* placed: given a node, and not failed or leaving */
    struct resources states;         /* how many pods are in each */
    struct strlist hosts;            /* of the pods that hold a node */
    struct resource_request request; /* what it still needs for the gang to start */
    struct fit fit;                  /* if demand.count is above 0 */
};

/* All zero is empty. */
struct gang {
    json_t *job, *group, *queue; /* the last two may be NULL */
    json_t *pods, *events;       /* arrays; the newest event comes last */
    bool lacks_queue;            /* it is known not to exist */
    int64_t minimum, placed;
    struct {
        struct gang_task *items;
        size_t count;
    } tasks;
    bool is_judged;
    struct strlist gaps; /* what could not be read, and why */
    struct strlist advice;
};

/* All of the below, for "NAMESPACE/JOB". Free *gang after a failure too. */
int gang_examine(struct gang *gang, const char *name, struct error *err);
void gang_free(struct gang *gang);

/* The steps after the objects have been read. None does I/O. */
int gang_count(struct gang *gang, struct error *err);
bool gang_is_waiting(const struct gang *gang);
void gang_judge(struct gang *gang, struct machines *nodes);
void gang_advise(struct gang *gang);

const char *gang_phase(const struct gang *gang);
const char *gang_queue_name(const struct gang *gang);

/* Seconds since 1970 of an event's last occurrence, or 0. */
int64_t gang_event_time(const json_t *event);
