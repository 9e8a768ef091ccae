/* railyard history and railyard undo. */
#include <inttypes.h>
#include <limits.h>

#include "common/text.h"
#include "tools/frame/command.h"
#include "tools/frame/differences.h"
#include "tools/frame/json.h"

/* Leaves *number as it is if the text is NULL. */
static int read_number(const char *text, int64_t *number, struct error *err)
{
    unsigned long value;

    if (!text)
        return 0;
    if (!text_to_number(text, 1, INT_MAX, &value))
        return error_set(err, ERR_USAGE, "'%.100s' is not a number from 1 up", text);
    *number = (int64_t)value;
    return 0;
}

static int read_id(const struct arguments *arguments, int64_t *id, struct error *err)
{
    if (words_expect(arguments, 0, 1, "", err) < 0)
        return -1;
    return read_number(arguments->words.count ? arguments->words.items[0] : NULL, id, err);
}

static json_t *id_json(int64_t id)
{
    return id ? json_integer(id) : json_null();
}

static void print_json(const struct change *change, const char *stamp, const struct steps *steps)
{
    json_t *line = json_object();

    json_put(line, "id", id_json(change->id));
    json_put_text(line, "time", stamp);
    json_put_text(line, "user", change->authorship.user);
    json_put_text(line, "command", change->authorship.command);
    json_put(line, "undoes", id_json(change->authorship.undoes));
    json_put(line, "undone_by", id_json(change->undone_by));
    json_put(line, "changes", differences_json(steps));
    json_print_line(line);
}

static void print_heading(const struct change *change, const char *stamp)
{
    struct buffer line = { 0 };

    buffer_printf(&line, "%" PRId64 "  %s  ", change->id, stamp);
    add_visibly(&line, change->authorship.user);
    buffer_add_text(&line, "  ");
    add_visibly(&line, change->authorship.command);
    if (change->authorship.undoes)
        buffer_printf(&line, "  (undoes %" PRId64 ")", change->authorship.undoes);
    if (change->undone_by)
        buffer_printf(&line, "  (undone by %" PRId64 ")", change->undone_by);
    puts(buffer_text(&line));
    buffer_free(&line);
}

static void print_change(const struct command *command, const struct change *change)
{
    struct steps steps = { 0 };
    char stamp[40] = "";
    struct tm local;

    if (localtime_r(&change->time, &local))
        strftime(stamp, sizeof(stamp), command->json ? "%FT%T%z" : "%F %T", &local);
    if (!flag_given(&command->arguments, 's'))
        history_steps(command->db, change->id, &steps);
    if (command->json) {
        print_json(change, stamp, &steps);
    } else {
        print_heading(change, stamp);
        differences_print(&steps, false, "    ", stdout);
    }
    free(steps.items);
}

static int history(struct command *command, struct error *err)
{
    struct changes changes = { 0 };
    int64_t id = 0, most = INT_MAX;
    bool found = false;

    if (read_id(&command->arguments, &id, err) < 0 ||
        read_number(flag_value(&command->arguments, 'n'), &most, err) < 0)
        return -1;
    history_changes(command->db, &changes);
    for (size_t i = 0; i < changes.count; i++) {
        if (id ? changes.items[i].id == id : changes.count - i <= (size_t)most) {
            print_change(command, &changes.items[i]);
            found = true;
        }
    }
    free(changes.items);
    return id && !found ? error_set(err, ERR_NOT_FOUND, "there is no change %" PRId64, id) : 0;
}

static int undo(struct command *command, struct error *err)
{
    if (read_id(&command->arguments, &command->undoes, err) < 0 ||
        history_undo(command->db, &command->undoes, err) < 0)
        return -1;
    buffer_printf(&command->report, "Change %" PRId64 " has been undone.\n", command->undoes);
    return 0;
}

static const struct flag history_flags[] = { { 'n', NULL, true }, { 's', "short" }, { 0 } };

const struct verb verb_history = {
    .name = "history",
    .summary = "show who changed what, and when",
    .usage = "usage: railyard history [-s] [--json] [-n COUNT | ID]\n"
             "  -n COUNT  only the latest changes\n"
             "  -s        leave out the values\n",
    .perform = history,
    .flags = history_flags,
    .traits = VERB_ANSWERS,
};

const struct verb verb_undo = {
    .name = "undo",
    .summary = "take a change back",
    .usage = "usage: railyard undo [-V] [--dry-run] [ID]\n"
             "Without an ID, the latest change that stands and is no undo itself.\n",
    .perform = undo,
    .traits = VERB_CHANGES,
};
