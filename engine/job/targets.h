/* targets.h - selects the nodes of a run, and works out how to reach each of them. */
#pragma once

#include "db/store/db.h"
#include "engine/job/node_task.h"
#include "engine/job/service_nodes.h"

struct target {
    char *address; /* NULL: look up its name */
    struct diskless_keys diskless;
    char *fault;                   /* why the node must not be contacted, or NULL */
    bool shares_address;           /* "fault" is about a duplicate address */
    struct pairs conflicts;        /* see struct job */
    const struct jump_list *jumps; /* NULL if the node is reached directly */

    /* Only ssh_config_names_read() sets these, from the user's ssh_config. */
    int ssh_port;
    char *ssh_host_name, *host_key_alias;
};

/* A zeroed struct is empty. */
struct targets {
    struct strlist nodes; /* sorted */
    struct target *items; /* one per node, in the same order */
    char *domain;         /* or NULL */
    struct service_nodes *service_nodes;
    struct strlist warnings; /* about the noderange */
    struct strlist spared;   /* The noderange excluded these nodes with "-". They are sorted. */
    int64_t last_change;     /* This is the newest change in the definitions that were read. */
};

/* At least one of the first two is set. If both are, the nodes were already chosen from the range,
 * and it is not expanded again, because it may name a pipe. */
struct node_selector {
    const char *range;
    const struct strlist *among; /* sorted; undefined nodes are left out */
    bool excluded_too;           /* With this, site.excludenodes does not apply to "among". */
};

/* Fills *targets with the selected nodes. It is an error if there are none. Call targets_free()
 * afterwards, even after a failure. */
int targets_read(struct targets *targets, struct db *db, const struct node_selector *selector,
                 struct error *err);

/* Like targets_read(), but opens and closes the database itself. */
int targets_load(struct targets *targets, const char *state_dir,
                 const struct node_selector *selector, struct error *err);
void targets_free(struct targets *targets);

/* Gives an empty task the name and route of the target at index "node", and keeps its "names".
 * Fails if the target has an error, which concerns only that node. Even then job.node is set, and
 * the caller must call node_task_free(). */
int targets_init_task(const struct targets *targets, size_t node, struct node_task *task,
                      struct error *err);
