#include "postscripts/main/standalone.h"

#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "common/option_reader.h"
#include "common/text.h"
#include "postscripts/runner/console.h"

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

static void print_usage(const struct builtin *builtin)
{
    printf("usage: railyard-node %s [--dry-run | --check] [--json] %s\n%s", builtin->name,
           builtin->synopsis ? builtin->synopsis : "",
           builtin->operands.help ? builtin->operands.help : "");
    for (const struct builtin_option *option = builtin->options; option->form; option++)
        printf("  %-16s  %s\n", option->form, option->help);
    fputs("  --dry-run         print the steps without changing anything\n"
          "  --check           like --dry-run, but fail if any step is needed\n"
          "  --json            print the result as one JSON object\n",
          stdout);
}

/* Handles the runner's options, and appends the rest to *words for the built-in. Returns false for
 * --help. */
static bool read_arguments(int argc, char **argv, struct job *job, struct strlist *words,
                           bool *json)
{
    static const struct option options[] = {
        { "dry-run", no_argument, NULL, 'n' }, { "check", no_argument, NULL, 'c' },
        { "json", no_argument, NULL, 'j' },    { "help", no_argument, NULL, 'h' },
        { "h", no_argument, NULL, 'h' },       { 0 },
    };
    struct option_reader reader = { .words = argv, .count = argc, .options = options };

    for (int option; (option = option_next(&reader)) != OPTION_END;) {
        if (option == 'h')
            return false;
        if (option == 'j')
            *json = true;
        else if (option == OPTION_OTHER)
            strlist_add(words, reader.word);
        else if (job->mode != JOB_CHECK)
            job->mode = option == 'c' ? JOB_CHECK : JOB_DRY_RUN;
    }
    return true;
}

static int run_job(const struct runner_ops *ops, const struct job *job, bool json)
{
    struct buffer line = { 0 };
    struct report report;
    int status;

    console_run(ops, job, NULL, json, &report);
    if (json) {
        json_t *object = report_to_json(&report);

        json_append_to(&line, object);
        puts(buffer_text(&line));
        json_decref(object);
    }
    status = report.outcome == OUTCOME_FAILED;
    buffer_free(&line);
    report_free(&report);
    return status;
}

int standalone_main(const struct runner_ops *ops, const struct builtin *builtin, int argc,
                    char **argv)
{
    struct job job = { .time_limit = JOB_DEFAULT_TIME_LIMIT };
    struct strlist *words = &job_add_script(&job, builtin->name, PART_SCRIPTS)->words;
    bool json = false;
    int status = 0;

    read_environment(&job);
    if (read_arguments(argc, argv, &job, words, &json))
        status = run_job(ops, &job, json);
    else
        print_usage(builtin);
    job_free(&job);
    return status;
}
