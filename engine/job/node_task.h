/* node_task.h - everything that a run needs in order to work on one node: the job, how to reach the
 * node, and the content to send. */
#pragma once

#include "common/wire/job.h"
#include "engine/filesync/download.h"
#include "engine/filesync/fileset.h"
#include "engine/job/proof_exchange.h"
#include "engine/ssh/jump_list.h"

struct lookup_result;
struct name_answer;
struct name_lookups;

/* The names that a job's variables need. All of this belongs to the schedule. */
struct task_names {
    struct name_lookups *lookups; /* The schedule sets this before the task is filled. */
    /* If this is set, filling has failed only for now, and works once this answer is final. */
    const struct name_answer *awaited;
    const struct lookup_result *own; /* This is set if the node's own name has been looked up. */
};

/* A command that the node's login shell runs instead of the node program. */
struct shell_command {
    const char *text;            /* shell syntax, as the user wrote it */
    const struct buffer *script; /* NULL, or a file to upload; "text" is then its arguments */
    const char *preamble;        /* shell code to run first, or NULL */
    bool uses_sudo, keeps_locale;
    unsigned silence_limit; /* timeout in seconds without output; 0 for none */
};

/* A program that runs on the management node on behalf of one node, without a shell. The job has
 * one script, which only names it, and the job's time limit applies. */
struct local_program {
    struct strlist argv; /* Every local user can read this, so it must hold no secret. */

    /* Either of these can carry a secret. Neither is logged or recorded. */
    struct pairs variables; /* These are added to the environment. */
    struct buffer input;    /* The program can read this from standard input or /dev/stdin. */

    /* If this is set, both output streams arrive as one, when the program has ended. A daemon that
     * the program leaves behind can then go on writing without getting SIGPIPE. */
    bool collects_output;
};

/* The task owns everything here except "names", "shell" and "pending_hostkeys". A zeroed struct is
 * empty. */
struct node_task {
    struct job job;
    char *qualified_name;   /* or NULL */
    char *address;          /* NULL: look up the node's name */
    struct jump_list jumps; /* empty if the node is reached directly */
    struct task_names names;
    struct diskless_keys diskless;
    struct proof_hook proof;      /* If this is empty, the host's key decides about secrets. */
    struct fileset *tree, *files; /* counted references; either may be NULL */
    struct download *download;    /* for xdcp -P; otherwise NULL */
    /* If set, this runs instead of the node program. The job then has one script, which only serves
     * as a label. */
    const struct shell_command *shell;
    const struct strlist *pending_hostkeys; /* host keys that the job may install, or NULL */
    struct local_program local;             /* Only the local transport reads this. */
    void *request; /* Any other transport finds its input here. The task does not own it. */
};

void node_task_free(struct node_task *task);
