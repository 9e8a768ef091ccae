/* glance.h - the state of each node in a few words, from the records or from the nodes. */
#pragma once

#include "common/failure.h"
#include "common/strlist.h"
#include "engine/settings.h"

struct rail_glance {
    char *name;
    char *interface; /* NULL: as its name */
    char *state;     /* "up", or why not */
    double rate;     /* Gb/s; 0 if unknown */
    bool slow;       /* other nodes' rails of that name are mostly faster */
};

/* From best to worst. */
enum health { HEALTH_GOOD, HEALTH_UNKNOWN, HEALTH_BUSY, HEALTH_DEGRADED, HEALTH_FAILED };

/* Any text but the name may be NULL. */
struct node_glance {
    char *node;
    char *status, *status_time;
    char *run_result, *run_cause; /* of its last run */
    enum failure run_failure;
    long long run, run_time; /* the record's number, or 0; seconds since 1970 */
    long long owed_run;      /* the latest whose work it still owes, or 0 */
    bool owes_failed_work;   /* some of what it owes was tried on it in vain */
    char *unreachable;       /* why it did not answer just now */
    struct {
        struct rail_glance *items;
        size_t count;
    } rails;
    enum health health;
};

/* Sorted by node. All zero is empty. */
struct glance {
    struct node_glance *items;
    size_t count;
    struct strlist warnings;
};

/* "range" is NULL for all nodes. Free *glance after a failure too. */
int glance_read(const struct settings *settings, const char *range, bool live,
                struct glance *glance, struct error *err);
void glance_free(struct glance *glance);

const char *health_name(enum health health);

/* For the files of this folder. */
struct node_glance *glance_node(const struct glance *glance, const char *name);
struct rail_glance *glance_rail(const struct node_glance *node, const char *name);
struct rail_glance *glance_set_rail(struct node_glance *node, const char *name, const char *state,
                                    double rate);
void glance_name_interface(struct rail_glance *rail, const char *interface);
void glance_forget_rails(struct node_glance *node);
int glance_add_records(const struct settings *settings, struct glance *glance, struct error *err);
int glance_add_live(const struct settings *settings, struct glance *glance, struct error *err);
