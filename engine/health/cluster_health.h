/* cluster_health.h - summarizes the health of each node and of its InfiniBand rails, for railyard
 * status.
 *
 * The summary comes from the definitions and the run records (records.c) and, on request, from the
 * nodes themselves (live.c). */
#pragma once

#include "common/failure.h"
#include "common/json.h"
#include "common/strlist.h"
#include "db/runs/drift.h"
#include "db/store/db.h"
#include "engine/identity/boot_proof.h"
#include "engine/power/bmc_message.h"
#include "engine/rails/rail_tracker.h"
#include "engine/settings.h"

struct rail_health {
    char *name;
    char *interface;                  /* NULL if the same as "name" */
    char *state;                      /* "up", or the reason why it is not */
    double rate;                      /* Gb/s; 0 if unknown */
    const struct rail_record *record; /* what is known of its port, or NULL */
    bool slow;                        /* slower than the usual rate of this rail on other nodes */
};

/* From best to worst. */
enum health { HEALTH_GOOD, HEALTH_UNKNOWN, HEALTH_BUSY, HEALTH_DEGRADED, HEALTH_FAILED };

/* Any string other than "node" may be NULL. */
struct node_health {
    char *node;
    char *status, *status_time;
    char *run_result, *run_cause; /* the result of its last run, and the reason */
    enum failure run_failure;
    long long run, run_time; /* the last run's id, or 0; its start, in seconds since 1970 */
    long long owed_run;      /* the latest run with unfinished work for it, or 0 */
    bool owes_failed_work;   /* some of that work was tried and failed */
    struct boot_proof proof; /* of its latest boot; empty unless it is diskless */
    char *unreachable;       /* why the live query failed */
    enum power_state power;  /* what its BMC shows, if the live query failed */
    /* These are the version that the node reported at its last boot and the latest version of that
     * image, each as NAME@ID. */
    char *image, *latest_image;
    bool is_pinned; /* The node is pinned to the version that it runs. */
    struct {
        struct rail_health *items;
        size_t count;
    } rails;
    struct drifts drift;
    json_t *fabric_faults;     /* from fabric_faults_read() */
    struct strlist miscabling; /* sentences about the rails that are on the wrong fabric */
    enum health health;
};

/* A list sorted by node. A zeroed struct is an empty list. */
struct cluster_health {
    struct node_health *items;
    size_t count;
    struct strlist warnings;
    json_t *fabric_faults; /* those that belong to no node */
    struct rail_tracker rails;
};

/* Fills *cluster for a noderange, or for all nodes if "range" is NULL. With "live", also connects
 * to the nodes to read their rails. Call cluster_health_free() afterwards, even after a failure. */
int cluster_health_read(const struct settings *settings, const char *range, bool live,
                        struct cluster_health *cluster, struct error *err);
void cluster_health_free(struct cluster_health *cluster);

const char *health_name(enum health health);

/* Returns true if the node runs a version of its image other than the latest. */
bool node_health_is_outdated(const struct node_health *node);

/* Returns the node's first rail of that name, or NULL. */
struct rail_health *node_health_rail(const struct node_health *node, const char *name);

/* The remaining functions are internal to engine/health/. */
struct node_health *cluster_health_node(const struct cluster_health *cluster, const char *name);
struct rail_health *node_health_set_rail(struct node_health *node, const char *name,
                                         const char *state, double rate);
void rail_health_set_interface(struct rail_health *rail, const char *interface);
void node_health_clear_rails(struct node_health *node);
void cluster_health_add_versions(struct db *db, struct cluster_health *cluster);
int cluster_health_add_records(const struct settings *settings, struct cluster_health *cluster,
                               struct error *err);
int cluster_health_add_live(const struct settings *settings, struct cluster_health *cluster,
                            struct error *err);
