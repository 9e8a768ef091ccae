/* machines.h - a model of each node's capacity and usage that does not depend on the scheduler. It
 * is filled from the nodes' hardware and from Slurm or Kubernetes. */
#pragma once

#include "common/json.h"
#include "common/strlist.h"
#include "engine/scheduler/resources.h"

/* A node's ability to take some work, from best to worst. */
enum availability {
    AVAILABILITY_FITS,
    AVAILABILITY_NOT_NOW,
    AVAILABILITY_UNREACHABLE,
    AVAILABILITY_NEVER
};

/* A reason, other than a lack of resources, why a node cannot take work. */
struct blocker {
    enum availability availability;
    const char *state; /* a one-word string constant, such as "drained" */
    char *text;
    json_t *taint; /* the taint that a pod may tolerate, or NULL */
};

struct machine {
    char *name;
    char *group;      /* the group that it is compared with, or NULL */
    json_t *hardware; /* The report of the built-in "inventory" with "read_at" added, or NULL. */
    bool scheduled;   /* the scheduler knows the node, so "used" is valid */
    json_t *labels;   /* Kubernetes labels, or NULL */
    struct resources capacity, used;
    /* Taken by other pods of the gang being judged. Waiting does not free any of it. */
    struct resources claimed;
    struct {
        struct blocker *items;
        size_t count;
    } blockers;
    struct strlist remarks; /* how it differs from its group */
};

/* A list sorted by name with strcmp(). A zeroed struct is an empty list. */
struct machines {
    struct machine *items;
    size_t count;
    struct resources least; /* the least that the scheduler allocates to a job per node */
};

void machines_sort(struct machines *machines);
/* NULL if absent. */
struct machine *machines_find(const struct machines *machines, const char *name);
void machines_free(struct machines *machines);
void machine_free(struct machine *machine);

/* Adds a blocker with formatted text and returns it. The pointer is valid until the next blocker is
 * added. */
struct blocker *machine_add_blocker(struct machine *machine, enum availability availability,
                                    const char *state, const char *format, ...) PRINTF_LIKE(4, 5);

/* Returns true if "hardware" has the members that the functions below rely on. The data comes from
 * a node, so check it before use. */
bool hardware_is_sound(const json_t *hardware);

/* Stores a new reference to "hardware". Also sets the capacity from it, unless a scheduler has
 * already provided one. */
void machine_set_hardware(struct machine *machine, json_t *hardware);

/* Returns true if the capacity is known, from a scheduler or from the hardware. */
bool machine_has_capacity(const struct machine *machine);
/* Returns the capacity less the usage, but never less than 0. */
int64_t machine_free_amount(const struct machine *machine, const char *resource);

struct rail_count {
    int64_t ports, active;
    double slowest, total; /* Gb/s, among the active ports */
};

/* Counts the machine's InfiniBand ports. A port slower than "least_rate" is not counted as
 * active. */
struct rail_count machine_rails(const struct machine *machine, double least_rate);

/* Returns the GPU models, such as "8 x NVIDIA H100", or "". The caller frees the string. */
char *machine_gpu_models(const struct machine *machine) NEVER_NULL;
/* Returns the blockers' states, such as "drained,tainted", or "ready". The caller frees the
 * string. */
char *machine_state(const struct machine *machine) NEVER_NULL;

/* Adds a remark to each node that differs from most of its group, or from what the scheduler
 * believes it has. */
void machines_compare(struct machines *machines);
