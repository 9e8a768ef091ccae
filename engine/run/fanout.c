#include "engine/run/fanout.h"

#include <signal.h>
#include <sys/resource.h>
#include <utlist.h>

#include "common/text.h"
#include "engine/run/bootstrap.h"
#include "engine/run/exchange.h"

enum { SPARE_DESCRIPTORS = 64 }; /* the databases, the resolver's threads, the agent */

static const int stop_signals[] = { SIGINT, SIGTERM, SIGHUP };

struct slot {
    struct fanout *fanout;
    size_t node;
    struct assignment assignment;
    struct ssh_target target;
    struct exchange *exchange;
    struct slot *prev, *next;
};

struct fanout {
    struct ev_loop *loop;
    struct programs programs;
    char *command, *repair_command;
    struct exchange_setup setup;
    ev_signal signals[ARRAY_LENGTH(stop_signals)];

    const struct fanout_handlers *handlers;
    void *context;
    struct slot *busy;
    size_t busy_count;
    bool interrupted;
};

static void free_slot(struct slot *slot)
{
    job_free(&slot->assignment.job);
    free(slot->assignment.qualified_name);
    free(slot->assignment.address);
    free(slot);
}

static void on_event(void *context, const struct report *report, const struct event *event)
{
    const struct slot *slot = context;

    slot->fanout->handlers->event(slot->fanout->context, slot->node, report, event);
}

static void on_end(void *context, const struct report *report)
{
    struct slot *slot = context;
    struct fanout *fanout = slot->fanout;

    fanout->handlers->ended(fanout->context, slot->node, report);
    DL_DELETE(fanout->busy, slot);
    fanout->busy_count--;
    free_slot(slot);
}

static void on_signal(struct ev_loop *loop, ev_signal *watcher, int events)
{
    struct fanout *fanout = watcher->data;

    (void)loop, (void)events;
    fanout->interrupted = true;
    for (const struct slot *slot = fanout->busy; slot; slot = slot->next)
        exchange_interrupt(slot->exchange);
}

static void end_unstarted(struct slot *slot, enum outcome outcome, const char *cause)
{
    struct report report;

    report_init(&report, &slot->assignment.job, false);
    report_abandon(&report, outcome, cause);
    slot->fanout->handlers->ended(slot->fanout->context, slot->node, &report);
    report_free(&report);
    free_slot(slot);
}

static void start_node(struct fanout *fanout, size_t node)
{
    struct slot *slot = xcalloc(1, sizeof(*slot));
    struct assignment *assignment = &slot->assignment;
    struct error err;

    slot->fanout = fanout;
    slot->node = node;
    if (fanout->handlers->assign(fanout->context, node, assignment, &err) < 0) {
        end_unstarted(slot, OUTCOME_FAILED, err.text);
    } else if (fanout->interrupted) {
        end_unstarted(slot, OUTCOME_SKIPPED, "the run was interrupted before its turn");
    } else {
        slot->target = (struct ssh_target){ assignment->job.node, assignment->qualified_name,
                                            assignment->address };
        slot->exchange = exchange_start(&fanout->setup, &slot->target, &assignment->job, slot);
        DL_APPEND(fanout->busy, slot);
        fanout->busy_count++;
    }
}

/* Raises the limit on open files as far as needed and allowed, and lowers the width to fit. */
static size_t affordable(size_t at_once)
{
    struct rlimit limit, raised;

    if (getrlimit(RLIMIT_NOFILE, &limit) < 0 || limit.rlim_cur >= at_once + SPARE_DESCRIPTORS)
        return at_once;
    raised = (struct rlimit){ at_once + SPARE_DESCRIPTORS, limit.rlim_max };
    if (raised.rlim_cur > raised.rlim_max)
        raised.rlim_cur = raised.rlim_max;
    if (setrlimit(RLIMIT_NOFILE, &raised) == 0)
        limit = raised;
    return limit.rlim_cur > SPARE_DESCRIPTORS ? limit.rlim_cur - SPARE_DESCRIPTORS : 1;
}

/* A signal that the caller ignores, as under nohup, stays ignored. */
static void watch_signals(struct fanout *fanout)
{
    for (size_t i = 0; i < ARRAY_LENGTH(stop_signals); i++) {
        struct sigaction old;

        ev_signal_init(&fanout->signals[i], on_signal, stop_signals[i]);
        fanout->signals[i].data = fanout;
        if (sigaction(stop_signals[i], NULL, &old) < 0 || old.sa_handler != SIG_IGN)
            ev_signal_start(fanout->loop, &fanout->signals[i]);
    }
}

void fanout_run(struct fanout *fanout, size_t nodes, size_t at_once,
                const struct fanout_handlers *handlers, void *context)
{
    size_t next = 0;

    fanout->handlers = handlers;
    fanout->context = context;
    at_once = affordable(at_once < nodes ? at_once : nodes);
    watch_signals(fanout);
    while (next < nodes || fanout->busy_count) {
        if (next < nodes && fanout->busy_count < at_once)
            start_node(fanout, next++);
        else
            ev_run(fanout->loop, EVRUN_ONCE);
    }
    for (size_t i = 0; i < ARRAY_LENGTH(stop_signals); i++)
        ev_signal_stop(fanout->loop, &fanout->signals[i]);
}

struct fanout *fanout_create(const struct settings *settings, bool keeps_output, struct error *err)
{
    struct fanout *fanout = xcalloc(1, sizeof(*fanout));
    bool use_sudo = !text_equal(settings->ssh.user, "root");

    fanout->loop = ev_loop_new(EVFLAG_NOENV);
    if (!fanout->loop) {
        error_errno(err, "cannot make an event loop");
        goto fail;
    }
    if (programs_load(&fanout->programs, err) < 0)
        goto fail;
    fanout->command = bootstrap_command(&fanout->programs, true, use_sudo);
    fanout->repair_command = bootstrap_command(&fanout->programs, false, use_sudo);
    fanout->setup = (struct exchange_setup){
        .client = ssh_client_create(fanout->loop, settings, err),
        .programs = &fanout->programs,
        .command = fanout->command,
        .repair_command = fanout->repair_command,
        .keeps_output = keeps_output,
        .event = on_event,
        .ended = on_end,
    };
    if (fanout->setup.client)
        return fanout;
fail:
    fanout_free(fanout);
    return NULL;
}

void fanout_free(struct fanout *fanout)
{
    if (!fanout)
        return;
    ssh_client_free(fanout->setup.client);
    programs_free(&fanout->programs);
    free(fanout->command);
    free(fanout->repair_command);
    if (fanout->loop)
        ev_loop_destroy(fanout->loop);
    free(fanout);
}
