#include "tools/remote/printer.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "common/text.h"
#include "tools/output/json.h"
#include "tools/output/terminal.h"
#include "tools/remote/diffs.h"
#include "tools/remote/fold.h"
#include "tools/remote/quiet.h"

enum { LONGEST_LINE = 1 << 20, MOST_WARNINGS = 10 };

/* This exists only while its node is running. */
struct node_output {
    struct buffer partial[2]; /* These are the unfinished lines of stdout and stderr. */
    struct spool held;
    struct spool undecided; /* With --quiet, this is the running script's standard output. */
    bool has_news;          /* --quiet has let some output through. */
    struct buffer captured;
    bool exceeds_capture;
};

struct printer {
    struct print_style style;
    bool is_terminal[2];
    struct node_output **node_outputs;
    struct buffer lines; /* These lines are about to be printed. */
    struct progress progress;
    struct fold fold;
    struct node_bucket *failures; /* With --fold, failures are grouped by message. */
    struct node_bucket *warnings; /* These are the warnings of nodes whose output is not printed. */
    struct strlist unchecked;
    struct diffs *diffs; /* This is NULL without --diff. */
    bool has_lost_output;
};

static void print_held(struct printer *printer, struct node_output *node_output, uint64_t length)
{
    struct buffer text = { 0 };

    spool_read(&node_output->held, 0, length, &text);
    progress_erase(&printer->progress);
    fwrite(buffer_text(&text), 1, text.length, stdout);
    printer->has_lost_output = printer->has_lost_output || text.length < length;
    buffer_free(&text);
    spool_free(&node_output->held);
}

static void send_lines(struct printer *printer, struct node_output *node_output, bool is_error)
{
    struct buffer *lines = &printer->lines;
    uint64_t before = node_output->held.length;
    bool holds = printer->style.fold ||
                 (printer->style.holds && !is_error && before + lines->length <= SPOOL_HALF);

    if (holds)
        spool_add(&node_output->held, buffer_text(lines), lines->length);
    if (lines->length && !printer->style.fold && (!holds || node_output->held.broken)) {
        if (!is_error)
            print_held(printer, node_output, before);
        progress_erase(&printer->progress);
        fwrite(lines->data, 1, lines->length, is_error ? stderr : stdout);
        /* The reader has gone, as when tail -f is piped into head, and the command would
         * otherwise never end. */
        if (printer->style.ends_unread && ferror(stdout) && raise(SIGTERM) == 0)
            printer->style.ends_unread = false;
    }
    buffer_truncate(lines, 0);
}

static void add_line(struct printer *printer, const char *node, bool is_error, const char *bytes,
                     size_t length)
{
    struct buffer *lines = &printer->lines;

    if (!printer->style.fold) {
        buffer_add_text(lines, node);
        if (printer->style.interface)
            buffer_printf(lines, "-%s", printer->style.interface);
        buffer_add(lines, ": ", 2);
    }
    if (printer->is_terminal[is_error && !printer->style.fold])
        terminal_add_sanitized(lines, bytes, length - (length && bytes[length - 1] == '\r'));
    else
        buffer_add(lines, bytes, length);
    buffer_add_char(lines, '\n');
}

static void end_partial(struct printer *printer, struct node_output *node_output, const char *node,
                        bool is_error)
{
    struct buffer *partial = &node_output->partial[is_error];

    if (partial->length)
        add_line(printer, node, is_error, partial->data, partial->length);
    buffer_free(partial);
}

/* Splits output into lines. Where a long line is split must not depend on how its bytes arrive,
 * or identical outputs would not fold. A line of the maximum length therefore waits for the next
 * byte, which may be its newline. */
static void take_output(struct printer *printer, struct node_output *node_output, const char *node,
                        const struct event *event)
{
    struct buffer *partial = &node_output->partial[event->is_error];
    const char *next = event->bytes, *end = next + event->length;

    while (next < end) {
        const char *newline = memchr(next, '\n', (size_t)(end - next));
        size_t rest = (size_t)((newline ? newline : end) - next);
        size_t room = LONGEST_LINE - partial->length, length = rest < room ? rest : room;
        bool is_whole = newline && length == rest;

        if (is_whole && !partial->length)
            add_line(printer, node, event->is_error, next, length);
        else
            buffer_add(partial, next, length);
        if (is_whole || length < rest)
            end_partial(printer, node_output, node, event->is_error);
        next += length + is_whole;
    }
    send_lines(printer, node_output, event->is_error);
}

static void end_partials(struct printer *printer, struct node_output *node_output, const char *node)
{
    for (int is_error = 0; is_error <= 1; is_error++) {
        end_partial(printer, node_output, node, is_error);
        send_lines(printer, node_output, is_error);
    }
}

/* Prints "text" as a line of the node's output and frees it. Accepts NULL. */
static void say(struct printer *printer, struct node_output *node_output, const char *node,
                char *text)
{
    if (text)
        add_line(printer, node, false, text, strlen(text));
    send_lines(printer, node_output, false);
    free(text);
}

static char *script_line(const struct report *report, const struct event *event)
{
    const struct script_report *script = report_current(report);

    if (event->kind == EVENT_END || script->part == PART_FILES)
        return NULL;
    if (event->kind == EVENT_START)
        return xasprintf("postscript start..: %s", script->name);
    return xasprintf("postscript end....: %s exited with code %d", script->name, event->code);
}

/* Returns the line that closes a part of the job (files, packages or scripts) if this event
 * completes one, or NULL. The last part is complete only at EVENT_END. The caller frees the
 * line. */
static char *part_line(const struct report *report, const struct event *event)
{
    const struct script_report *script = report_current(report);
    bool is_last = report->started == report->scripts.count;

    if (!script || (is_last ? event->kind != EVENT_END || event->cause
                            : event->kind != EVENT_FINISH || script[1].part == script->part))
        return NULL;
    if (script->part == PART_FILES)
        return xstrdup(script->outcome == OUTCOME_FAILED ? "File synchronization has failed."
                                                         : "File synchronization has completed.");
    return xasprintf("Running of %s has completed.",
                     script->part == PART_SOFTWARE ? "Software Maintenance" : "postscripts");
}

/* Returns NULL unless --stop-on-error has ended the job early. The caller frees the line. */
static char *unstarted_line(const struct report *report, const struct event *event)
{
    struct buffer line = { 0 };

    if (event->kind != EVENT_END || event->cause || report->started == report->scripts.count)
        return NULL;
    for (size_t i = report->started; i < report->scripts.count; i++)
        buffer_printf(&line, "%s%s", line.length ? ", " : "not run, after that failure: ",
                      report->scripts.items[i].name);
    return buffer_take(&line);
}

static void capture_output(const struct output_capture *capture, struct node_output *node_output,
                           const struct event *event)
{
    if (event->length > capture->limit - node_output->captured.length)
        node_output->exceeds_capture = true;
    else
        buffer_add(&node_output->captured, event->bytes, event->length);
}

/* Prints what --quiet keeps of a script that has finished or was cut short. */
static void release_undecided(struct printer *printer, struct node_output *node_output,
                              const struct report *report)
{
    struct buffer output = { 0 }, selected = { 0 };

    if (!node_output->undecided.length)
        return;
    fold_read_output(&node_output->undecided, &output);
    spool_free(&node_output->undecided);
    quiet_select(report_current(report), printer->style.cannot_compare, &output, &selected);
    node_output->has_news = node_output->has_news || selected.length;
    if (selected.length && !printer->style.json)
        take_output(printer, node_output, report->node,
                    &(struct event){ EVENT_OUTPUT, selected.data, selected.length });
    buffer_free(&output);
    buffer_free(&selected);
}

/* Applies --quiet to an event, and returns whether the event is printed as usual. */
static bool passes_quiet(struct printer *printer, struct node_output *node_output,
                         const struct report *report, const struct event *event)
{
    if (event->kind == EVENT_OUTPUT) {
        if (event->is_error)
            node_output->has_news = true;
        else if (!printer->style.quiet)
            spool_add(&node_output->undecided, event->bytes, event->length);
        return event->is_error;
    }
    if (event->kind != EVENT_FINISH)
        return event->kind == EVENT_END;
    release_undecided(printer, node_output, report);
    end_partials(printer, node_output, report->node);
    return event->outcome != OUTCOME_SKIPPED &&
           quiet_is_news(event->outcome, printer->style.cannot_compare);
}

/* True if --quiet leaves the node's last line or its JSON out. */
static bool is_left_out(const struct printer *printer, const struct node_output *node_output,
                        const struct report *report)
{
    return printer->style.only_changes && !(node_output && node_output->has_news) &&
           !quiet_is_news(report->outcome, printer->style.cannot_compare);
}

/* A copy prints none of its steps, but the user must still hear of a warning about a file. */
static void keep_warnings(struct printer *printer, const char *node, const json_t *details)
{
    const json_t *subjects = json_object_get(details, "subjects");
    size_t count = 0;

    for (size_t at = 0; at < json_array_size(subjects); at++) {
        const json_t *subject = json_array_get(subjects, at);
        char *name = json_to_text(json_object_get(subject, "name"));
        struct strlist warnings = { 0 };

        if (name && json_to_list(json_object_get(subject, "warnings"), &warnings)) {
            for (size_t i = 0; i < warnings.count && count++ < MOST_WARNINGS; i++) {
                char *text = xasprintf("%.1000s: warning: %.1000s", name, warnings.items[i]);

                node_buckets_add(&printer->warnings, text, node);
                free(text);
            }
        }
        strlist_free(&warnings);
        free(name);
    }
    if (count > MOST_WARNINGS)
        node_buckets_add(&printer->warnings, "more warnings are in the run's record", node);
}

static void on_event(void *context, size_t node, const struct report *report,
                     const struct event *event)
{
    struct printer *printer = context;
    struct node_output *node_output = printer->node_outputs[node];

    if (event->kind == EVENT_DIFF) {
        diffs_take(printer->diffs, node, report->node, event);
        return;
    }
    if (event->kind == EVENT_FINISH && printer->style.quiet && !printer->style.json)
        keep_warnings(printer, report->node, event->details);
    if (event->kind == EVENT_FINISH && event->outcome == OUTCOME_SKIPPED)
        strlist_add_once(&printer->unchecked, report_current(report)->name);
    if ((printer->style.only_changes && !passes_quiet(printer, node_output, report, event)) ||
        printer->style.json)
        return;
    if (event->kind == EVENT_OUTPUT) {
        if (printer->style.capture && !event->is_error)
            capture_output(printer->style.capture, node_output, event);
        else if (!printer->style.quiet)
            take_output(printer, node_output, report->node, event);
        return;
    }
    end_partials(printer, node_output, report->node);
    if (printer->style.frames_scripts) {
        say(printer, node_output, report->node, script_line(report, event));
        if (!printer->style.only_changes)
            say(printer, node_output, report->node, part_line(report, event));
        say(printer, node_output, report->node, unstarted_line(report, event));
    } else if (printer->style.code_line && event->kind == EVENT_FINISH) {
        say(printer, node_output, report->node, printer->style.code_line(event->code));
    }
}

static void finish_node_output(struct printer *printer, struct node_output *node_output,
                               const struct report *report)
{
    const struct print_style *style = &printer->style;
    const char *node = report->node;

    end_partials(printer, node_output, node);
    if (style->success_line && !style->json && !style->dry &&
        !is_left_out(printer, node_output, report) &&
        (report->outcome == OUTCOME_CHANGED || report->outcome == OUTCOME_UNCHANGED))
        say(printer, node_output, node, xstrdup(style->success_line));
    if (style->capture)
        style->capture->ended(style->capture->context, report,
                              node_output->exceeds_capture ? NULL : &node_output->captured);
    buffer_free(&node_output->captured);
    if (style->fold)
        fold_add(&printer->fold, node, &node_output->held);
    else if (node_output->held.length)
        print_held(printer, node_output, node_output->held.length);
    spool_free(&node_output->held);
    free(node_output);
    printer->progress.running--;
}

/* Prints why a node failed. A shell command's own exit status is not reported, because grep, for
 * example, fails on every node without a match. */
static void print_failure(struct printer *printer, const struct report *report)
{
    const struct script_report *script = report_current(report);
    char *text;

    if (!report->cause || report->outcome == OUTCOME_SKIPPED || report->interrupted ||
        (script && script->finished && script->part == PART_SCRIPTS &&
         !printer->style.frames_scripts))
        return;
    text = xasprintf("%s: %s", printer->style.says_error ? "Error" : outcome_name(report->outcome),
                     report->cause);
    progress_erase(&printer->progress);
    if (printer->style.fold)
        node_buckets_add(&printer->failures, text, report->node);
    else
        terminal_say(stderr, "%s: %s", report->node, text);
    free(text);
}

static void on_end(void *context, size_t node, const struct report *report)
{
    struct printer *printer = context;
    struct node_output *node_output = printer->node_outputs[node];
    bool prints_json;

    if (node_output)
        release_undecided(printer, node_output, report);
    prints_json = printer->style.json && !is_left_out(printer, node_output, report);
    if (node_output)
        finish_node_output(printer, node_output, report);
    printer->node_outputs[node] = NULL;
    if (prints_json) {
        progress_erase(&printer->progress);
        json_print_line(diffs_add_to_json(printer->diffs, node, report_to_json(report)));
    }
    fflush(stdout);
    if (!printer->style.json)
        print_failure(printer, report);
    progress_count(&printer->progress, report);
}

/* The cause has been printed as a warning. */
static void on_overruled(void *context, const struct report *report)
{
    struct printer *printer = context;

    if (printer->style.json) {
        progress_erase(&printer->progress);
        json_print_line(report_to_json(report));
    }
    progress_recount(&printer->progress, report);
}

static void on_begin(void *context, size_t nodes, int64_t run)
{
    struct printer *printer = context;

    printer->node_outputs = xcalloc(nodes, sizeof(struct node_output *));
    printer->progress.nodes = nodes;
    printer->progress.run = run;
    printer->diffs = printer->style.diff ? diffs_create(nodes, printer->style.json) : NULL;
}

static void on_phase(void *context, const char *phase)
{
    struct progress *progress = &((struct printer *)context)->progress;

    free(progress->phase);
    progress->phase = xstrdup(phase);
}

static void on_start(void *context, size_t node)
{
    struct printer *printer = context;

    printer->node_outputs[node] = xcalloc(1, sizeof(struct node_output));
    printer->node_outputs[node]->held.dir = printer->style.spool_dir;
    printer->node_outputs[node]->undecided.dir = printer->style.spool_dir;
    printer->progress.running++;
}

static void on_tick(void *context)
{
    fflush(stdout);
    progress_draw(&((struct printer *)context)->progress);
}

static void on_warning(void *context, const char *text)
{
    struct printer *printer = context;

    progress_erase(&printer->progress);
    terminal_say(stderr, "%s: %s", printer->style.subcommand, text);
}

struct printer *printer_create(const struct print_style *style)
{
    struct printer *printer = xmalloc(sizeof(*printer));

    *printer = (struct printer){ *style, { isatty(STDOUT_FILENO), isatty(STDERR_FILENO) } };
    progress_init(&printer->progress, style->changed);
    printer->progress.detail = style->detail;
    return printer;
}

struct rollout_observer printer_observer(struct printer *printer)
{
    return (struct rollout_observer){ on_begin, on_phase,   on_start,     on_event, on_end,
                                      on_tick,  on_warning, on_overruled, printer };
}

static void print_closing(struct printer *printer)
{
    const struct progress *progress = &printer->progress;
    char *unchecked = strlist_join(&printer->unchecked, ", ");

    terminal_say_buckets(printer->warnings, "", stderr);
    fold_messages(&printer->failures, printer->style.spool_dir);
    terminal_say_buckets(printer->failures, "", stderr);
    if (*unchecked)
        terminal_say(stderr, "not checked, since they have no dry run: %s", unchecked);
    if (printer->style.frames_scripts || printer->style.only_changes || progress->interrupted ||
        progress->by_outcome[OUTCOME_SKIPPED].count ||
        (printer->is_terminal[1] && progress_exit_status(progress)))
        progress_summarize(progress, printer->style.dry);
    free(unchecked);
}

int printer_finish(struct printer *printer)
{
    int status = progress_exit_status(&printer->progress);

    progress_erase(&printer->progress);
    fold_finish(&printer->fold, printer->style.spool_dir);
    diffs_finish(printer->diffs);
    fflush(stdout);
    if (printer->progress.nodes)
        print_closing(printer);
    if (printer->has_lost_output)
        terminal_say(stderr, "%s: output was lost: it cannot be read back from %s",
                     printer->style.subcommand, printer->style.spool_dir);
    status = status ? status : printer->has_lost_output;
    progress_free(&printer->progress);
    node_buckets_free(&printer->failures);
    node_buckets_free(&printer->warnings);
    strlist_free(&printer->unchecked);
    buffer_free(&printer->lines);
    free(printer->node_outputs);
    free(printer);
    return status;
}
