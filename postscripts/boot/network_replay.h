/* network_replay.h - records the network built-ins that last took effect on this node, each with
 * its variables, so that the next boot can run them again without the server or any site script. */
#pragma once

#include "common/wire/job.h"

/* Returns true if the built-in of that name configures any part of the network. */
bool network_is_builtin(const char *name);

/* Returns true if the job's built-ins, from index "first" on, determine whether the node is ready.
 * They do not if they leave the rails to a site script. */
bool network_settles_rails(const struct job *job, size_t first);

/* Returns a string that changes whenever the ledger's links or items change. The caller frees
 * it. */
char *network_ledger_state(void) NEVER_NULL;

/* Records a built-in that has succeeded, or that has changed the ledger. */
int network_replay_save(const struct job *job, const struct strlist *words, struct error *err);

/* network_update_job() gives the stored boot job the network variables of a later run, so that the
 * job does not undo that run. Call network_forget_newer() once the stored job has been replaced. */
int network_update_job(struct job *job, struct error *err);
int network_forget_newer(struct error *err);

struct network_replay {
    struct job *items; /* Each job has one script. */
    size_t count;
    bool complete; /* The jobs bring up every NIC that the recorded runs did. */
};

/* Builds the jobs that replay the record. Call network_replay_free() after a failure too. */
int network_replay_load(struct network_replay *replay, struct error *err);
void network_replay_free(struct network_replay *replay);
