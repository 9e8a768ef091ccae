/* machines.h - what nodes have and what is in use, from their hardware and from a scheduler. */
#pragma once

#include "common/json.h"
#include "common/strlist.h"
#include "engine/scheduler/resources.h"

/* Whether a node can take some work, from best to worst. */
enum availability {
    AVAILABILITY_FITS,
    AVAILABILITY_NOT_NOW,
    AVAILABILITY_UNREACHABLE,
    AVAILABILITY_NEVER
};

/* Something other than its resources that keeps work off a node. */
struct blocker {
    enum availability availability;
    const char *state; /* one word, a constant: "drained" */
    char *text;
    json_t *taint; /* what a pod must tolerate to get past it, or NULL */
};

struct machine {
    char *name;
    char *group;      /* the one that it is compared within, or NULL */
    json_t *hardware; /* as the built-in "inventory" tells it, with "read_at"; or NULL */
    bool scheduled;   /* the scheduler has it, so "used" is known */
    json_t *labels;   /* Kubernetes', or NULL */
    struct resources capacity, used;
    struct resources claimed; /* by other pods of the gang being judged; waiting frees none of it */
    struct {
        struct blocker *items;
        size_t count;
    } blockers;
    struct strlist remarks; /* how it stands out */
};

/* Sorted bytewise by name. All zero is empty. */
struct machines {
    struct machine *items;
    size_t count;
    struct resources least; /* what the scheduler gives any job on each of its nodes */
};

void machines_sort(struct machines *machines);
struct machine *machines_find(const struct machines *machines, const char *name); /* or NULL */
void machines_free(struct machines *machines);
void machine_free(struct machine *machine);

/* The result is valid until the next is added. */
struct blocker *machine_add_blocker(struct machine *machine, enum availability availability,
                                    const char *state, const char *format, ...) PRINTF_LIKE(4, 5);

/* Whether the hardware has the members that the calls below rely on. It comes from a node. */
bool hardware_is_sound(const json_t *hardware);

/* Takes a reference. The capacity becomes the hardware's, unless a scheduler has given one. */
void machine_set_hardware(struct machine *machine, json_t *hardware);

bool machine_has_capacity(const struct machine *machine);
int64_t machine_free_amount(const struct machine *machine, const char *resource);

struct rail_count {
    int64_t ports, active;
    double slowest, total; /* Gb/s, of the active ones */
};

/* A port that is slower than "least_rate" does not count as active. */
struct rail_count machine_rails(const struct machine *machine, double least_rate);

/* The caller frees each: "8 x NVIDIA H100" or "", and "drained,tainted" or "ready". */
char *machine_gpu_models(const struct machine *machine) NEVER_NULL;
char *machine_state(const struct machine *machine) NEVER_NULL;

/* Adds a remark to each node that differs from most of its group, or from its scheduler's idea. */
void machines_compare(struct machines *machines);
