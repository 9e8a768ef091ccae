#include "tools/cli/change.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "common/text.h"
#include "db/runs/drift.h"
#include "db/runs/owed.h"
#include "db/store/secrets.h"
#include "engine/boot/dhcp/update.h"
#include "engine/boot/nodeset/boot_files.h"
#include "engine/check/check.h"
#include "engine/hosts/known_hosts_edit.h"
#include "tools/output/differences.h"
#include "tools/output/shell_line.h"

static char *command_line(const struct command *command)
{
    struct buffer line = { 0 };

    buffer_add_text(&line, command->subcommand->name);
    for (int i = 1; i < command->argc; i++) {
        char *masked = secrets_mask_argument(command->db, command->argv[i]);

        shell_line_add_word(&line, masked);
        free(masked);
    }
    return buffer_take(&line);
}

static int commit(const struct command *command, struct error *err)
{
    char *user = command_user(), *line = command_line(command);
    int result = db_commit(command->db, &(struct change_meta){ user, line, command->undoes }, err);

    free(user);
    free(line);
    return result;
}

static int stop_at_faults(const struct command *command, const char *advice, struct error *err)
{
    size_t count = db_fault_count(command->db);

    if (db_status(command->db, err) < 0)
        return -1;
    if (!count)
        return 0;
    return error_set(err, ERR_INPUT, "%zu error%s; nothing was changed%s", count,
                     count == 1 ? "" : "s", advice);
}

static void show_change(const struct command *command, FILE *stream)
{
    struct row_diffs diffs = { 0 };

    pending_diffs(command->db, &diffs);
    if (!differences_print(&diffs, true, "", stream))
        command_say(command, "the definitions already have these values");
    free(diffs.items);
}

/* Prepares for renamed and new nodes. Host keys and run records are stored outside the database, so
 * they cannot change in its transaction. They are copied to the new name before the commit, while
 * no node has that name, so the node has them wherever a crash happens. */
static int prepare_names(const struct command *command, const struct node_moves *moves,
                         struct runs *runs, struct error *err)
{
    struct strlist taken = { 0 }, drifted = { 0 };
    int result;

    /* An undo or a restore brings back the same node, which keeps its owed work and its drift. */
    FOR_EACH (move, moves)
        if (move->new && (move->old || !command->reverts))
            strlist_add(&taken, move->new);
    strlist_sort(&taken);
    result = runs_clear_names(runs, &taken, err) < 0
                 ? -1
                 : runs_forget_drift(runs, &taken, &drifted, err);
    FOR_EACH (move, moves)
        if (result == 0 && move->old && move->new &&
            (known_hosts_edit_rename(command->settings->state_dir, move->old, move->new, true,
                                     err) < 0 ||
             runs_copy_owed(runs, move->old, move->new, err) < 0 ||
             runs_copy_drift(runs, move->old, move->new, err) < 0))
            result = -1;
    strlist_free(&taken);
    strlist_free(&drifted);
    return result;
}

static int finish_renames(const struct command *command, const struct node_moves *moves,
                          struct runs *runs, struct error *err)
{
    FOR_EACH (move, moves)
        if (move->old && move->new &&
            (known_hosts_edit_rename(command->settings->state_dir, move->old, move->new, false,
                                     err) < 0 ||
             runs_rename_node(runs, move->old, move->new, err) < 0))
            return error_prefix(err,
                                "%s was renamed to %s, but its host keys or run records could not "
                                "all be moved to the new name",
                                move->old, move->new);
    return 0;
}

static int commit_with_names(const struct command *command, struct boot_files *files,
                             struct error *err)
{
    struct node_moves moves = { 0 };
    bool renames = false, adds = false, is_prepared;
    struct runs *runs = NULL;
    int result = -1;

    db_node_moves(command->db, &moves);
    FOR_EACH (move, &moves) {
        renames = renames || (move->old && move->new);
        adds = adds || move->new;
    }
    if (adds)
        runs = runs_open(command->settings->state_dir, false, err);
    is_prepared = runs && prepare_names(command, &moves, runs, err) == 0;
    /* A damaged runs.db prevents a rename, but not the definition or restoration of nodes. */
    if (renames && !is_prepared)
        error_prefix(err, "nothing was changed");
    else if (commit(command, err) == 0 && boot_files_publish(files, command->settings, err) == 0)
        result = finish_renames(command, &moves, runs, err);
    runs_close(runs);
    free(moves.items);
    return result;
}

/* Commits with signals blocked, so that an interrupt cannot come between the commit and the update
 * of the boot files. */
static int commit_with_files(const struct command *command, struct boot_files *files,
                             struct error *err)
{
    sigset_t all, before;
    int result;

    file_txn_remove_abandoned(command->settings->state_dir, DHCP_TMP_LIST, DHCP_LOCK);
    if (boot_files_stage(files, command->db, command->settings, err) < 0)
        return error_prefix(err, "nothing was changed");
    if (sigfillset(&all) < 0 || sigprocmask(SIG_BLOCK, &all, &before) < 0)
        return error_errno(err, "cannot block signals");
    result = commit_with_names(command, files, err);
    if (sigprocmask(SIG_SETMASK, &before, NULL) < 0 && result == 0)
        result = error_errno(err, "cannot unblock signals");
    return result;
}

static void show_preview(const struct command *command, const struct boot_files *files)
{
    struct buffer lines = { 0 };

    show_change(command, stdout);
    file_txn_describe(&files->plan.txn, &lines);
    fputs(buffer_text(&lines), stdout);
    buffer_free(&lines);
}

/* Runs every check on the pending change, and plans the boot files that follow it. */
static int check_and_plan(struct command *command, struct boot_files *files, bool previews,
                          struct error *err)
{
    const struct settings *settings = command->settings;

    if (flag_given(&command->arguments, FLAG_SKIP_INVALID))
        db_demote_errors(command->db);
    if (stop_at_faults(command, command->imported ? " (--skip-invalid loads the rest)" : "", err) <
        0)
        return -1;
    files->is_undo = command->undoes;
    /* These faults concern what was loaded, so --skip-invalid must not turn them into warnings. */
    check_removals(command->db, command->reverts ? db_warn : db_fault);
    if (stop_at_faults(command, "", err) < 0 ||
        boot_files_follow(files, command->db, settings, command->reverts, previews, err) < 0 ||
        stop_at_faults(command, "", err) < 0)
        return -1;
    db_validate(command->db);
    if (stop_at_faults(command, "", err) < 0 ||
        check_change(command->db, settings->strict, err) < 0 || check_typos(command->db, err) < 0 ||
        stop_at_faults(command, ", because railyard.conf sets strict = true", err) < 0)
        return -1;
    return 0;
}

int change_check(struct command *command, struct error *err)
{
    struct boot_files files = { 0 };
    int result = check_and_plan(command, &files, true, err);

    boot_files_free(&files);
    return result;
}

int change_finish_with(struct command *command, struct boot_files *files, struct error *err)
{
    if (check_and_plan(command, files, command->dry_run, err) < 0)
        return -1;
    if (command->dry_run) {
        show_preview(command, files);
        return 0;
    }
    if (commit_with_files(command, files, err) < 0)
        return -1;
    if (flag_given(&command->arguments, 'V'))
        show_change(command, stderr);
    fputs(buffer_text(&command->report), stdout);
    return 0;
}

int change_finish(struct command *command, struct error *err)
{
    struct boot_files files = { 0 };
    int result = change_finish_with(command, &files, err);

    boot_files_free(&files);
    return result;
}
