#include "engine/fabric/diags_host.h"

#include "common/subprocess.h"
#include "common/text.h"
#include "engine/run/schedule.h"

enum { PROGRAM_SECONDS = 900, LONGEST_ANSWER = 64 << 20, NOT_FOUND_STATUS = 127 };

struct remote_call {
    const struct diags_host *host;
    const char *program;
    struct shell_command command;
    struct diags_answer *answer;
    struct error *err;
    bool is_too_long, has_failed;
};

int diags_host_open(struct diags_host *host, const struct settings *settings, const char *node,
                    struct error *err)
{
    *host = (struct diags_host){ settings };
    if (!node)
        return 0;
    if (targets_load(&host->targets, settings->state_dir, &(struct node_selector){ node }, err) < 0)
        return -1;
    if (host->targets.nodes.count != 1)
        return error_set(err, ERR_USAGE, "a sweep is made from one node, and %s has %zu", node,
                         host->targets.nodes.count);
    host->node = host->targets.nodes.items[0];
    return 0;
}

void diags_host_close(struct diags_host *host)
{
    targets_free(&host->targets);
}

static int lacks_program(const struct diags_host *host, const char *program, struct error *err)
{
    return error_set(err, ERR_NOT_FOUND, "%s has no %s; install the package infiniband-diags%s",
                     host->node ? host->node : "this host", program,
                     host->node ? " there" : ", or sweep from a node with --from NODE");
}

static int run_here(const struct diags_host *host, const char *const *argv,
                    struct diags_answer *answer, struct error *err)
{
    struct subprocess_options options = {
        .argv = argv,
        .errors = { SUBPROCESS_COLLECT },
        .output_limit = LONGEST_ANSWER,
        .seconds = PROGRAM_SECONDS,
    };
    struct subprocess child;

    while (argv[options.logged_arguments + 1])
        options.logged_arguments++;
    if (subprocess_start(&child, &options, err) < 0)
        return err->kind == ERR_NOT_FOUND ? lacks_program(host, argv[0], err) : -1;
    answer->status = subprocess_wait(&child, &answer->output, &answer->complaints, err);
    return answer->status < 0 ? -1 : 0;
}

static int prepare(void *context, size_t index, struct node_task *task, struct error *err)
{
    const struct remote_call *call = context;

    if (targets_init_task(&call->host->targets, index, task, err) < 0)
        return -1;
    job_add_script(&task->job, call->program, PART_SCRIPTS);
    task->shell = &call->command;
    return 0;
}

static void on_event(void *context, size_t index, const struct report *report,
                     const struct event *event)
{
    struct remote_call *call = context;
    struct buffer *stream = event->is_error ? &call->answer->complaints : &call->answer->output;

    (void)index, (void)report;
    if (event->kind != EVENT_OUTPUT)
        return;
    call->is_too_long = call->is_too_long || stream->length + event->length > LONGEST_ANSWER;
    if (!call->is_too_long)
        buffer_add(stream, event->bytes, event->length);
}

static void on_end(void *context, size_t index, const struct report *report)
{
    struct remote_call *call = context;
    const struct script_report *script = report_current(report);

    (void)index;
    call->has_failed = true;
    if (!report->ended || report->cut_short || !script || !script->finished)
        error_format(call->err, ERR_SYSTEM, "cannot run %s on %s: %s", call->program, report->node,
                     report->cause ? report->cause : "no answer");
    else if (call->is_too_long)
        error_format(call->err, ERR_LIMIT, "%s on %s printed more than %d MiB", call->program,
                     report->node, LONGEST_ANSWER >> 20);
    else if (script->code == NOT_FOUND_STATUS)
        lacks_program(call->host, call->program, call->err);
    else
        call->has_failed = false;
    call->answer->status = script ? script->code : -1;
}

/* The login shell may be csh, and its PATH may lack the sbin directories. timeout(1) ends the
 * program even if it never stops printing. */
static char *command_line(const char *const *argv)
{
    struct buffer line = { 0 };

    buffer_printf(&line, "sh -c 'PATH=$PATH:/usr/sbin:/sbin; exec timeout %d \"$@\"' sh",
                  PROGRAM_SECONDS);
    for (; *argv; argv++) {
        char *word = text_shell_word(*argv);

        buffer_printf(&line, " %s", word);
        free(word);
    }
    return buffer_take(&line);
}

static int run_on_node(const struct diags_host *host, const char *const *argv,
                       struct diags_answer *answer, struct error *err)
{
    static const struct schedule_handlers handlers = { .prepare = prepare,
                                                       .event = on_event,
                                                       .ended = on_end };
    char *text = command_line(argv);
    struct remote_call call = {
        host, argv[0], { text, .silence_limit = PROGRAM_SECONDS }, answer, err,
    };
    const struct schedule schedule = {
        .transport = &ssh_shell_transport,
        .count = 1,
        .policy = rollout_policy_unpaced(1),
        .handlers = &handlers,
        .context = &call,
    };
    const int result = schedule_run(host->settings, &schedule, err);

    free(text);
    return result < 0 || call.has_failed ? -1 : 0;
}

int diags_host_run(const struct diags_host *host, const char *const *argv,
                   struct diags_answer *answer, struct error *err)
{
    diags_answer_free(answer);
    return (host->node ? run_on_node : run_here)(host, argv, answer, err);
}

void diags_answer_free(struct diags_answer *answer)
{
    buffer_free(&answer->output);
    buffer_free(&answer->complaints);
}
