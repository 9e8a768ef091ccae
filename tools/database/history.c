/* The history command, which lists and prunes the changes to the definitions. */
#include <inttypes.h>
#include <limits.h>
#include <time.h>

#include "common/text.h"
#include "tools/cli/command.h"
#include "tools/database/change_id.h"
#include "tools/output/differences.h"
#include "tools/output/json.h"
#include "tools/output/terminal.h"
#include "tools/output/timestamp.h"

enum { FLAG_PRUNE = FLAG_OWN };

static json_t *id_json(int64_t id)
{
    return id ? json_integer(id) : json_null();
}

static void print_json(const struct history_entry *change, const char *stamp,
                       const struct row_diffs *diffs)
{
    json_t *line = json_object();

    json_put(line, "id", id_json(change->id));
    json_put_text(line, "time", stamp);
    json_put_text(line, "user", change->change_meta.user);
    json_put_text(line, "command", change->change_meta.command);
    json_put(line, "undoes", id_json(change->change_meta.undoes));
    json_put(line, "undone_by", id_json(change->undone_by));
    json_put(line, "changes", differences_json(diffs));
    json_print_line(line);
}

static void print_heading(const struct history_entry *change, const char *stamp)
{
    struct buffer line = { 0 };

    buffer_printf(&line, "%" PRId64 "  %s  ", change->id, stamp);
    terminal_add_escaped(&line, change->change_meta.user);
    buffer_add_text(&line, "  ");
    terminal_add_escaped(&line, change->change_meta.command);
    if (change->change_meta.undoes)
        buffer_printf(&line, "  (undoes %" PRId64 ")", change->change_meta.undoes);
    if (change->undone_by)
        buffer_printf(&line, "  (undone by %" PRId64 ")", change->undone_by);
    puts(buffer_text(&line));
    buffer_free(&line);
}

static void print_change(const struct command *command, const struct history_entry *change)
{
    struct row_diffs diffs = { 0 };
    struct timestamp stamp = timestamp_of((double)change->time, command->json);

    if (!flag_given(&command->arguments, 's'))
        history_diffs(command->db, change->id, &diffs);
    if (command->json) {
        print_json(change, stamp.text, &diffs);
    } else {
        print_heading(change, stamp.text);
        differences_print(&diffs, false, "    ", stdout);
    }
    free(diffs.items);
}

static int prune(struct command *command, struct error *err)
{
    const struct arguments *arguments = &command->arguments;
    unsigned long days = 0;
    int64_t count;

    if (arguments->words.count || flag_given(arguments, 'n') || flag_given(arguments, 's') ||
        command->json)
        return error_set(err, ERR_USAGE, "--prune can be combined only with --dry-run");
    if (flag_number(arguments, FLAG_PRUNE, "--prune", 0, 36500, &days, err) < 0)
        return -1;
    command_close(command);
    count = history_prune(command->settings->state_dir,
                          days ? time(NULL) - (time_t)days * SECONDS_A_DAY : (time_t)INT64_MAX,
                          command->dry_run, err);
    if (count >= 0)
        printf("%" PRId64 " change%s %s removed from history.\n", count, count == 1 ? "" : "s",
               command->dry_run ? "would be"
               : count == 1     ? "was"
                                : "were");
    return count < 0 ? -1 : 0;
}

static int history(struct command *command, struct error *err)
{
    struct history_entries changes = { 0 };
    unsigned long most = INT_MAX;
    int64_t id = 0;
    bool found = false;

    if (flag_given(&command->arguments, FLAG_PRUNE))
        return prune(command, err);
    if (change_id_read(&command->arguments, &id, err) < 0 ||
        flag_number(&command->arguments, 'n', "-n", 1, INT_MAX, &most, err) < 0)
        return -1;
    history_changes(command->db, &changes);
    for (size_t i = 0; i < changes.count; i++) {
        if (id ? changes.items[i].id == id : changes.count - i <= most) {
            print_change(command, &changes.items[i]);
            found = true;
        }
    }
    free(changes.items);
    return id && !found ? error_set(err, ERR_NOT_FOUND, "there is no change %" PRId64, id) : 0;
}

static const struct flag history_flags[] = {
    { 'n', NULL, "COUNT", "show only the latest COUNT changes" },
    { 's', "short", NULL, "do not show the changed values" },
    { FLAG_PRUNE, "prune", "DAYS", "remove changes older than DAYS days; 0 removes all" },
    { FLAG_DRY_RUN, "dry-run", NULL, "with --prune, only count the changes" },
    { 0 },
};

const struct subcommand cmd_history = {
    .name = "history",
    .summary = "show who changed what, and when",
    .usage = "Usage: railyard history [-s] [--json] [-n COUNT | ID]\n"
             "       railyard history --prune DAYS [--dry-run]\n",
    .execute = history,
    .flags = history_flags,
    .traits = CMD_JSON,
};
