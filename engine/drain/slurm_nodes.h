/* slurm_nodes.h - reads and changes whether Slurm may place jobs on nodes, through scontrol and
 * squeue. Every call blocks, for up to a minute a command. */
#pragma once

#include "common/strlist.h"

struct slurm_node {
    char *name, *host_name;
    char *reason;         /* empty if there is none */
    char *slurmd_started; /* as Slurm prints it */
    bool is_drained;
    bool is_down; /* down or failing */
    bool responds, has_jobs;
};

/* The list is sorted by name. A zeroed struct is empty. */
struct slurm_nodes {
    struct slurm_node *items;
    size_t count;
};

/* Both fill an empty list. The second takes the output of "scontrol --oneliner show nodes", which
 * does not show suspended jobs. Free the list even after a failure. */
int slurm_nodes_read(struct slurm_nodes *nodes, struct error *err);
int slurm_nodes_parse(const char *text, struct slurm_nodes *nodes, struct error *err);
struct slurm_node *slurm_nodes_find(const struct slurm_nodes *nodes, const char *name);
void slurm_nodes_free(struct slurm_nodes *nodes);

/* Drains the nodes with this reason, or resumes them if it is NULL. */
int slurm_nodes_update(const struct strlist *names, const char *reason, struct error *err);
