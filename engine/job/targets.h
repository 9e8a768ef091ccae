/* targets.h - the nodes of one run, and where each is reached. */
#pragma once

#include "db/store/db.h"
#include "engine/job/node_task.h"
#include "engine/job/service_nodes.h"

struct target {
    char *address;          /* NULL: look up its name */
    char *image;            /* NULL, or the name under which its image's host keys are known */
    char *fault;            /* why it must not be worked on, or NULL */
    bool shares_address;    /* that is its fault */
    struct pairs conflicts; /* as in a job */
    const struct jump_list *jumps; /* NULL: it is reached directly */
};

/* All zero is empty. */
struct targets {
    struct strlist nodes; /* sorted */
    struct target *items; /* one for each */
    char *domain;         /* or NULL */
    struct service_nodes *service_nodes;
    struct strlist warnings; /* about the noderange */
    struct strlist spared;   /* The noderange excluded these nodes with "-". They are sorted. */
};

/* At least one of the first two is set. If both are, the nodes were already chosen from the range,
 * and it is not expanded again, because it may name a pipe. */
struct node_selector {
    const char *range;
    const struct strlist *among; /* sorted; those that are no longer defined are left out */
    bool excluded_too;           /* With this, site.excludenodes does not apply to "among". */
};

/* Finding no node is an error. Free *targets after a failure too. */
int targets_read(struct targets *targets, struct db *db, const struct node_selector *selector,
                 struct error *err);

/* The same, opening the definitions only for that. */
int targets_load(struct targets *targets, const char *state_dir,
                 const struct node_selector *selector, struct error *err);
void targets_free(struct targets *targets);

/* Begins the node's assignment. It sets job.node even if it fails, which fails that node alone. */
int targets_init_task(const struct targets *targets, size_t node, struct node_task *task,
                      struct error *err);
