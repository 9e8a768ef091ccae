#include "tools/remote/progress.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/debug.h"
#include "common/text.h"
#include "db/noderange/noderange.h"
#include "tools/output/terminal.h"

enum { HIGHEST_STATUS = 100 };

void progress_init(struct progress *progress, const char *changed)
{
    /* The progress line would be drawn into the lines of the debug log. */
    *progress = (struct progress){ changed, .began = clock_now(),
                                   .is_live = terminal_is_live(stderr) && !debug_is_on() };
}

void progress_free(struct progress *progress)
{
    for (int i = 0; i < OUTCOME_COUNT; i++)
        strlist_free(&progress->by_outcome[i]);
    node_buckets_free(&progress->interrupted);
    free(progress->phase);
}

void progress_count(struct progress *progress, const struct report *report)
{
    progress->ended++;
    strlist_add(&progress->by_outcome[report->outcome], report->node);
    if (report->interrupted && report->cause)
        node_buckets_add(&progress->interrupted, report->cause, report->node);
}

void progress_recount(struct progress *progress, const struct report *report)
{
    if (strlist_remove(&progress->by_outcome[OUTCOME_CHANGED], report->node) ||
        strlist_remove(&progress->by_outcome[OUTCOME_UNCHANGED], report->node))
        progress->ended--;
    progress_count(progress, report);
}

static size_t failures(const struct progress *progress)
{
    return progress->by_outcome[OUTCOME_FAILED].count +
           progress->by_outcome[OUTCOME_UNREACHABLE].count;
}

/* A job in the background must not draw over the prompt, nor one in a pipe over a pager. */
static bool has_the_terminal(void)
{
    struct stat output;

    return tcgetpgrp(STDERR_FILENO) == getpgrp() && fstat(STDOUT_FILENO, &output) == 0 &&
           !S_ISFIFO(output.st_mode);
}

void progress_draw(struct progress *progress)
{
    char *line, *detail, *running;

    if (!progress->is_live || !has_the_terminal())
        return;
    detail = progress->detail.describe ? progress->detail.describe(progress->detail.context) : NULL;
    /* The detail accounts for the running nodes, and needs the room. */
    running = detail ? xstrdup("") : xasprintf(" %zu running,", progress->running);
    line =
        xasprintf("%zu/%zu done,%s %zu failed, %.0f s; %s%s%s", progress->ended, progress->nodes,
                  running, failures(progress), clock_now() - progress->began,
                  progress->phase ? progress->phase : "", detail ? ": " : "", detail ? detail : "");
    free(running);
    free(detail);
    terminal_write_raw(stderr, "\r");
    fprintf(stderr, "%.*s", terminal_width(stderr) - 1, line);
    terminal_write_raw(stderr, "\033[K");
    progress->is_drawn = true;
    free(line);
}

void progress_erase(struct progress *progress)
{
    if (progress->is_drawn)
        terminal_write_raw(stderr, "\r\033[K");
    progress->is_drawn = false;
}

static void print_outcome(const struct progress *progress, enum outcome outcome)
{
    const struct strlist *nodes = &progress->by_outcome[outcome];
    char *range = noderange_fold(nodes);
    char *label = xasprintf("%zu %s", nodes->count,
                            outcome == OUTCOME_CHANGED ? progress->changed : outcome_name(outcome));

    fputs("  ", stderr);
    terminal_paint(stderr, outcome_name(outcome), label);
    fprintf(stderr, ": %s\n", range);
    free(label);
    free(range);
}

void progress_summarize(const struct progress *progress, bool dry)
{
    fprintf(stderr, "%zu node%s in %.2f s%s%s%s\n", progress->nodes,
            progress->nodes == 1 ? "" : "s", clock_now() - progress->began,
            dry ? "; nothing was changed" : "", text_equal(progress->phase, "done") ? "" : "; ",
            text_equal(progress->phase, "done") ? "" : progress->phase);
    for (int i = 0; i < OUTCOME_COUNT; i++) {
        if (progress->by_outcome[i].count)
            print_outcome(progress, (enum outcome)i);
        if (i == OUTCOME_FAILED)
            terminal_say_buckets(progress->interrupted, "    ", stderr);
    }
    if (progress_exit_status(progress) && progress->run)
        fprintf(stderr, "For causes and what to do: railyard diagnose %" PRId64 "\n",
                progress->run);
}

int progress_exit_status(const struct progress *progress)
{
    if (!failures(progress))
        return progress->by_outcome[OUTCOME_SKIPPED].count > 0;
    return failures(progress) < HIGHEST_STATUS ? (int)failures(progress) : HIGHEST_STATUS;
}
