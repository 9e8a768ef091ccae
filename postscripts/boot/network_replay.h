/* network_replay.h - the network built-ins that last took effect on this node, each with the
 * variables that it had, so that a boot can run them again with neither the server nor any script.
 */
#pragma once

#include "common/wire/job.h"

/* Whether the built-in of that name configures any part of the network. */
bool network_is_builtin(const char *name);

/* Whether the built-ins of the job, from that script on, tell if the node is ready. They do not if
 * they leave the rails to a script of the site. */
bool network_settles_rails(const struct job *job, size_t first);

/* A text that differs whenever the ledger's links and items do. The caller frees it. */
char *network_ledger_state(void) NEVER_NULL;

/* Records a built-in that has succeeded, or that has changed the ledger. */
int network_replay_save(const struct job *job, const struct strlist *words, struct error *err);

/* Gives the kept boot job the network variables of a later run, so that it does not undo that run.
 * Forget them once the job has been replaced. */
int network_update_job(struct job *job, struct error *err);
int network_forget_newer(struct error *err);

struct network_replay {
    struct job *items; /* one script each */
    size_t count;
    bool complete; /* they bring up every NIC that the recorded runs did */
};

/* Free it after a failure too. */
int network_replay_load(struct network_replay *replay, struct error *err);
void network_replay_free(struct network_replay *replay);
