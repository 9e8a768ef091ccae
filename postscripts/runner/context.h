/* context.h - one run of one built-in: what it was given, and what it found for each subject. */
#pragma once

#include "common/wire/builtin_arguments.h"
#include "common/wire/event.h"
#include "common/wire/job.h"
#include "postscripts/runner/plan.h"
#include "postscripts/runner/watchdog.h"

enum message_severity {
    MESSAGE_NOTE,
    MESSAGE_WARNING,
    MESSAGE_UNMET, /* a setting that the hardware refuses: a warning, but --check fails on it */
    MESSAGE_FAILURE,
    MESSAGE_COUNT,
};

struct resource {
    char *name;
    bool changed;
    bool undone;
    bool visiting;
    struct strlist messages[MESSAGE_COUNT];
    struct strlist needs; /* subjects whose failure stops this one's steps */
    char *summary;        /* its state, in words */
    json_t *facts;        /* its state, for --json */
};

struct script_ctx {
    const struct job *job;
    const struct job_script *script;
    const struct strlist *words;   /* the name, then the arguments */
    double deadline;               /* on clock_now() */
    const struct builtin *builtin; /* This is NULL unless the script is a built-in. */
    struct builtin_arguments
        arguments; /* A built-in's words are read into this before it starts. */
    bool may_disrupt;
    struct watchdog watchdog;

    struct {
        struct resource **items;
        size_t count;
    } resources;
    json_t *steps;
    enum failure failure; /* the first of the subjects' failures that has a name */
};

void ctx_init(struct script_ctx *ctx, const struct job *job, const struct job_script *script);
void ctx_free(struct script_ctx *ctx);

bool ctx_is_dry(const struct script_ctx *ctx);

/* Whether a booting node runs this, not an administrator. */
bool ctx_is_at_boot(const struct script_ctx *ctx);

const char *ctx_variable(const struct script_ctx *ctx, const char *name);

/* Fails if there are any. It is for a program of the C kit that takes none. */
int ctx_refuse_arguments(const struct script_ctx *ctx, struct error *err);
/* Whether the word is --dry-run or --check. Each can only make the mode more careful. */
bool ctx_read_mode_option(const char *word, enum job_mode *mode);
/* The deadline for a wait of that length, or the run's own if that is sooner. */
double ctx_deadline_in(const struct script_ctx *ctx, double seconds);

/* Finds the subject, or adds it. */
struct resource *ctx_resource(struct script_ctx *ctx, const char *name)
    __attribute__((returns_nonnull));

/* The same finding twice counts once. */
void ctx_report(struct script_ctx *ctx, const char *resource, enum message_severity severity,
                const char *format, ...) PRINTF_LIKE(4, 5);
/* As ctx_report(). If the finding is a failure, "failure" names it. */
void run_find_named(struct script_ctx *ctx, const char *resource, enum message_severity severity,
                    enum failure failure, const char *format, ...) PRINTF_LIKE(5, 6);
/* Gives the state, in words, of the subject of that name. */
void ctx_describe(struct script_ctx *ctx, const char *name, const char *format, ...)
    PRINTF_LIKE(3, 4);
bool ctx_has_failed(const struct script_ctx *ctx, const char *resource);
void ctx_list_failed(const struct script_ctx *ctx, struct strlist *names);
bool ctx_would_change(const struct script_ctx *ctx, const char *resource);

/* Sends an event to the runner. */
int ctx_send_event(const struct script_ctx *ctx, const struct event *event, struct error *err);

/* Prints a line now, such as why the run is waiting. */
void ctx_log(const struct script_ctx *ctx, const char *format, ...) PRINTF_LIKE(2, 3);

/* Prints the step and records it. "how" goes in front: "", "would " or "undo: ". */
void ctx_log_step(struct script_ctx *ctx, const struct step *step, const char *how);

/* Prints each subject's result and fills a FINISH event. "err" is NULL or what ended the run. */
void ctx_finish(struct script_ctx *ctx, const struct error *err, struct event *finish);
