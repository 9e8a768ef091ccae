/* The undo command, which reverts a change to the definitions. */
#include <inttypes.h>

#include "db/store/history.h"
#include "tools/cli/change.h"
#include "tools/cli/command.h"
#include "tools/database/change_id.h"
#include "tools/database/later_run.h"
#include "tools/output/timestamp.h"

/* Says which change is being undone, because the latest one may be a colleague's. */
static void describe_undone(struct command *command)
{
    struct history_entries changes = { 0 };

    history_changes(command->db, &changes);
    FOR_EACH (change, &changes)
        if (change->id == command->undoes)
            command_say(command, "change %" PRId64 ", by %s at %s: %s", change->id,
                        change->change_meta.user, timestamp_of((double)change->time, false).text,
                        change->change_meta.command);
    free(changes.items);
}

/* Undoes what can be undone when some old values have been erased. It commits that part and then
 * fails, because a partial undo is not a success. */
static int undo_in_part(struct command *command, const struct strlist *lost, struct error *err)
{
    bool has_rest = db_touched_rows(command->db)->count;

    FOR_EACH (value, lost)
        command_say(command, "cannot restore %s: its old value was erased after runs.keep_days",
                    *value);
    if (!has_rest)
        return error_set(err, ERR_REFUSED,
                         "nothing was changed; set the value yourself, or give the number of "
                         "another change to undo");
    if (change_finish(command, err) < 0)
        return -1;
    return error_set(err, ERR_REFUSED,
                     "the rest of change %" PRId64 " %s undone; set those values yourself",
                     command->undoes, command->dry_run ? "would be" : "was");
}

static int undo(struct command *command, struct error *err)
{
    struct strlist lost = { 0 };
    int result = change_id_read(&command->arguments, &command->undoes, err) < 0 ||
                         (!command->undoes && later_run_refuse_undo(command, err) < 0)
                     ? -1
                     : history_undo(command->db, &command->undoes, &lost, err);

    command->reverts = true;
    if (result == 0)
        describe_undone(command);
    if (result == 0 && lost.count)
        result = undo_in_part(command, &lost, err);
    else if (result == 0)
        buffer_printf(&command->report, "Change %" PRId64 " has been undone.\n", command->undoes);
    strlist_free(&lost);
    return result;
}

const struct subcommand cmd_undo = {
    .name = "undo",
    .summary = "undo a change to the definitions",
    .usage = "Usage: railyard undo [-V] [--dry-run] [ID]\n"
             "Without an ID, undoes the latest change that is neither undone nor itself an undo.\n"
             "After a run that has changed synced files, it needs the ID; see railyard rollback.\n",
    .execute = undo,
    .traits = CMD_CHANGES_DB,
};
