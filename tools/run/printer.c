#include "tools/run/printer.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/text.h"
#include "db/range/noderange.h"

enum { LONGEST_LINE = 65536, OUTCOME_COUNT = OUTCOME_SKIPPED + 1 };

struct printer {
    bool json, to_terminal;
    enum job_mode mode;
    double began;
    struct buffer *partial; /* each node's unfinished line */
    size_t nodes;
    struct strlist by_outcome[OUTCOME_COUNT];
};

/* A node must not be able to move the cursor, or to pass its words off as another's. */
static void print_defused(FILE *stream, const char *bytes, size_t length)
{
    while (length) {
        size_t size = text_utf8_length(bytes, length);
        unsigned char first = (unsigned char)bytes[0];
        bool control = (first < 0x20 && first != '\t') || first == 0x7f ||
                       (size == 2 && first == 0xc2 && (unsigned char)bytes[1] < 0xa0);

        if (!size || control) {
            fprintf(stream, "\\x%02x", first);
            size = 1;
        } else {
            fwrite(bytes, 1, size, stream);
        }
        bytes += size;
        length -= size;
    }
}

static void print_partial(struct printer *printer, size_t node, const struct report *report)
{
    struct buffer *line = &printer->partial[node];

    printf("%s: ", report->node);
    if (printer->to_terminal)
        print_defused(stdout, buffer_text(line), line->length);
    else
        fwrite(buffer_text(line), 1, line->length, stdout);
    putchar('\n');
    buffer_free(line);
}

static void print_output(struct printer *printer, size_t node, const struct report *report,
                         const struct event *event)
{
    const char *next = event->bytes, *end = next + event->length;

    while (next < end) {
        const char *newline = memchr(next, '\n', (size_t)(end - next));

        buffer_add(&printer->partial[node], next, (size_t)((newline ? newline : end) - next));
        if (newline || printer->partial[node].length >= LONGEST_LINE)
            print_partial(printer, node, report);
        next = newline ? newline + 1 : end;
    }
}

static void on_begin(void *context, size_t nodes)
{
    struct printer *printer = context;

    printer->partial = xcalloc(nodes, sizeof(*printer->partial));
    printer->nodes = nodes;
}

static void on_event(void *context, size_t node, const struct report *report,
                     const struct event *event)
{
    struct printer *printer = context;

    if (printer->json)
        return;
    if (event->kind == EVENT_OUTPUT)
        print_output(printer, node, report, event);
    else if (printer->partial[node].length)
        print_partial(printer, node, report);
    if (event->kind == EVENT_START)
        printf("%s: postscript start..: %s\n", report->node, report_current(report)->name);
    else if (event->kind == EVENT_FINISH)
        printf("%s: postscript end....: %s exited with code %d\n", report->node,
               report_current(report)->name, event->code);
    else if (event->kind == EVENT_END && !event->cause)
        printf("%s: Running of postscripts has completed.\n", report->node);
}

static void print_failure(const struct report *report)
{
    char *line = NULL;
    size_t length = 0;
    FILE *text = open_memstream(&line, &length); /* so that it is one write */

    if (!text)
        out_of_memory();
    fprintf(text, "%s: %s: ", report->node, outcome_name(report->outcome));
    print_defused(text, report->cause, strlen(report->cause));
    if (fclose(text) != 0)
        out_of_memory();
    fprintf(stderr, "%s\n", line);
    free(line);
}

static void on_end(void *context, size_t node, const struct report *report)
{
    struct printer *printer = context;
    struct buffer line = { 0 };

    if (printer->partial[node].length)
        print_partial(printer, node, report);
    if (printer->json) {
        report_to_json(report, &line);
        fputs(buffer_text(&line), stdout);
        buffer_free(&line);
    }
    fflush(stdout);
    if (report->cause && report->outcome != OUTCOME_SKIPPED && !printer->json)
        print_failure(report);
    strlist_add(&printer->by_outcome[report->outcome], report->node);
}

struct printer *printer_create(bool json, enum job_mode mode)
{
    struct printer *printer = xmalloc(sizeof(*printer));

    *printer = (struct printer){ json, isatty(STDOUT_FILENO), mode, clock_now() };
    return printer;
}

void printer_free(struct printer *printer)
{
    for (int i = 0; i < OUTCOME_COUNT; i++)
        strlist_free(&printer->by_outcome[i]);
    free(printer->partial);
    free(printer);
}

struct update_watcher printer_watcher(struct printer *printer)
{
    return (struct update_watcher){ on_begin, on_event, on_end, printer };
}

size_t printer_summarize(struct printer *printer)
{
    size_t unsuccessful = 0;

    if (!printer->nodes)
        return 0;
    fprintf(stderr, "%zu node%s in %.2f s%s\n", printer->nodes, printer->nodes == 1 ? "" : "s",
            clock_now() - printer->began,
            printer->mode == JOB_APPLY ? "" : "; nothing was changed");
    for (int i = 0; i < OUTCOME_COUNT; i++) {
        const struct strlist *nodes = &printer->by_outcome[i];
        char *range;

        if (!nodes->count)
            continue;
        range = noderange_fold(nodes);
        fprintf(stderr, "  %zu %s: %s\n", nodes->count,
                i == OUTCOME_CHANGED && printer->mode != JOB_APPLY ? "would change"
                                                                   : outcome_name(i),
                range);
        free(range);
        unsuccessful += i > OUTCOME_CHANGED ? nodes->count : 0;
    }
    return unsuccessful;
}
