#include "postscripts/main/standalone.h"

#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/text.h"
#include "common/wire/report.h"
#include "common/wire/watchdog.h"
#include "postscripts/main/master_probe.h"
#include "postscripts/runner/runner.h"

enum { PROBE_SECONDS = 3 };

struct console {
    struct report report;
    bool json;
    struct address confirmer; /* the master, if it answered before a risky change */
};

static int take_event(void *context, const struct event *event)
{
    struct console *console = context;
    struct error err;

    if (report_take(&console->report, event, &err) < 0) {
        report_abandon(&console->report, OUTCOME_FAILED, FAIL_PROTOCOL, err.text);
        return -1;
    }
    if (console->json)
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

static void read_environment(struct job *job)
{
    struct utsname machine;
    const char *node;

    for (char **entry = environ; *entry; entry++) {
        size_t length = strcspn(*entry, "=");

        if ((*entry)[length])
            *APPEND(&job->variables) =
                (struct pair){ xstrndup(*entry, length), xstrdup(*entry + length + 1) };
    }
    node = pairs_get(&job->variables, "NODE");
    job->node = xstrdup(text_is_set(node) ? node : uname(&machine) == 0 ? machine.nodename : "");
}

static void print_usage(const struct postscript *postscript)
{
    printf("usage: railyard-node %s [--dry-run | --check] [--json] %s", postscript->name,
           postscript->usage);
    fputs("  --dry-run         print the steps, and take none\n"
          "  --check           the same, and fail if there are any\n"
          "  --json            print the result as one JSON object\n",
          stdout);
}

/* Takes the runner's options and leaves the rest to the built-in. Returns false for --help. */
static bool read_arguments(char **arguments, struct job *job, struct strlist *words, bool *json)
{
    for (; *arguments; arguments++) {
        if (text_equal(*arguments, "-h") || text_equal(*arguments, "--help"))
            return false;
        if (text_equal(*arguments, "--json"))
            *json = true;
        else if (!ctx_read_mode_option(*arguments, &job->mode))
            strlist_add(words, *arguments);
    }
    return true;
}

void standalone_run(const struct job *job, const char *program, struct report *report)
{
    struct console console = { 0 };

    report_init(&console.report, job, NULL);
    runner_run(job, program, &(struct event_sink){ take_event, arm, confirm, &console });
    *report = console.report;
}

static int run_job(const struct job *job, struct console *console)
{
    struct buffer line = { 0 };
    int status;

    report_init(&console->report, job, NULL);
    runner_run(job, NULL, &(struct event_sink){ take_event, arm, confirm, console });
    if (console->json) {
        json_t *object = report_to_json(&console->report);

        json_append_to(&line, object);
        puts(buffer_text(&line));
        json_decref(object);
    }
    status = console->report.outcome == OUTCOME_FAILED;
    buffer_free(&line);
    report_free(&console->report);
    return status;
}

int standalone_main(const struct postscript *postscript, char **arguments)
{
    struct job job = { .time_limit = JOB_DEFAULT_TIME_LIMIT };
    struct strlist *words = &job_add_script(&job, postscript->name, PART_SCRIPTS)->words;
    struct console console = { 0 };
    int status = 0;

    read_environment(&job);
    if (read_arguments(arguments, &job, words, &console.json))
        status = run_job(&job, &console);
    else
        print_usage(postscript);
    job_free(&job);
    return status;
}
