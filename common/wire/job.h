/* job.h - a job is what the management node asks one node to do: a list of scripts, with their
 * variables and the digests of the files that they need. It is sent as one control frame. */
#pragma once

#include "common/content/digest.h"
#include "common/json.h"
#include "common/pairs.h"
#include "common/strlist.h"
#include "common/wire/builtins.h"
#include "common/wire/frame.h"
#include "common/wire/rollback.h"

#define JOB_TREE "/xcatpost" /* the node's copy of the postscripts directory */

/* Only the node sets these variables, for a SCRIPT_CHECKED. A decoded job never has them. */
#define JOB_DRY_RUN_VARIABLE "RAILYARD_DRY_RUN"
#define JOB_CHANGES_VARIABLE "RAILYARD_CHANGES"

enum {
    JOB_DEFAULT_TIME_LIMIT = 3600, /* seconds for one script */
    JOB_LOCK_WAIT = 300,           /* seconds that a job waits for another on its node */
    JOB_GRACE = 10,                /* seconds for a script to exit after its time limit */
};

enum job_mode {
    JOB_APPLY,
    JOB_DRY_RUN, /* print the steps without taking them */
    JOB_CHECK,   /* like a dry run, but any step or unmet setting is a failure */
};

/* Nodes store these numbers, so a new kind goes last. */
enum script_kind {
    SCRIPT_BUILTIN,
    SCRIPT_SITE,     /* a file in the postscripts directory */
    SCRIPT_KIT,      /* a site script built with the C kit, which supports dry runs */
    SCRIPT_PULL,     /* sends files to the management node */
    SCRIPT_CHECKED,  /* a site script with "# railyard: check", which supports dry runs */
    SCRIPT_ROLLBACK, /* puts back the files of an earlier run; see rollback.h */
};

struct job_script {
    struct strlist words; /* the name, then the arguments */
    enum script_kind kind;
    enum job_part part;
    struct digest content; /* a kit program, or the manifest for syncfiles; else unset */
};

/* The first script of a boot job. It reports what happened on the node before the job, and prints
 * its arguments. It is internal, and cannot be named in a list of postscripts. */
#define BOOT_STATE_SCRIPT "bootstate"

enum job_trigger {
    TRIGGER_ONE_OFF,
    TRIGGER_WHOLE_LISTS, /* updatenode with the node's postscripts and postbootscripts */
    TRIGGER_BOOT,
    TRIGGER_REPLAY, /* reapplies the last verified network at boot */
};

/* The part of a job that concerns booting. A zeroed struct describes a one-off job. */
struct job_boot {
    enum job_trigger trigger;
    size_t postboot_index; /* the index of the first script that later boots run */
    char *id;              /* the id of the boot that sent the notification, or NULL */
    bool diskless;
    bool resumed; /* loaded from the node's disk, not sent by the management node */

    /* The server supplies these two, because a diskless node forgets everything when it reboots. */
    struct strlist reboot_scripts; /* scripts that rebooted the node and must not run again */
    char *failure;                 /* a failure from before that reboot, or NULL */
};

/* What a host that has not proven which node it is does not get. A zeroed struct describes a job
 * for a proven host. */
struct job_withheld {
    char *cause; /* why the host is not proven, and what to do about it */
    enum failure failure;
    struct strlist builtins; /* These must fail, since their secrets are missing. */
};

/* A job owns all its members. A zeroed struct is an empty job. */
struct job {
    char *node;
    enum job_mode mode;
    unsigned time_limit;
    bool stops_on_error;    /* No script starts after one has failed. */
    bool shows_diffs;       /* The node sends an EVENT_DIFF for each file that changes. */
    struct run_key run;     /* If this is set, the node keeps the old files under it. */
    struct pairs variables; /* xCAT's environment variables */
    struct pairs files;     /* small files for the built-ins, in Base64 */
    struct pairs conflicts; /* NICs to leave alone, each with the reason */
    struct digest tree;     /* the manifest of JOB_TREE; unset if no script needs it */
    struct {
        struct job_script *items;
        size_t count;
    } scripts;
    struct job_boot boot;
    struct job_withheld withheld;
};

/* Appends a built-in without arguments, and returns it. The pointer is valid until the next script
 * is added. */
struct job_script *job_add_script(struct job *job, const char *name, enum job_part part);

/* Returns the built-in that runs for the script, or NULL. */
const struct builtin *job_script_builtin(const struct job_script *script);

/* Returns the set of inputs (enum builtin_input) that the job's built-ins need. */
unsigned job_needed_inputs(const struct job *job);

/* Appends a file named PREFIX + NAME to a job's files. */
void job_files_add(struct pairs *files, const char *prefix, const char *name, const char *content);

/* Takes every secret out of the job, and marks the built-ins that must fail for lack of them. */
void job_withhold_secrets(struct job *job, enum failure failure, const char *cause);

/* Makes a deep copy, which the caller releases with job_free(). */
void job_copy(struct job *copy, const struct job *job);

void job_encode(const struct job *job, struct buffer *stream);

/* Decodes and validates a job. Call job_free() afterwards, even after a failure. */
int job_decode(const struct frame *frame, struct job *job, struct error *err);
void job_free(struct job *job);
