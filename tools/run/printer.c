#include "tools/run/printer.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "tools/output/json.h"
#include "tools/output/terminal.h"
#include "tools/run/fold.h"
#include "tools/run/tally.h"

enum { LONGEST_LINE = 1 << 20 };

/* Only for a node that is at work. */
struct voice {
    struct buffer partial[2]; /* the unfinished lines of its output and of its errors */
    struct spool held;
};

struct printer {
    struct print_style style;
    bool is_terminal[2];
    struct voice **voices;
    struct buffer lines; /* on their way out */
    struct tally tally;
    struct fold fold;
    struct node_bucket *failures; /* for --fold */
    struct strlist unchecked;
    bool has_lost_output;
};

static void print_held(struct printer *printer, struct voice *voice, uint64_t length)
{
    struct buffer text = { 0 };

    spool_read(&voice->held, 0, length, &text);
    tally_erase(&printer->tally);
    fwrite(buffer_text(&text), 1, text.length, stdout);
    printer->has_lost_output = printer->has_lost_output || text.length < length;
    buffer_free(&text);
    spool_free(&voice->held);
}

static void send_lines(struct printer *printer, struct voice *voice, bool is_error)
{
    struct buffer *lines = &printer->lines;
    uint64_t before = voice->held.length;
    bool holds = printer->style.fold ||
                 (printer->style.holds && !is_error && before + lines->length <= SPOOL_HALF);

    if (holds)
        spool_add(&voice->held, buffer_text(lines), lines->length);
    if (lines->length && !printer->style.fold && (!holds || voice->held.broken)) {
        if (!is_error)
            print_held(printer, voice, before);
        tally_erase(&printer->tally);
        fwrite(lines->data, 1, lines->length, is_error ? stderr : stdout);
        /* As for tail -f into head: nobody reads it, and it would never end. */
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
        buffer_add(lines, ": ", 2);
    }
    if (printer->is_terminal[is_error && !printer->style.fold])
        terminal_add_sanitized(lines, bytes, length - (length && bytes[length - 1] == '\r'));
    else
        buffer_add(lines, bytes, length);
    buffer_add_char(lines, '\n');
}

static void end_partial(struct printer *printer, struct voice *voice, const char *node,
                        bool is_error)
{
    struct buffer *partial = &voice->partial[is_error];

    if (partial->length)
        add_line(printer, node, is_error, partial->data, partial->length);
    buffer_free(partial);
}

/* Where a long line is split does not depend on how its bytes arrive, or equal outputs would not
 * fold: a full line waits for the next byte, which may be its newline. */
static void take_output(struct printer *printer, struct voice *voice, const char *node,
                        const struct event *event)
{
    struct buffer *partial = &voice->partial[event->is_error];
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
            end_partial(printer, voice, node, event->is_error);
        next += length + is_whole;
    }
    send_lines(printer, voice, event->is_error);
}

static void end_partials(struct printer *printer, struct voice *voice, const char *node)
{
    for (int is_error = 0; is_error <= 1; is_error++) {
        end_partial(printer, voice, node, is_error);
        send_lines(printer, voice, is_error);
    }
}

/* Takes over the text, which may be NULL. */
static void say(struct printer *printer, struct voice *voice, const char *node, char *text)
{
    if (text)
        add_line(printer, node, false, text, strlen(text));
    send_lines(printer, voice, false);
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

/* The last part has completed only with END. */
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

static void on_event(void *context, size_t node, const struct report *report,
                     const struct event *event)
{
    struct printer *printer = context;
    struct voice *voice = printer->voices[node];

    if (event->kind == EVENT_FINISH && event->outcome == OUTCOME_SKIPPED)
        strlist_add_once(&printer->unchecked, report_current(report)->name);
    if (printer->style.json)
        return;
    if (event->kind == EVENT_OUTPUT) {
        if (!printer->style.quiet)
            take_output(printer, voice, report->node, event);
        return;
    }
    end_partials(printer, voice, report->node);
    if (printer->style.frames_scripts) {
        say(printer, voice, report->node, script_line(report, event));
        say(printer, voice, report->node, part_line(report, event));
    } else if (printer->style.code_line && event->kind == EVENT_FINISH) {
        say(printer, voice, report->node, printer->style.code_line(event->code));
    }
}

static void retire_voice(struct printer *printer, struct voice *voice, const char *node)
{
    end_partials(printer, voice, node);
    if (printer->style.fold)
        fold_add(&printer->fold, node, &voice->held);
    else if (voice->held.length)
        print_held(printer, voice, voice->held.length);
    spool_free(&voice->held);
    free(voice);
    printer->tally.running--;
}

/* A command's own exit code is no news: grep fails on every node without a match. */
static void print_failure(struct printer *printer, const struct report *report)
{
    const struct script_report *script = report_current(report);
    char *text;

    if (!report->cause || report->outcome == OUTCOME_SKIPPED || report->interrupted ||
        (script && script->finished && script->part == PART_SCRIPTS &&
         !printer->style.frames_scripts))
        return;
    text = xasprintf("%s: %s", outcome_name(report->outcome), report->cause);
    tally_erase(&printer->tally);
    if (printer->style.fold)
        node_buckets_add(&printer->failures, text, report->node);
    else
        terminal_say(stderr, "%s: %s", report->node, text);
    free(text);
}

static void on_end(void *context, size_t node, const struct report *report)
{
    struct printer *printer = context;

    if (printer->voices[node])
        retire_voice(printer, printer->voices[node], report->node);
    printer->voices[node] = NULL;
    if (printer->style.json) {
        tally_erase(&printer->tally);
        json_print_line(report_to_json(report));
    }
    fflush(stdout);
    if (!printer->style.json)
        print_failure(printer, report);
    tally_count(&printer->tally, report);
}

static void on_begin(void *context, size_t nodes, int64_t run)
{
    struct printer *printer = context;

    printer->voices = xcalloc(nodes, sizeof(struct voice *));
    printer->tally.nodes = nodes;
    printer->tally.run = run;
}

static void on_phase(void *context, const char *phase)
{
    struct tally *tally = &((struct printer *)context)->tally;

    free(tally->phase);
    tally->phase = xstrdup(phase);
}

static void on_start(void *context, size_t node)
{
    struct printer *printer = context;

    printer->voices[node] = xcalloc(1, sizeof(struct voice));
    printer->voices[node]->held.folder = printer->style.spool_folder;
    printer->tally.running++;
}

static void on_tick(void *context)
{
    fflush(stdout);
    tally_draw(&((struct printer *)context)->tally);
}

static void on_warning(void *context, const char *text)
{
    struct printer *printer = context;

    tally_erase(&printer->tally);
    terminal_say(stderr, "%s: %s", printer->style.subcommand, text);
}

struct printer *printer_create(const struct print_style *style)
{
    struct printer *printer = xmalloc(sizeof(*printer));

    *printer = (struct printer){ *style, { isatty(STDOUT_FILENO), isatty(STDERR_FILENO) } };
    tally_init(&printer->tally, style->changed);
    return printer;
}

struct rollout_observer printer_observer(struct printer *printer)
{
    return (struct rollout_observer){ on_begin, on_phase, on_start,   on_event,
                                      on_end,   on_tick,  on_warning, printer };
}

static void print_closing(struct printer *printer)
{
    const struct tally *tally = &printer->tally;
    char *unchecked = strlist_join(&printer->unchecked, ", ");

    node_buckets_sort_by_name(&printer->failures);
    terminal_say_buckets(printer->failures, "", stderr);
    if (*unchecked)
        terminal_say(stderr, "not checked, since they have no dry run: %s", unchecked);
    if (printer->style.frames_scripts || tally->interrupted ||
        tally->by_outcome[OUTCOME_SKIPPED].count ||
        (printer->is_terminal[1] && tally_exit_status(tally)))
        tally_summarize(tally, printer->style.dry);
    free(unchecked);
}

int printer_finish(struct printer *printer)
{
    int status = tally_exit_status(&printer->tally);

    tally_erase(&printer->tally);
    fold_finish(&printer->fold);
    fflush(stdout);
    if (printer->tally.nodes)
        print_closing(printer);
    if (printer->has_lost_output)
        terminal_say(stderr, "%s: output was lost: it cannot be read back from %s",
                     printer->style.subcommand, printer->style.spool_folder);
    status = status ? status : printer->has_lost_output;
    tally_free(&printer->tally);
    node_buckets_free(&printer->failures);
    strlist_free(&printer->unchecked);
    buffer_free(&printer->lines);
    free(printer->voices);
    free(printer);
    return status;
}
