/* cgroup.h - what decides whether slurmd can set up its cgroups, and what follows from that. */
#pragma once

#include "postscripts/builtins/scheduler/slurm_conf.h"
#include "postscripts/runner/context.h"

enum cgroup_mode { CGROUP_NONE, CGROUP_V1, CGROUP_V2 }; /* systemd's hybrid mode is V1 */

struct cgroup_options {
    const char *node, *slurmd, *conf;
    bool allows_disable;
};

/* All zero is empty. */
struct cgroup_facts {
    unsigned version; /* 2205 for 22.05 */
    char *slurm_path, *cgroup_path;
    struct slurm_conf slurm, cgroup;
    bool configless; /* the files are the controller's, and slurmd fetches them at each start */
    char *plugin_dirs;
    bool has_v1_plugin, has_v2_plugin;

    char *mountpoint, *slice; /* full paths */
    enum cgroup_mode mode;
    bool has_systemd, has_bus, writable;
    struct strlist controllers; /* V1: mounted, with "systemd" if that is. V2: on offer. */
    bool has_slice;
    struct strlist enabled_at_root, enabled_in_slice;
};

/* Replaces *facts. Free them after a failure too. */
int cgroup_observe(struct cgroup_facts *facts, const struct cgroup_options *options,
                   double deadline, struct error *err);
void cgroup_facts_free(struct cgroup_facts *facts);

enum cgroup_change_kind { SET_KEY, MAKE_SLICE, ENABLE_CONTROLLER };

/* Its texts are constants or lie in the facts. The value is the step's "to". */
struct cgroup_change {
    enum cgroup_change_kind kind;
    const char *path, *key;
};

#define CGROUP_RESOURCE "slurmd"

/* All zero is empty. */
struct cgroup_plan {
    struct plan plan; /* empty if there are failures */
    struct strlist failures, warnings;
    bool without_cgroups;
};

/* No I/O. */
void cgroup_decide(const struct cgroup_facts *facts, const struct cgroup_options *options,
                   struct cgroup_plan *outcome);
void cgroup_plan_free(struct cgroup_plan *outcome);
