#include "postscripts/runner/console.h"

#include <stdio.h>

#include "common/clock.h"
#include "common/wire/watchdog.h"
#include "postscripts/runner/master_probe.h"

enum { PROBE_SECONDS = 3 };

struct console {
    struct report *report;
    bool quiet;
    struct address confirmer; /* This is the master, if it answered before a risky change. */
};

static int take_event(void *context, const struct event *event)
{
    struct console *console = context;
    struct error err;

    if (report_take(console->report, event, &err) < 0) {
        report_abandon(console->report, OUTCOME_FAILED, FAIL_PROTOCOL, err.text);
        return -1;
    }
    if (console->quiet)
        return 0;
    if (event->kind == EVENT_END && event->cause)
        fprintf(stderr, "railyard-node: %s\n", event->cause);
    if (event->kind == EVENT_OUTPUT &&
        fwrite(event->bytes, 1, event->length, stdout) < event->length)
        return -1;
    return fflush(stdout) == 0 ? 0 : -1;
}

static int arm(void *context, const struct event *watchdog, struct error *err)
{
    struct console *console = context;

    (void)err;
    console->confirmer = master_answers(&watchdog->master, clock_now() + PROBE_SECONDS)
                             ? watchdog->master
                             : (struct address){ 0 };
    return 0;
}

static int confirm(void *context, struct error *err)
{
    const struct address *master = &((struct console *)context)->confirmer;

    if (!master->version)
        return WATCHDOG_NO_CONFIRMER;
    if (master_answers(master, clock_now() + WATCHDOG_SECONDS))
        return WATCHDOG_CONFIRMED;
    return error_set(err, ERR_TIMEOUT,
                     "the management node %s answered before the change, but not within %d s of it",
                     address_text(master).text, WATCHDOG_SECONDS);
}

void console_run(const struct runner_ops *ops, const struct job *job, const char *program,
                 bool quiet, struct report *report)
{
    struct console console = { .report = report, .quiet = quiet };
    const struct event_sink sink = {
        .send = take_event, .arm = arm, .confirm = confirm, .context = &console
    };

    report_init(report, job, NULL);
    runner_run(ops, job, program, &sink);
}
