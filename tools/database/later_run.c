#include "tools/database/later_run.h"

#include <inttypes.h>

#include "common/text.h"
#include "db/runs/runs.h"
#include "db/store/history.h"

enum { MOST_RUNS = 1000 };

/* Returns 1 if the run has changed a node or may have, 0 if not, or -1. */
static int has_changed_nodes(struct runs *runs, int64_t run, struct error *err)
{
    struct node_records nodes = { 0 };
    int result = runs_nodes(runs, run, &nodes, err);

    FOR_EACH (node, &nodes)
        if (result == 0 && !text_equal(node->result, "unchanged") &&
            !text_equal(node->result, "skipped") && !text_equal(node->result, "unreachable"))
            result = 1;
    node_records_free(&nodes);
    return result;
}

/* History counts whole seconds, so the number of the change decides. The time guards against
 * definitions whose numbers have started again. "own" may be NULL. */
static bool is_later(const struct run_record *run, const struct history_entry *own)
{
    return run->request.last_change &&
           (!own || (run->request.last_change >= own->id && run->began >= (double)own->time));
}

static int refuse(const struct run_record *run, const struct history_entry *next, struct error *err)
{
    struct buffer ways = { 0 };

    if (run->request.keeps_files)
        buffer_printf(&ways,
                      "; to put back the files that it synced, run 'railyard rollback %" PRId64 "'",
                      run->id);
    if (next)
        buffer_printf(&ways,
                      "; to undo change %" PRId64 " (%.200s), run 'railyard undo %" PRId64 "'",
                      next->id, next->change_meta.command, next->id);
    error_format(err, ERR_REFUSED,
                 "your last action was run %" PRId64
                 " (%.200s), and undo changes only definitions%s",
                 run->id, run->command, buffer_text(&ways));
    buffer_free(&ways);
    return -1;
}

int later_run_refuse_undo(const struct command *command, struct error *err)
{
    const struct history_entry *own = NULL, *next = NULL;
    struct history_entries changes = { 0 };
    struct run_records found = { 0 };
    char *user = command_user();
    const struct run_filter filter = { .user = user, .not_dry = true, .most = MOST_RUNS };
    struct error unreadable;
    struct runs *runs = runs_open(command->settings->state_dir, false, &unreadable);
    int seen = runs ? runs_find(runs, &filter, &found, &unreadable) : -1, result = 0;

    history_changes(command->db, &changes);
    FOR_EACH (change, &changes) {
        own = text_equal(change->change_meta.user, user) ? change : own;
        next = change->undone_by || change->change_meta.undoes ? next : change;
    }
    FOR_EACH (run, &found)
        if (seen == 0 && is_later(run, own) &&
            (seen = has_changed_nodes(runs, run->id, &unreadable)) > 0)
            result = refuse(run, next, err);
    if (seen < 0)
        command_say(command, "warning: cannot tell whether a run came later: %s", unreadable.text);
    run_records_free(&found);
    runs_close(runs);
    free(changes.items);
    free(user);
    return result;
}
