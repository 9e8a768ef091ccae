/* context.h - the state of one running script: its inputs, and the results that it collects.
 *
 * Results are kept per resource. A resource is the thing that a step acts on, such as a NIC or a
 * file, and each one succeeds, fails and is undone by itself. JSON and the C kit call it a
 * subject. */
#pragma once

#include "common/wire/builtin_arguments.h"
#include "common/wire/event.h"
#include "common/wire/job.h"
#include "postscripts/runner/plan.h"
#include "postscripts/runner/watchdog.h"

enum message_severity {
    MESSAGE_NOTE,
    MESSAGE_WARNING,
    /* A setting could not be applied, for example because the hardware refuses it. This is a
     * warning, but it makes --check fail. */
    MESSAGE_UNMET,
    MESSAGE_FAILURE,
    MESSAGE_COUNT,
};

struct resource {
    char *name;
    bool changed;
    bool undone;
    bool visiting;
    struct strlist messages[MESSAGE_COUNT];
    struct strlist needs; /* If one of these resources fails, this one's steps are not taken. */
    char *summary;        /* This describes the resource's state in words. */
    json_t *facts;        /* This describes the resource's state for --json. */
};

struct script_ctx {
    const struct job *job;
    const struct job_script *script;
    const struct strlist *words;   /* These are the script's name and then its arguments. */
    double deadline;               /* The time limit expires at this value of clock_now(). */
    const struct builtin *builtin; /* This is NULL unless the script is a built-in. */
    struct builtin_arguments
        arguments; /* A built-in's words are read into this before it starts. */
    bool may_disrupt;
    struct watchdog watchdog;

    struct {
        struct resource **items;
        size_t count;
    } resources;
    struct {
        struct watched_file {
            char *resource, *path;
            bool risky;
        } * items;
        size_t count;
    } watched_files; /* See relabel.h. */
    json_t *steps;
    enum failure failure; /* This is the first failure code that any resource reported. */
};

void ctx_init(struct script_ctx *ctx, const struct job *job, const struct job_script *script);
void ctx_free(struct script_ctx *ctx);
void ctx_forget_watched_files(struct script_ctx *ctx);

bool ctx_is_dry(const struct script_ctx *ctx);

/* Returns true if the script runs as part of a boot, and false if an administrator started it. */
bool ctx_is_at_boot(const struct script_ctx *ctx);

const char *ctx_variable(const struct script_ctx *ctx, const char *name);

/* Fails if the script was given any arguments. This is for a program of the C kit that takes
 * none. */
int ctx_refuse_arguments(const struct script_ctx *ctx, struct error *err);
/* Returns true if the word is --dry-run or --check, and updates *mode. --check takes precedence. */
bool ctx_read_mode_option(const char *word, enum job_mode *mode);
/* Returns the time that many seconds from now, or the script's own deadline if that is sooner. */
double ctx_deadline_in(const struct script_ctx *ctx, double seconds);

/* Returns the resource of that name, adding it if necessary. The context owns the result. */
struct resource *ctx_resource(struct script_ctx *ctx, const char *name)
    __attribute__((returns_nonnull));

/* Records a message about a resource, to be printed by ctx_finish(). MESSAGE_FAILURE marks the
 * resource as failed. A repeated message is recorded once. */
void ctx_report(struct script_ctx *ctx, const char *resource, enum message_severity severity,
                const char *format, ...) PRINTF_LIKE(4, 5);
/* Like ctx_report(), but also records "failure" as the failure code if the message is a failure. */
void ctx_report_named(struct script_ctx *ctx, const char *resource, enum message_severity severity,
                      enum failure failure, const char *format, ...) PRINTF_LIKE(5, 6);
/* Sets the summary that describes the state of the named resource. */
void ctx_describe(struct script_ctx *ctx, const char *name, const char *format, ...)
    PRINTF_LIKE(3, 4);
bool ctx_has_failed(const struct script_ctx *ctx, const char *resource);
void ctx_list_failed(const struct script_ctx *ctx, struct strlist *names);
bool ctx_would_change(const struct script_ctx *ctx, const char *resource);

/* Sends an event to the runner. */
int ctx_send_event(const struct script_ctx *ctx, const struct event *event, struct error *err);

/* Prints a line immediately, for example to say why the script is waiting. */
void ctx_log(const struct script_ctx *ctx, const char *format, ...) PRINTF_LIKE(2, 3);

/* Prints the step and records it for --json. "how" is the prefix: "", "would " or "undo: ". */
void ctx_log_step(struct script_ctx *ctx, const struct step *step, const char *how);

/* Prints each resource's result and fills a FINISH event. "err" is the error that ended the script,
 * or NULL. */
void ctx_finish(struct script_ctx *ctx, const struct error *err, struct event *finish);
