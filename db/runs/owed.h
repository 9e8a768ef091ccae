/* owed.h - the work that nodes still owe. A node owes a run's work from the start of that run until
 * the same work has succeeded on it, whoever runs it. This outlasts the run's record. */
#pragma once

#include "db/runs/runs.h"

/* What one user's runs of one piece of work have left undone. */
struct owed_work {
    int64_t id;
    char *subcommand, *user;
    struct run_request request; /* with the pace that a retry takes */
    int64_t run;                /* the latest of those runs */
    char *command;              /* as its record shows it */
    bool has_earlier_runs;
    int64_t running;       /* one of those runs that is still going, or 0 */
    struct strlist nodes;  /* sorted */
    struct strlist failed; /* those of them on which it was tried in vain; sorted */
    struct strlist spared; /* those of them that a later run of it excluded; sorted */
};

/* The latest first. All zero is empty. */
struct owed_works {
    struct owed_work *items;
    size_t count;
};

/* "verb" is NULL for all. Free the list after a failure too. */
int runs_owed(struct runs *runs, const char *subcommand, struct owed_works *works,
              struct error *err);

/* These nodes no longer owe that work. */
int runs_forget(struct runs *runs, const struct owed_work *work, const struct strlist *nodes,
                struct error *err);

/* Nothing is owed under these names (sorted) any more, since other nodes take them. */
int runs_clear_names(struct runs *runs, const struct strlist *names, struct error *err);

/* What the node owes is owed under the name "to" as well. */
int runs_copy_owed(struct runs *runs, const char *node, const char *to, struct error *err);

void owed_works_free(struct owed_works *works);
