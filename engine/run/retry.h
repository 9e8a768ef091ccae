/* retry.h - which work --retry takes up, and on which nodes. */
#pragma once

#include "db/runs/owed.h"
#include "db/store/db.h"

/* As runs_owed, for the nodes that are still defined. "verb" is NULL for all. */
int owed_read(const char *state_dir, const char *subcommand, struct owed_works *works,
              struct error *err);

/* "run 7 (updatenode all -P job) left 2 nodes undone: n[1-2]". The caller frees it. */
char *owed_describe(const struct owed_work *work) NEVER_NULL;

/* Fills an empty list with the nodes that owe work of that verb, are not among "taken" (sorted),
 * and that the noderange excludes, or may exclude for all that can be told. */
int owed_find_spared(const char *state_dir, const char *subcommand, const char *range,
                     const struct strlist *taken, struct strlist *spared, struct error *err);

struct retry_query {
    const char *state_dir, *subcommand, *user;
    const char *range;           /* or NULL */
    const struct run_work *work; /* as given with --retry; NULL for the latest that is owed */
};

/* All zero is empty. */
struct retry {
    struct owed_works all;        /* of that verb */
    struct run_records last;      /* the user's last run of it; there is one unless work is owed */
    const struct owed_work *owed; /* the one that is taken up, or NULL */
    struct strlist nodes;         /* those to work on, sorted */
    struct strlist
        left_out; /* those that owe it too, but are outside the range or in site.excludenodes */
    struct strlist spared; /* those that owe it too, but that a later run of it excluded */
    bool is_other_work;    /* the nodes get other work than they owe */
    bool repeats_last_run; /* the work that was given is that of the user's last run */
};

/* Work that is given but not owed goes to the nodes that the user's last run has left undone, and
 * never to those of an older run, which the user may not have in mind. Only a noderange reaches a
 * node that was excluded from the work since. Free *retry after a failure too. */
int retry_choose(struct retry *retry, const struct retry_query *query, struct error *err);
void retry_free(struct retry *retry);
