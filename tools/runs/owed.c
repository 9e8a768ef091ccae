#include "tools/runs/owed.h"

#include <inttypes.h>
#include <limits.h>

#include "common/text.h"
#include "db/noderange/noderange.h"
#include "engine/run/retry.h"
#include "tools/output/json.h"
#include "tools/output/terminal.h"
#include "tools/runs/records.h"

int owed_list(struct command *command, struct error *err)
{
    struct owed_works works = { 0 };
    int result;

    command_close(command); /* on a full disk there can be only one reader at a time */
    result = owed_read(command->settings->state_dir, NULL, &works, err);

    for (size_t i = works.count; result == 0 && i-- > 0;) {
        if (command->json)
            json_print_line(records_owed_to_json(&works.items[i]));
        else
            records_print_owed(&works.items[i], "");
    }
    owed_works_free(&works);
    return result;
}

/* Returns whether any of those nodes owed it, or -1. "chosen" is NULL for all. */
static int forget(struct runs *runs, const struct owed_work *work, const struct strlist *chosen,
                  struct error *err)
{
    struct strlist nodes = { 0 };
    int result = 0;

    FOR_EACH (node, &work->nodes)
        if (!chosen || strlist_sorted_has(chosen, *node))
            strlist_add(&nodes, *node);
    if (nodes.count)
        result = runs_forget(runs, work, &nodes, err) < 0 ? -1 : 1;
    if (result > 0) {
        char *range = noderange_fold(&nodes);

        terminal_say(stdout, "%s: the work of run %" PRId64 " (%s) is no longer owed", range,
                     work->run, work->command);
        free(range);
    }
    strlist_free(&nodes);
    return result;
}

int owed_forget(const struct command *command, const char *word, const char *range,
                struct error *err)
{
    struct owed_works works = { 0 };
    struct strlist chosen = { 0 };
    unsigned long run = 0;
    bool found = false;
    struct runs *runs;
    int result;

    if (!text_equal(word, "all") && !text_to_number(word, 1, LONG_MAX, &run))
        return error_set(err, ERR_USAGE, "--forget takes a run's number or 'all', not '%.100s'",
                         word);
    if (range && noderange_names(command->db, range, RANGE_EXCLUDED_TOO, &chosen, err) < 0)
        return -1;
    runs = runs_open(command->settings->state_dir, true, err);
    result = runs ? runs_owed(runs, NULL, &works, err) : -1;
    FOR_EACH (work, &works) {
        if (result < 0 || (run ? work->run != (int64_t)run : work->running != 0))
            continue;
        result = work->running
                     ? error_set(err, ERR_REFUSED, "run %" PRId64 " is still going", work->running)
                     : forget(runs, work, range ? &chosen : NULL, err);
        found = found || result > 0;
    }
    runs_close(runs);
    owed_works_free(&works);
    strlist_free(&chosen);
    if (result >= 0 && run && !found)
        return error_set(
            err, ERR_NOT_FOUND,
            "no such node owes work under run %lu; railyard runs --owed lists what is owed", run);
    return result < 0 ? -1 : 0;
}
