/* remote_cmd.h - what the verbs that work on nodes share: flags for pace and output, --retry, and
 * the way from a rollout to the exit status. */
#pragma once

#include "engine/job/job_builder.h"
#include "engine/run/retry.h"
#include "tools/cli/command.h"
#include "tools/remote/printer.h"

#define REMOTE_TRAITS (CMD_JSON | CMD_OWN_DB | CMD_DEBUG_LOG)
#define REMOTE_EXIT_STATUS "The exit status is the number of nodes that failed, at most 100.\n"

enum { LONGEST_TIME_LIMIT = 7 * 86400 };

/* A verb numbers its own flags from REMOTE_FLAG_OWN. */
enum {
    FLAG_FANOUT = FLAG_OWN,
    FLAG_CANARY,
    FLAG_BATCH,
    FLAG_MAX_FAILURES,
    FLAG_FOLD,
    FLAG_CHECK,
    FLAG_VIA,
    REMOTE_FLAG_OWN,
};

extern const struct flag remote_cmd_flags[];

/* Rows for the verbs that run the node program. */
/* clang-format off */
#define REMOTE_DRY_RUN { FLAG_DRY_RUN, "dry-run", NULL, "print each step, and take none" }
#define REMOTE_CHECK { FLAG_CHECK, "check", NULL, "the same, and count a node that differs as failed" }
#define REMOTE_VIA { FLAG_VIA, "via", "clustershell", "send what all share once to each service node" }
/* clang-format on */

struct remote_cmd {
    const struct subcommand *subcommand;
    struct arguments arguments; /* a shallow copy */
    struct settings settings;   /* likewise */
    struct node_selector nodes;
    struct rollout
        rollout; /* Its transport is the node program, unless the command sets another. */
    struct print_style style;
    enum job_mode mode;
    struct strlist notes; /* printed before the run */

    struct run_request request;
    struct retry retry;
    char *user;
};

struct remote_cmd_ops {
    /* Fills in the work that the command line gives, and returns whether it gives any, or -1.
     * NULL for a verb that always does the same. */
    int (*read_work)(const struct remote_cmd *remote, struct run_work *work, struct error *err);
    /* With --retry and no work given, the work is that which is owed, unless this says what the
     * user must give again, such as "the command". */
    const char *needed_again;
    bool cannot_compare; /* as in a run_request */
    int (*execute)(struct remote_cmd *remote, struct error *err);
};

/* Reads remote_cmd_flags, the first word as the noderange, and the work; and then calls "perform".
 */
int remote_cmd_main(const struct command *command, const struct remote_cmd_ops *ops,
                    struct error *err);

/* For telling that a noderange stands in the wrong place. */
bool remote_cmd_names_nodes(const struct remote_cmd *remote, const char *word);

/* These run launch->rollout, and return the exit status or -1. "shown" follows the verb and the
 * noderange in the run's record. The first needs the rollout whole, the second loads its targets,
 * and the third takes its targets and jobs from the roster. */
int remote_cmd_run(struct remote_cmd *remote, const char *shown, struct error *err);
int remote_cmd_run_on_range(struct remote_cmd *remote, const char *shown, struct error *err);
int remote_cmd_run_jobs(struct remote_cmd *remote, const struct job_builder *builder,
                        const char *shown, struct error *err);
