#include "tools/runs/records.h"

#include <inttypes.h>
#include <limits.h>

#include "common/text.h"
#include "db/noderange/noderange.h"
#include "tools/output/json.h"
#include "tools/output/results.h"
#include "tools/output/terminal.h"
#include "tools/output/timestamp.h"

int records_find(struct runs *runs, const char *word, struct run_records *found, struct error *err)
{
    unsigned long id = 0;

    if (word && !text_equal(word, "last") && !text_to_number(word, 1, LONG_MAX, &id))
        return error_set(err, ERR_USAGE,
                         "a run is a number or 'last', not '%.100s'; to list the runs of a node, "
                         "use railyard runs --node NODE",
                         word);
    if (runs_find(runs, &(struct run_filter){ (int64_t)id, .most = 1 }, found, err) < 0)
        return -1;
    if (found->count)
        return 0;
    if (id)
        return error_set(err, ERR_NOT_FOUND,
                         "run %lu is not on record; railyard runs lists those that are", id);
    return error_set(err, ERR_NOT_FOUND, "no run is on record");
}

const char *records_state(const struct run_record *run)
{
    static const char *const names[] = {
        [RUN_RUNNING] = "going", [RUN_ENDED] = "ended", [RUN_ABANDONED] = "abandoned"
    };

    return names[run->state];
}

const char *records_result(const struct run_record *run, const struct node_record *node)
{
    if (run->state == RUN_RUNNING || node->ended > 0)
        return node->result;
    return text_equal(node->result, RUNS_RUNNING) || text_equal(node->result, RUNS_WAITING)
               ? "unknown"
               : node->result;
}

const char *records_word(const struct run_record *run, const char *result)
{
    return text_equal(result, "changed") ? result_word_for_changed(&run->request, run->dry)
                                         : result;
}

static const char *phase_of(const struct run_record *run)
{
    return run->phase ? run->phase : "starting";
}

/* Counts the nodes per result. Results that no node has are left out. */
static json_t *count_results(const struct run_record *run, const struct node_records *nodes)
{
    static const char *const results[] = { "unchanged", "changed",    "failed",     "unreachable",
                                           "skipped",   RUNS_RUNNING, RUNS_WAITING, "unknown" };
    json_t *counts = json_must(json_object());

    for (size_t i = 0; i < ARRAY_LENGTH(results); i++) {
        json_int_t count = 0;

        FOR_EACH (node, nodes)
            count += text_equal(records_result(run, node), results[i]);
        if (count)
            json_put(counts, results[i], json_integer(count));
    }
    return counts;
}

json_t *records_run_to_json(const struct run_record *run, const struct node_records *nodes)
{
    json_t *object = json_must(json_pack("{sI}", "run", (json_int_t)run->id));

    json_put_text(object, "command", run->command);
    json_put_text(object, "user", run->user);
    json_put_text(object, "began", timestamp_of(run->began, true).text);
    if (run->state == RUN_ENDED)
        json_put(object, "seconds", json_real(run->ended - run->began));
    json_put_text(object, "state", records_state(run));
    json_put_text(object, "phase", phase_of(run));
    json_put(object, "dry_run", json_boolean(run->dry));
    json_put(object, "counts", count_results(run, nodes));
    return object;
}

char *records_counts(const struct run_record *run, const struct node_records *nodes)
{
    json_t *counts = count_results(run, nodes), *count;
    struct buffer text = { 0 };
    const char *result;

    json_object_foreach (counts, result, count)
        buffer_printf(&text, "%s%lld %s", text.length ? ", " : "", json_integer_value(count),
                      records_word(run, result));
    json_decref(counts);
    return buffer_take(&text);
}

void records_print_heading(const struct run_record *run, const struct node_records *nodes)
{
    const char *phase = phase_of(run);
    char *counts = records_counts(run, nodes);

    terminal_say(stdout, "run %" PRId64 ": %s", run->id, run->command);
    terminal_say(stdout, "began: %s, by %s", timestamp_of(run->began, false).text, run->user);
    if (run->state == RUN_ENDED)
        terminal_say(stdout, "phase: %s, after %.2f s", phase, run->ended - run->began);
    else
        terminal_say(stdout, "phase: %s; %s", phase,
                     run->state == RUN_RUNNING ? "still going"
                                               : "abandoned, since its process died");
    printf("nodes: %s\n", counts);
    free(counts);
}

json_t *records_owed_to_json(const struct owed_work *work)
{
    json_t *object = json_must(json_pack("{sI, sI}", "run", (json_int_t)work->run, "count",
                                         (json_int_t)work->nodes.count));
    char *range = noderange_fold(&work->nodes), *ungated = noderange_fold(&work->ungated);

    json_put_text(object, "command", work->command);
    json_put_text(object, "user", work->user);
    json_put_text(object, "nodes", range);
    json_put_if_set(object, "ungated", *ungated ? ungated : NULL);
    free(ungated);
    free(range);
    return object;
}

void records_print_owed(const struct owed_work *work, const char *indent)
{
    char *range = noderange_fold(&work->nodes), *spared = noderange_fold(&work->spared);
    char *ungated = noderange_fold(&work->ungated);

    terminal_say(stdout, "%s%" PRId64 "  %s  %s  (%sowed by %s%s%s%s%s%s)", indent, work->run,
                 work->user, work->command, work->running ? "going; " : "", range,
                 work->has_earlier_runs ? ", some from earlier runs" : "",
                 *ungated ? "; only the gate by " : "", ungated,
                 work->spared.count ? "; --retry needs a noderange for the excluded " : "", spared);
    free(ungated);
    free(spared);
    free(range);
}
