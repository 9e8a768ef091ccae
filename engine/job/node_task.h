/* node_task.h - one node's share of a run. */
#pragma once

#include "common/wire/job.h"
#include "engine/filesync/download.h"
#include "engine/filesync/fileset.h"
#include "engine/ssh/jump_list.h"

/* A command for the login shell, in place of the node program. */
struct shell_command {
    const char *text;            /* shell syntax, as the user wrote it */
    const struct buffer *script; /* NULL, or a file to upload; "text" is then its arguments */
    const char *preamble;        /* NULL, or shell syntax to run first */
    bool uses_sudo, keeps_locale;
    unsigned silence_limit; /* seconds without output that end it; 0 for none */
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

/* All zero is empty. */
struct node_task {
    struct job job;
    char *qualified_name;              /* or NULL */
    char *address;                     /* NULL: look up the node's name */
    struct jump_list jumps;            /* none: it is reached directly */
    char *image;                       /* NULL, or as in an ssh_target */
    bool needs_own_key;                /* as in an ssh_target */
    struct fileset *tree, *files;      /* held; either may be NULL */
    struct download *download;         /* for a pull, else NULL */
    const struct shell_command *shell; /* if set, the job has one script, which only names it */
    const struct strlist *pending_hostkeys; /* NULL, or host keys that the job may install */
    struct local_program local;             /* Only the local transport reads this. */
    void *request; /* Any other transport finds its input here. The task does not own it. */
};

void node_task_free(struct node_task *task);
