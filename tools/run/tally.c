#include "tools/run/tally.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/text.h"
#include "db/noderange/noderange.h"
#include "tools/output/terminal.h"

enum { HIGHEST_STATUS = 100 };

void tally_init(struct tally *tally, const char *changed)
{
    *tally = (struct tally){ changed, .began = clock_now(), .is_live = terminal_is_live(stderr) };
}

void tally_free(struct tally *tally)
{
    for (int i = 0; i < OUTCOME_COUNT; i++)
        strlist_free(&tally->by_outcome[i]);
    node_buckets_free(&tally->interrupted);
    free(tally->phase);
}

void tally_count(struct tally *tally, const struct report *report)
{
    tally->ended++;
    strlist_add(&tally->by_outcome[report->outcome], report->node);
    if (report->interrupted && report->cause)
        node_buckets_add(&tally->interrupted, report->cause, report->node);
}

static size_t failures(const struct tally *tally)
{
    return tally->by_outcome[OUTCOME_FAILED].count + tally->by_outcome[OUTCOME_UNREACHABLE].count;
}

/* A job in the background must not draw over the prompt, nor one in a pipe over a pager. */
static bool has_the_terminal(void)
{
    struct stat output;

    return tcgetpgrp(STDERR_FILENO) == getpgrp() && fstat(STDOUT_FILENO, &output) == 0 &&
           !S_ISFIFO(output.st_mode);
}

void tally_draw(struct tally *tally)
{
    char *line;

    if (!tally->is_live || !has_the_terminal())
        return;
    line = xasprintf("%zu/%zu done, %zu at work, %zu failed, %.0f s; %s", tally->ended,
                     tally->nodes, tally->running, failures(tally), clock_now() - tally->began,
                     tally->phase ? tally->phase : "");
    terminal_write_raw(stderr, "\r");
    fprintf(stderr, "%.*s", terminal_width(stderr) - 1, line);
    terminal_write_raw(stderr, "\033[K");
    tally->is_drawn = true;
    free(line);
}

void tally_erase(struct tally *tally)
{
    if (tally->is_drawn)
        terminal_write_raw(stderr, "\r\033[K");
    tally->is_drawn = false;
}

static void print_outcome(const struct tally *tally, enum outcome outcome)
{
    const struct strlist *nodes = &tally->by_outcome[outcome];
    char *range = noderange_fold(nodes);
    char *label = xasprintf("%zu %s", nodes->count,
                            outcome == OUTCOME_CHANGED ? tally->changed : outcome_name(outcome));

    fputs("  ", stderr);
    terminal_paint(stderr, outcome_name(outcome), label);
    fprintf(stderr, ": %s\n", range);
    free(label);
    free(range);
}

void tally_summarize(const struct tally *tally, bool dry)
{
    fprintf(stderr, "%zu node%s in %.2f s%s%s%s\n", tally->nodes, tally->nodes == 1 ? "" : "s",
            clock_now() - tally->began, dry ? "; nothing was changed" : "",
            text_equal(tally->phase, "done") ? "" : "; ",
            text_equal(tally->phase, "done") ? "" : tally->phase);
    for (int i = 0; i < OUTCOME_COUNT; i++) {
        if (tally->by_outcome[i].count)
            print_outcome(tally, (enum outcome)i);
        if (i == OUTCOME_FAILED)
            terminal_say_buckets(tally->interrupted, "    ", stderr);
    }
    if (tally_exit_status(tally) && tally->run)
        fprintf(stderr, "For causes and what to do: railyard diagnose %" PRId64 "\n", tally->run);
}

int tally_exit_status(const struct tally *tally)
{
    if (!failures(tally))
        return tally->by_outcome[OUTCOME_SKIPPED].count > 0;
    return failures(tally) < HIGHEST_STATUS ? (int)failures(tally) : HIGHEST_STATUS;
}
