/* course.h - all that the runner does for the sake of boots: the journal, the boot job, the record
 * of the network, and the targets' marks. Call these with the node's lock held. */
#pragma once

#include "postscripts/boot/journal.h"
#include "postscripts/runner/runner.h"

struct course {
    const struct job *job;
    const char *program;
    const struct event_sink *sink;
    struct journal journal; /* its record is NULL if this job needs none */
    bool keeps_boot_job;
    size_t first_due;     /* the scripts before it are those of a first boot, which is over */
    bool may_reboot;      /* the script at work */
    char *ledger;         /* before it, if it is a network built-in */
    struct buffer output; /* its last part */
    char *failure, *nic_failure;
};

/* Once the scripts are in place. Call course_end after a failure too. */
int course_begin(struct course *course, const struct job *job, const char *program,
                 const struct event_sink *sink, struct error *err);

/* Fills course->output and a FINISH event for a script that is not to run now, and says so. */
bool course_answers_for(struct course *course, size_t script, struct event *finish);

int course_script_starts(struct course *course, size_t index, struct error *err);
void course_hears(struct course *course, const struct event *output);

/* It may change *finish. After a failure no other script starts. */
int course_script_ended(struct course *course, size_t index, struct event *finish,
                        struct error *err);

/* "whole": every script has had its turn. */
int course_end(struct course *course, bool whole, struct error *err);
