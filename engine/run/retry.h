/* retry.h - decides which work --retry repeats, on which nodes and with which rollout policy.
 *
 * It reads the work that nodes still owe (db/runs/owed.h), so it serves every command that runs
 * a rollout, whatever the transport. It also writes the notes that tell the user what remains
 * unfinished. */
#pragma once

#include "db/runs/owed.h"
#include "db/store/db.h"

/* Does the same as runs_owed(), but only for nodes that are still defined. "subcommand" is NULL for
 * the work of all commands. */
int owed_read(const char *state_dir, const char *subcommand, struct owed_works *works,
              struct error *err);

/* Returns a text such as "run 7 (updatenode all -P job) left 2 nodes undone: n[1-2]". The caller
 * frees it. */
char *owed_describe(const struct owed_work *work) NEVER_NULL;

struct retry_query {
    const char *state_dir, *subcommand, *user;
    const char *range; /* This is the noderange before --retry, or NULL. */
    /* The command line says what to do; otherwise the latest owed work is meant. */
    bool gives_work;
    bool only_checks; /* A check looks at every node, even at one that owes only the gate. */

    /* If the record cannot hold the work, this names what must be given again, such as "the
     * command". Otherwise it is NULL. */
    const char *needed_again;
};

/* A zeroed retry is empty. The lists of nodes are sorted. */
struct retry {
    struct strlist nodes;    /* These nodes are to be worked on. */
    struct strlist ungated;  /* Those of them that owe only the gate get no work. */
    struct strlist rejected; /* The last verdict on these of "ungated" was a failure. */
    struct strlist excluded; /* The retry's own noderange excludes these nodes with "-". */

    /* The rest is private to retry.c. */
    struct retry_query query;
    struct owed_works all;        /* This is all the owed work of that command. */
    struct run_records last;      /* This holds the user's last run of that command, if any. */
    const struct owed_work *owed; /* This is the work that is taken up, or NULL. */
    struct strlist left_out; /* These owe it too, but the range or site.excludenodes omits them. */
    struct strlist spared;   /* These owe it too, but a later run of it excluded them. */
    struct strlist passed_over; /* These owe only the gate of work that differs from the given. */
    bool is_other_work;         /* The nodes get other work than they owe. */
    bool repeats_last_run;      /* The work that was given is that of the user's last run. */
};

/* Chooses the nodes, and completes *request with the owed work and with the pacing flags that the
 * command line lacks. Success with no nodes means that nothing is left to do.
 *
 * Work that is given but not owed goes to the nodes that the user's last run left undone, and never
 * to those of an older run, which the user may not have in mind. A node that a later run excluded
 * is reached only by a noderange.
 *
 * The query's texts must outlive *retry. Print the notes and free *retry after a failure too. */
int retry_plan(struct retry *retry, const struct retry_query *query, struct run_request *request,
               struct strlist *notes, struct error *err);

/* Appends notes on the nodes that will still owe the work after this retry has succeeded. */
void retry_note_remaining(const struct retry *retry, const struct run_request *request,
                          struct strlist *notes);

void retry_free(struct retry *retry);
