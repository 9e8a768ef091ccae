/* cgroup.h - the internals of configcgroup: the facts that decide whether slurmd can set up its
 * cgroups, and the plan that follows from those facts. */
#pragma once

#include "postscripts/builtins/scheduler/slurm_conf.h"
#include "postscripts/runner/context.h"

enum cgroup_mode { CGROUP_NONE, CGROUP_V1, CGROUP_V2 }; /* systemd's hybrid mode counts as V1. */

struct cgroup_options {
    const char *node, *slurmd, *conf;
    bool allows_disable;
};

/* What was observed on the node. A zeroed struct is empty. */
struct cgroup_facts {
    unsigned version; /* Slurm 22.05 is stored as 2205. */
    char *slurm_path, *cgroup_path;
    struct slurm_conf slurm, cgroup;
    /* The files belong to the controller, and slurmd fetches them at each start. */
    bool configless;
    char *plugin_dirs;
    bool has_v1_plugin, has_v2_plugin;

    char *mountpoint, *slice; /* Both are absolute paths. */
    enum cgroup_mode mode;
    bool has_systemd, has_bus, writable;
    /* For V1 these are the mounted controllers, including "systemd". For V2 they are the available
     * ones. */
    struct strlist controllers;
    bool has_slice;
    struct strlist enabled_at_root, enabled_in_slice;
};

/* Replaces *facts with the node's present state. Call cgroup_facts_free() after a failure too. */
int cgroup_observe(struct cgroup_facts *facts, const struct cgroup_options *options,
                   double deadline, struct error *err);
void cgroup_facts_free(struct cgroup_facts *facts);

enum cgroup_change_kind { SET_KEY, MAKE_SLICE, ENABLE_CONTROLLER };

/* The data of one step. Its strings are constants or point into the facts. The value to set is the
 * step's "to". */
struct cgroup_change {
    enum cgroup_change_kind kind;
    const char *path, *key;
};

#define CGROUP_RESOURCE "slurmd"

/* The result of cgroup_decide(). A zeroed struct is empty. */
struct cgroup_plan {
    struct plan plan; /* The plan is empty if there are failures. */
    struct strlist failures, warnings;
    bool without_cgroups;
};

/* Fills *outcome from the facts, without I/O. Release it with cgroup_plan_free(). */
void cgroup_decide(const struct cgroup_facts *facts, const struct cgroup_options *options,
                   struct cgroup_plan *outcome);
void cgroup_plan_free(struct cgroup_plan *outcome);
