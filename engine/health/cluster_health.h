/* cluster_health.h - the state of each node in a few words, from the records or from the nodes. */
#pragma once

#include "common/failure.h"
#include "common/strlist.h"
#include "engine/settings.h"

struct rail_health {
    char *name;
    char *interface; /* NULL: as its name */
    char *state;     /* "up", or why not */
    double rate;     /* Gb/s; 0 if unknown */
    bool slow;       /* other nodes' rails of that name are mostly faster */
};

/* From best to worst. */
enum health { HEALTH_GOOD, HEALTH_UNKNOWN, HEALTH_BUSY, HEALTH_DEGRADED, HEALTH_FAILED };

/* Any text but the name may be NULL. */
struct node_health {
    char *node;
    char *status, *status_time;
    char *run_result, *run_cause; /* of its last run */
    enum failure run_failure;
    long long run, run_time; /* the record's number, or 0; seconds since 1970 */
    long long owed_run;      /* the latest whose work it still owes, or 0 */
    bool owes_failed_work;   /* some of what it owes was tried on it in vain */
    char *unreachable;       /* why it did not answer just now */
    struct {
        struct rail_health *items;
        size_t count;
    } rails;
    enum health health;
};

/* Sorted by node. All zero is empty. */
struct cluster_health {
    struct node_health *items;
    size_t count;
    struct strlist warnings;
};

/* "range" is NULL for all nodes. Free *glance after a failure too. */
int cluster_health_read(const struct settings *settings, const char *range, bool live,
                        struct cluster_health *cluster, struct error *err);
void cluster_health_free(struct cluster_health *cluster);

const char *health_name(enum health health);

/* For the files of this folder. */
struct node_health *cluster_health_node(const struct cluster_health *cluster, const char *name);
struct rail_health *node_health_rail(const struct node_health *node, const char *name);
struct rail_health *node_health_set_rail(struct node_health *node, const char *name,
                                         const char *state, double rate);
void rail_health_set_interface(struct rail_health *rail, const char *interface);
void node_health_clear_rails(struct node_health *node);
int cluster_health_add_records(const struct settings *settings, struct cluster_health *cluster,
                               struct error *err);
int cluster_health_add_live(const struct settings *settings, struct cluster_health *cluster,
                            struct error *err);
