/* owed.h - tracks the work that nodes still owe, which is what --retry repeats.
 *
 * A node owes a run's work from the start of that run until the same work has succeeded on it, no
 * matter who runs it. If the run has a gate, the node then owes only that, until it has passed.
 * Owed work is kept even after the run's record has been pruned. */
#pragma once

#include "db/runs/runs.h"

/* One piece of work that one user's runs have not completed on some nodes. */
struct owed_work {
    int64_t id;
    char *subcommand, *user;
    struct run_request request; /* includes the rollout policy for a retry */
    int64_t run;                /* the latest of those runs */
    char *command;              /* the command, as the run's record shows it */
    bool has_earlier_runs;
    int64_t running;        /* one of those runs that is still running, or 0 */
    struct strlist nodes;   /* sorted */
    struct strlist failed;  /* the nodes on which it was tried and failed; sorted */
    struct strlist spared;  /* the nodes that a later run of it excluded; sorted */
    struct strlist ungated; /* the nodes that owe only the gate; sorted */
};

/* A list of owed work, the latest first. A zeroed struct is an empty list. */
struct owed_works {
    struct owed_work *items;
    size_t count;
};

/* Lists the owed work of one command, or of all if "subcommand" is NULL. Free the list even after a
 * failure. */
int runs_owed(struct runs *runs, const char *subcommand, struct owed_works *works,
              struct error *err);

/* Records that these nodes no longer owe the work. */
int runs_forget(struct runs *runs, const struct owed_work *work, const struct strlist *nodes,
                struct error *err);

/* Forgets all work that is owed under these sorted names, because other nodes are about to get the
 * names. */
int runs_clear_names(struct runs *runs, const struct strlist *names, struct error *err);

/* Copies the node's owed work to the name "to", in preparation for a rename. */
int runs_copy_owed(struct runs *runs, const char *node, const char *to, struct error *err);

void owed_works_free(struct owed_works *works);
