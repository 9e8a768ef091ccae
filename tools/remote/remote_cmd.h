/* remote_cmd.h - what all commands that work on nodes share: the flags for pacing and output,
 * --retry, and running a rollout to get an exit status. */
#pragma once

#include "engine/job/job_builder.h"
#include "engine/run/retry.h"
#include "tools/cli/command.h"
#include "tools/remote/printer.h"

#define REMOTE_TRAITS (CMD_JSON | CMD_OWN_DB | CMD_DEBUG_LOG)
#define REMOTE_EXIT_STATUS "The exit status is the number of nodes that failed, at most 100.\n"

enum { LONGEST_TIME_LIMIT = 7 * 86400 };

/* A command numbers its own flags from REMOTE_FLAG_OWN. */
enum {
    FLAG_FANOUT = FLAG_OWN,
    FLAG_CANARY,
    FLAG_BATCH,
    FLAG_MAX_FAILURES,
    FLAG_BATCH_BY,
    FLAG_GATE,
    FLAG_STOP_ON_ERROR,
    FLAG_DRAIN,
    FLAG_DRAIN_TIMEOUT,
    FLAG_FOLD,
    FLAG_ONLY_CHANGES,
    FLAG_CHECK,
    FLAG_VIA,
    FLAG_DIFF,
    REMOTE_FLAG_OWN,
};

extern const struct flag remote_cmd_flags[];

/* clang-format off */
/* These rows are remote_cmd_flags without -l, for a command that does not log in to the nodes. */
#define REMOTE_PACING_FLAGS \
    { FLAG_FANOUT, "fanout", "N", "work on at most N nodes at once (default 256)" }, \
    { FLAG_CANARY, "canary", "N", "run N nodes first, and the rest only if those succeed" }, \
    { FLAG_BATCH, "batch", "N|N%", "run batches of this size, and stop after one with a failure" }, \
    { FLAG_BATCH_BY, "batch-by", "ATTRIBUTE", "run a batch for each value, such as each rack" }, \
    { FLAG_MAX_FAILURES, "max-failures", "N", "start no more nodes once more than N have failed" }, \
    { FLAG_GATE, "gate", "COMMAND", "run COMMAND here after each batch, and stop if it fails" }, \
    { FLAG_STOP_ON_ERROR, "stop-on-error", NULL, "skip a node's later scripts after a failure" }, \
    { FLAG_DRAIN, "drain", NULL, "drain each node in Slurm first, and resume it after success" }, \
    { FLAG_DRAIN_TIMEOUT, "drain-timeout", "SECONDS", "wait this long for jobs (default 7 days)" }, \
    { FLAG_RETRY, "retry", NULL, "repeat your latest unfinished work on the nodes that owe it" }, \
    { FLAG_ONLY_CHANGES, "quiet", NULL, "print only changes, warnings, failures and the summary" }, \
    { FLAG_FOLD, "fold", NULL, "print like output once, under its noderange" }

/* These flag rows are for the commands that run the node program. */
#define REMOTE_DRY_RUN { FLAG_DRY_RUN, "dry-run", NULL, "print each step without changing anything" }
#define REMOTE_CHECK { FLAG_CHECK, "check", NULL, "like --dry-run, but a node that differs fails" }
#define REMOTE_DIFF { FLAG_DIFF, "diff", NULL, "show how each file changes, once for like nodes" }
#define REMOTE_VIA { FLAG_VIA, "via", "clustershell", "send shared files once per service node" }
/* clang-format on */

struct remote_cmd {
    const struct subcommand *subcommand;
    struct arguments arguments; /* This is a shallow copy. */
    struct settings settings;   /* This is a shallow copy. */
    struct node_selector nodes;
    const char *interface; /* remote_cmd_run_on_range() applies this; see interface.h. */
    struct rollout
        rollout; /* Its transport is the node program, unless the command sets another. */
    struct print_style style;
    enum job_mode mode;
    enum drain_effect effect;        /* A command that switches or resets nodes sets this. */
    const struct run_record *undone; /* Only a rollback sets this and the next. */
    struct drain_takeover takeover;
    struct strlist batch_keys;
    bool *is_ungated;
    struct strlist notes; /* These are printed before the run. */

    struct run_request request;
    struct retry retry;
    char *user;
    const struct command *command;
};

struct remote_cmd_ops {
    /* Fills in the work that the command line describes. Returns 1 if it describes any, 0 if
     * not, or -1 with *err set. This is NULL for a command that always does the same work. */
    int (*read_work)(const struct remote_cmd *remote, struct run_work *work, struct error *err);
    /* --retry without any work normally repeats the recorded work. If the record cannot hold it,
     * this names what the user must give again, such as "the command". */
    const char *needed_again;
    bool cannot_compare;                  /* See struct run_request. */
    const struct output_capture *capture; /* This may be NULL. */
    bool has_default_nodes;               /* The noderange may be NULL. */
    int (*execute)(struct remote_cmd *remote, struct error *err);
};

/* Reads remote_cmd_flags, the noderange (the first operand) and the work, and then calls
 * ops->execute(). Returns the exit status, or -1 with *err set. */
int remote_cmd_main(const struct command *command, const struct remote_cmd_ops *ops,
                    struct error *err);

/* Returns true if "word" is a noderange with at least one node. Commands use this to point out a
 * misplaced noderange. */
bool remote_cmd_names_nodes(const struct remote_cmd *remote, const char *word);

/* These run remote->rollout and return the exit status, or -1 with *err set. In the run's
 * record, "shown" follows the command's name and the noderange.
 * - remote_cmd_run() needs a complete rollout.
 * - remote_cmd_run_on_range() loads the targets itself.
 * - remote_cmd_run_jobs() takes the targets and the jobs from the builder. */
int remote_cmd_run(struct remote_cmd *remote, const char *shown, struct error *err);
int remote_cmd_run_on_range(struct remote_cmd *remote, const char *shown, struct error *err);
int remote_cmd_run_jobs(struct remote_cmd *remote, const struct job_builder *builder,
                        const char *shown, struct error *err);
