/* boot_hooks.h - all that the runner does for the sake of boots: the journal, the boot job, the
 * record of the network, and the targets' marks. Call these with the node's lock held. */
#pragma once

#include "postscripts/boot/journal.h"
#include "postscripts/runner/runner.h"

struct boot_hooks {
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

/* Once the scripts are in place. Call boot_hooks_end after a failure too. */
int boot_hooks_begin(struct boot_hooks *hooks, const struct job *job, const char *program,
                     const struct event_sink *sink, struct error *err);

/* Fills course->output and a FINISH event for a script that is not to run now, and says so. */
bool boot_hooks_try_skip(struct boot_hooks *hooks, size_t script, struct event *finish);

int boot_hooks_before_script(struct boot_hooks *hooks, size_t index, struct error *err);
void boot_hooks_on_output(struct boot_hooks *hooks, const struct event *output);

/* It may change *finish. After a failure no other script starts. */
int boot_hooks_after_script(struct boot_hooks *hooks, size_t index, struct event *finish,
                            struct error *err);

/* "whole": every script has had its turn. */
int boot_hooks_end(struct boot_hooks *hooks, bool whole, struct error *err);
