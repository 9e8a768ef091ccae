/* The history command, which lists and prunes the changes to the definitions. */
#include <inttypes.h>
#include <limits.h>
#include <time.h>

#include "common/text.h"
#include "db/objects/names.h"
#include "tools/cli/command.h"
#include "tools/cli/since.h"
#include "tools/database/attribute_filter.h"
#include "tools/database/change_id.h"
#include "tools/database/node_trail.h"
#include "tools/output/differences.h"
#include "tools/output/json.h"
#include "tools/output/terminal.h"
#include "tools/output/timestamp.h"

enum { FLAG_PRUNE = FLAG_OWN, FLAG_NODE, FLAG_USER, FLAG_ATTRIBUTE, FLAG_SINCE };

/* The changes that the command line asks for. */
struct history_query {
    int64_t id;
    unsigned long most;
    time_t since;
    const char *user, *node, *attribute;
    struct node_trail trail;
    struct attribute_filter filter;
};

/* The changes to print, the newest first. If the query has a node or an attribute, "diffs" holds
 * the part of each that concerns those. */
struct chosen_changes {
    struct chosen_change {
        const struct history_entry *entry;
        struct row_diffs diffs;
    } * items;
    size_t count;
};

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

/* Frees the change's differences. */
static void print_change(const struct command *command, struct chosen_change *chosen)
{
    const struct history_entry *change = chosen->entry;
    struct timestamp stamp = timestamp_of((double)change->time, command->json);

    if (flag_given(&command->arguments, 's'))
        chosen->diffs.count = 0;
    else if (!chosen->diffs.count)
        history_diffs(command->db, change->id, &chosen->diffs);
    if (command->json) {
        print_json(change, stamp.text, &chosen->diffs);
    } else {
        print_heading(change, stamp.text);
        differences_print(&chosen->diffs, false, "    ", stdout);
    }
    free(chosen->diffs.items);
}

static bool has_other_flags(const struct arguments *arguments)
{
    FOR_EACH (flag, &arguments->flags)
        if (flag->key != FLAG_PRUNE && flag->key != FLAG_DRY_RUN)
            return true;
    return false;
}

static int prune(struct command *command, struct error *err)
{
    const struct arguments *arguments = &command->arguments;
    unsigned long days = 0;
    int64_t count;

    if (arguments->words.count || has_other_flags(arguments))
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

/* Returns whether the query asks for the change. It must see every change, the newest first. */
static bool matches(struct db *db, struct history_query *query, struct chosen_change *chosen)
{
    const struct history_entry *change = chosen->entry;
    bool is_wanted = (!query->id || change->id == query->id) && change->time >= query->since &&
                     (!query->user || text_equal(change->change_meta.user, query->user));

    if (!query->node && !query->attribute)
        return is_wanted;
    /* A change that is not wanted may still rename the node, or show that a name was in use. */
    if (is_wanted || query->node || query->filter.unknown.kind)
        history_diffs(db, change->id, &chosen->diffs);
    if (query->node)
        node_trail_step(&query->trail, &chosen->diffs);
    if (query->attribute)
        attribute_filter_apply(&query->filter, &chosen->diffs);
    return is_wanted && chosen->diffs.count;
}

static int check_query(struct db *db, const struct history_query *query, bool has_id,
                       struct error *err)
{
    if (query->id && !has_id)
        return error_set(err, ERR_NOT_FOUND, "there is no change %" PRId64, query->id);
    if (query->node && !query->trail.was_found)
        return error_set(
            err, ERR_NOT_FOUND, "no node is or was named '%.200s'%s", query->node,
            object_exists(db, TYPE_GROUP, query->node) ? "; give one of the group's members" : "");
    if (!query->filter.unknown.kind)
        return 0;
    *err = query->filter.unknown;
    return -1;
}

static int list(const struct command *command, struct history_query *query, struct error *err)
{
    struct history_entries changes = { 0 };
    struct chosen_changes chosen = { 0 };
    bool has_id = false;
    int result;

    history_changes(command->db, &changes);
    for (size_t i = changes.count; i-- > 0 && chosen.count < query->most;) {
        struct chosen_change change = { .entry = &changes.items[i] };

        has_id = has_id || change.entry->id == query->id;
        if (matches(command->db, query, &change))
            *APPEND(&chosen) = change;
        else
            free(change.diffs.items);
    }
    result = check_query(command->db, query, has_id, err);
    for (size_t i = chosen.count; i-- > 0;) {
        if (result == 0)
            print_change(command, &chosen.items[i]);
        else
            free(chosen.items[i].diffs.items);
    }
    free(chosen.items);
    free(changes.items);
    return result;
}

static int history(struct command *command, struct error *err)
{
    const struct arguments *arguments = &command->arguments;
    struct history_query query = { .most = INT_MAX,
                                   .user = flag_value(arguments, FLAG_USER),
                                   .node = flag_value(arguments, FLAG_NODE),
                                   .attribute = flag_value(arguments, FLAG_ATTRIBUTE) };
    int result;

    if (flag_given(arguments, FLAG_PRUNE))
        return prune(command, err);
    if (change_id_read(arguments, &query.id, err) < 0 ||
        flag_number(arguments, 'n', "-n", 1, INT_MAX, &query.most, err) < 0 ||
        since_parse(flag_value(arguments, FLAG_SINCE), &query.since, err) < 0)
        return -1;
    if (query.node)
        node_trail_begin(&query.trail, command->db, query.node);
    if (query.attribute)
        attribute_filter_init(&query.filter, command->db, query.attribute);
    result = list(command, &query, err);
    node_trail_free(&query.trail);
    attribute_filter_free(&query.filter);
    return result;
}

static const struct flag history_flags[] = {
    { 'n', NULL, "COUNT", "show only the latest COUNT changes" },
    { 's', "short", NULL, "do not show the changed values" },
    { FLAG_NODE, "node", "NODE", "only what changed this node or its groups" },
    { FLAG_USER, "user", "USER", "only the changes of this user" },
    { FLAG_ATTRIBUTE, "attribute", "NAME", "only the changes of this attribute or TABLE.COLUMN" },
    { FLAG_SINCE, "since", "TIME", SINCE_HELP },
    { FLAG_PRUNE, "prune", "DAYS", "remove changes older than DAYS days; 0 removes all" },
    { FLAG_DRY_RUN, "dry-run", NULL, "with --prune, only count the changes" },
    { 0 },
};

const struct subcommand cmd_history = {
    .name = "history",
    .summary = "show who changed what, and when",
    .usage = "Usage: railyard history [OPTION]... [ID]\n"
             "       railyard history --prune DAYS [--dry-run]\n",
    .execute = history,
    .flags = history_flags,
    .traits = CMD_JSON,
};
