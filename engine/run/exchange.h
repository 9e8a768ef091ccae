/* exchange.h - one job on one node: start the node program, send the job, follow its events. */
#pragma once

#include "common/wire/report.h"
#include "engine/run/programs.h"
#include "engine/ssh/ssh.h"

struct exchange;

/* The same for every node of a run. */
struct exchange_setup {
    struct ssh_client *client;
    const struct programs *programs;
    const char *command;        /* see bootstrap.h */
    const char *repair_command; /* the one that does not use the cache */
    bool keeps_output;

    /* After the report has taken the event. */
    void (*event)(void *context, const struct report *report, const struct event *event);

    /* The last call; the exchange goes with it. */
    void (*ended)(void *context, const struct report *report);
};

/* The setup and the target must outlive the exchange; the job need not. */
struct exchange *exchange_start(const struct exchange_setup *setup, const struct ssh_target *target,
                                const struct job *job, void *context) NEVER_NULL;

/* Ends it soon, as failed. */
void exchange_interrupt(struct exchange *exchange);
