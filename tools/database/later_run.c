#include "tools/database/later_run.h"

#include <inttypes.h>

#include "common/text.h"
#include "db/runs/runs.h"
#include "db/store/history.h"
#include "tools/runs/run_effects.h"

enum { MOST_RUNS = 20 };

/* Returns 1 if a rollback of the run would have work to do, 0 if not, or -1. */
static int has_changed_files(struct runs *runs, const struct run_record *run, struct error *err)
{
    struct run_effects effects = { .run = run };
    int result = run->request.keeps_files ? run_effects_read(runs, NULL, &effects, err) : 0;

    result = result < 0 ? -1 : effects.nodes.count > 0;
    run_effects_free(&effects);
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

    if (next)
        buffer_printf(&ways,
                      "; to undo change %" PRId64 " (%.200s), run 'railyard undo %" PRId64 "'",
                      next->id, next->change_meta.command, next->id);
    error_format(err, ERR_REFUSED,
                 "your run %" PRId64
                 " (%.200s) came after your last change, and undo changes only definitions; "
                 "to put back the files that it synced, run 'railyard rollback %" PRId64 "'%s",
                 run->id, run->command, run->id, buffer_text(&ways));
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
    FOR_EACH (run, &found) {
        /* Someone who has since used rollback knows what each command takes back. */
        if (seen != 0 || !is_later(run, own) || text_equal(run->subcommand, "rollback"))
            break;
        seen = has_changed_files(runs, run, &unreadable);
        if (seen > 0)
            result = refuse(run, next, err);
    }
    if (seen < 0)
        command_say(command, "warning: cannot tell whether a run came later: %s", unreadable.text);
    run_records_free(&found);
    runs_close(runs);
    free(changes.items);
    free(user);
    return result;
}
