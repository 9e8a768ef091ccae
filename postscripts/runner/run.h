/* run.h - one run of one built-in: what it was given, and what it found for each subject. */
#pragma once

#include "common/wire/event.h"
#include "common/wire/job.h"
#include "postscripts/runner/guard.h"
#include "postscripts/runner/plan.h"

enum finding {
    FINDING_NOTE,
    FINDING_WARNING,
    FINDING_UNMET, /* a setting that the hardware refuses: a warning, but --check fails on it */
    FINDING_FAILURE,
    FINDING_COUNT,
};

struct subject {
    char *name;
    bool changed;
    bool undone;
    bool visiting;
    struct strlist findings[FINDING_COUNT];
    struct strlist needs; /* subjects whose failure stops this one's steps */
    char *summary;        /* its state, in words */
    json_t *facts;        /* its state, for --json */
};

struct run {
    const struct job *job;
    const struct job_script *script;
    const struct strlist *words; /* the name, then the arguments */
    double deadline;             /* on clock_now() */
    bool may_disrupt;
    struct guard guard;

    struct {
        struct subject **items;
        size_t count;
    } subjects;
    json_t *steps;
    enum failure failure; /* the first of the subjects' failures that has a name */
};

void run_init(struct run *run, const struct job *job, const struct job_script *script);
void run_free(struct run *run);

bool run_is_dry(const struct run *run);

/* Whether a booting node runs this, not an administrator. */
bool run_is_at_boot(const struct run *run);

const char *run_variable(const struct run *run, const char *name);

/* For a built-in that takes none. */
int run_refuse_arguments(const struct run *run, struct error *err);
/* Whether the word is --dry-run or --check. Each can only make the mode more careful. */
bool run_read_mode_option(const char *word, enum job_mode *mode);
/* The deadline for a wait of that length, or the run's own if that is sooner. */
double run_deadline_in(const struct run *run, double seconds);

/* Finds the subject, or adds it. */
struct subject *run_subject(struct run *run, const char *name) __attribute__((returns_nonnull));

/* The same finding twice counts once. */
void run_find(struct run *run, const char *subject, enum finding finding, const char *format, ...)
    PRINTF_LIKE(4, 5);
/* As run_find(). If the finding is a failure, "failure" names it. */
void run_find_named(struct run *run, const char *subject, enum finding finding,
                    enum failure failure, const char *format, ...) PRINTF_LIKE(5, 6);
/* Gives the state, in words, of the subject of that name. */
void run_describe(struct run *run, const char *name, const char *format, ...) PRINTF_LIKE(3, 4);
bool run_has_failed(const struct run *run, const char *subject);
void run_list_failed(const struct run *run, struct strlist *names);
bool run_would_change(const struct run *run, const char *subject);

/* Sends an event to the runner. */
int run_tell(const struct run *run, const struct event *event, struct error *err);

/* Prints a line now, such as why the run is waiting. */
void run_say(const struct run *run, const char *format, ...) PRINTF_LIKE(2, 3);

/* Prints the step and records it. "how" goes in front: "", "would " or "undo: ". */
void run_announce(struct run *run, const struct step *step, const char *how);

/* Prints each subject's result and fills a FINISH event. "err" is NULL or what ended the run. */
void run_conclude(struct run *run, const struct error *err, struct event *finish);
