/* The diagnose command, which shows the state of a run, groups its failed nodes by cause, and says
 * what to do about each group. */
#include <string.h>

#include "common/text.h"
#include "db/noderange/noderange.h"
#include "engine/identity/boot_proof.h"
#include "engine/node_buckets.h"
#include "engine/run/retry.h"
#include "tools/cli/command.h"
#include "tools/output/json.h"
#include "tools/output/results.h"
#include "tools/output/terminal.h"
#include "tools/output/timestamp.h"
#include "tools/runs/advice.h"
#include "tools/runs/records.h"
#include "tools/scheduler/volcano.h"

enum { SHOWN_EVENTS = 10, SHOWN_OWED = 5, FLAG_VOLCANO = FLAG_OWN };

static const struct flag flags[] = {
    { FLAG_VOLCANO, "volcano", "NAMESPACE/JOB", "diagnose a Volcano job instead, using kubectl" },
    { 0 },
};

static enum failure failure_of(const struct run_record *run, const struct node_record *node)
{
    return text_equal(records_result(run, node), "unknown") ? FAIL_RUN_DIED : node->failure;
}

/* A group's key is "RESULT:FAILURE:CAUSE", where FAILURE is the number of an enum failure. */
static struct node_bucket *add_to_group(struct node_bucket **buckets, const char *result,
                                        enum failure failure, const char *cause, const char *node)
{
    char *key = xasprintf("%s:%d:%s", result, (int)failure, cause);
    struct node_bucket *bucket = node_buckets_add(buckets, key, node);

    free(key);
    return bucket;
}
static void gather(struct node_bucket **buckets, const struct run_record *run,
                   const struct node_record *node)
{
    const char *result = records_result(run, node);
    char *cause = advice_generalize(node->cause ? node->cause : "not started", node->node);
    struct node_bucket *bucket =
        add_to_group(buckets, result, failure_of(run, node), cause, node->node);

    if (bucket->nodes.count == 1 && node->cause && !text_equal(cause, node->cause)) {
        bucket->example = xasprintf("%s: %s", node->node, node->cause);
        bucket->example_is_cause = true;
    } else if (!bucket->example && node->last_line &&
               (node->failure == FAIL_EXIT_STATUS || !node->failure)) {
        bucket->example = xasprintf("%s printed last: %s", node->node, node->last_line);
    }
    free(cause);
}

/* Returns the advice on how to repeat a run. --retry ignores dry runs and boots. A plain
 * "updatenode --retry" repeats the latest owed work, which is this run's only if "is_latest". */
static char *way_to_repeat(const struct run_record *run, bool is_latest, const char *range)
{
    if (run->dry)
        return xstrdup("run the same command again");
    if (text_equal(run->subcommand, "boot"))
        return xasprintf("run 'updatenode %s'", range);
    if (text_equal(run->subcommand, "updatenode") && is_latest)
        return xstrdup("run 'updatenode --retry'");
    return xasprintf("run the same %s with --retry", run->subcommand);
}

/* Returns the advice for nodes that a run excluded, which --retry skips unless a noderange names
 * them. */
static char *way_to_reach_spared(const struct run_record *run, const char *range)
{
    return xasprintf("run '%s %s --retry', followed by the same work", run->subcommand, range);
}

static json_t *describe_bucket(const struct run_record *run, bool is_latest,
                               const struct strlist *spared, const struct node_bucket *bucket)
{
    char *result = xstrndup(bucket->key, strcspn(bucket->key, ":"));
    char *cause;
    enum failure failure = (enum failure)strtol(bucket->key + strlen(result) + 1, &cause, 10);
    /* A single node needs no general wording, so its own cause is shown instead. */
    bool is_own_cause = bucket->nodes.count == 1 && bucket->example_is_cause;
    char *range = noderange_fold(&bucket->nodes);
    json_t *object = json_must(json_pack("{sI}", "count", (json_int_t)bucket->nodes.count));

    json_put_text(object, "nodes", range);
    json_put_text(object, "result", result);
    json_put_text(object, "cause",
                  is_own_cause ? bucket->example + strlen(bucket->nodes.items[0]) + strlen(": ")
                               : cause + 1);
    json_put_if_set(object, "failure", failure_name(failure));
    if (bucket->example && !is_own_cause)
        json_put_text(object, "example", bucket->example);
    if (!text_equal(result, RUNS_RUNNING) && !text_equal(result, RUNS_WAITING)) {
        char *quoted = advice_quote_range(range);
        char *again =
            text_equal(result, "undone") && strlist_sorted_has(spared, bucket->nodes.items[0])
                ? way_to_reach_spared(run, quoted)
                : way_to_repeat(run, is_latest, quoted);
        char *advice = advice_for(failure, &(struct advice_context){ .range = range,
                                                                     .node = bucket->nodes.items[0],
                                                                     .run = run->id,
                                                                     .again = again });

        json_put_text(object, "next", advice);
        free(advice);
        free(again);
        free(quoted);
    }
    free(result);
    free(range);
    return object;
}

/* Adds a node that has succeeded in the run, but is not finished. */
static void gather_owing(struct node_bucket **buckets, const struct run_record *run,
                         const struct owed_work *owed, const char *node)
{
    if (strlist_sorted_has(&owed->ungated, node))
        add_to_group(
            buckets, "ungated", FAIL_GATE,
            strlist_sorted_has(&owed->failed, node)
                ? "the work is done, but the gate has rejected it, and has not passed it since"
                : "the work is done, but the gate has not tested it",
            node);
    else if (run->state == RUN_ABANDONED && run->request.policy.flags[POLICY_DRAIN].number)
        add_to_group(buckets, "undone", FAIL_RUN_DIED,
                     "the work has succeeded, but the node may still be drained in Slurm", node);
}

/* "left_out" are the nodes that owe the run's work but were not part of the run. */
static json_t *describe_causes(const struct run_record *run, bool is_latest,
                               const struct node_records *nodes, const struct strlist *left_out,
                               const struct owed_work *owed)
{
    json_t *causes = json_must(json_array());
    const struct strlist *spared = &owed->spared;
    struct node_bucket *buckets = NULL;

    FOR_EACH (node, nodes) {
        if (!result_is_success(node->result))
            gather(&buckets, run, node);
        else if (!owed->running && owed->run == run->id &&
                 strlist_sorted_has(&owed->nodes, node->node))
            gather_owing(&buckets, run, owed, node->node);
    }
    node_buckets_sort_by_size(&buckets);
    FOR_EACH (node, left_out)
        add_to_group(
            &buckets, "undone", FAIL_NOT_STARTED,
            strlist_sorted_has(spared, *node)
                ? "it owes the work, but a run of this work excluded it"
                : "another run of this work left it, and it was outside this one's noderange",
            *node);
    for (const struct node_bucket *bucket = buckets; bucket; bucket = bucket->hh.next)
        json_push(causes, describe_bucket(run, is_latest, spared, bucket));
    node_buckets_free(&buckets);
    return causes;
}

static json_t *describe_events(const struct run_record *run, bool for_json)
{
    json_t *events = json_must(json_array());
    struct strlist lines = { 0 };

    strlist_split(&lines, run->events, "\n");
    for (size_t i = lines.count > SHOWN_EVENTS ? lines.count - SHOWN_EVENTS : 0; i < lines.count;
         i++) {
        json_t *event = json_must(json_object());
        char *text;

        json_put_text(event, "time", timestamp_of(strtod(lines.items[i], &text), for_json).text);
        json_put_text(event, "text", text + strspn(text, " "));
        json_push(events, event);
    }
    strlist_free(&lines);
    return events;
}

/* Prints a member of a JSON object between two texts, or nothing if the object lacks that key. */
static void print_member(const char *before, const json_t *object, const char *key,
                         const char *after)
{
    char *text = json_to_text(json_object_get(object, key));

    if (text)
        terminal_say(stdout, "%s%s%s", before, text, after);
    free(text);
}

static void print_cause(const json_t *cause)
{
    const char *result = json_string_value(json_object_get(cause, "result"));

    printf("\n%lld ", json_integer_value(json_object_get(cause, "count")));
    terminal_paint(stdout, result, result);
    print_member(": ", cause, "nodes", "");
    print_member("  ", cause, "cause", "");
    print_member("  (", cause, "example", ")");
    print_member("  next: ", cause, "next", "");
}

static void print_other_work(const struct owed_works *others)
{
    puts("\nwork of other runs that is still owed:");
    for (size_t i = 0; i < others->count && i < SHOWN_OWED; i++)
        records_print_owed(&others->items[i], "  ");
    if (others->count > SHOWN_OWED)
        printf("  and %zu more, which railyard runs --owed lists\n", others->count - SHOWN_OWED);
    puts("  next: give that command with --retry; or give the work up with railyard runs --forget "
         "RUN");
}

static void print_diagnosis(const json_t *causes, const struct owed_works *others,
                            const json_t *events)
{
    for (size_t i = 0; i < json_array_size(causes); i++)
        print_cause(json_array_get(causes, i));
    if (!json_array_size(causes))
        puts(others->count ? "\nEvery node of this run succeeded." : "\nEvery node succeeded.");
    if (others->count)
        print_other_work(others);
    if (json_array_size(events))
        puts("\nlast events:");
    for (size_t i = 0; i < json_array_size(events); i++) {
        const json_t *event = json_array_get(events, i);

        printf("  %s", json_string_value(json_object_get(event, "time")));
        print_member("  ", event, "text", "");
    }
}

static int compare_with_record(const void *name, const void *record)
{
    return strcmp(name, ((const struct node_record *)record)->node);
}

static bool is_work_of(const struct owed_work *work, const struct run_record *run)
{
    return !run->dry && text_equal(work->subcommand, run->subcommand) &&
           text_equal(work->user, run->user) &&
           run_work_equal(&work->request.work, &run->request.work);
}

static bool is_latest_owed(const struct owed_works *owed, const struct run_record *run)
{
    FOR_EACH (work, owed)
        if (text_equal(work->subcommand, run->subcommand) && text_equal(work->user, run->user))
            return is_work_of(work, run);
    return true;
}

/* Returns how the host of a boot was proven. A boot has one node, whose report is loaded. */
static enum proof proof_of_boot(const struct run_record *run, const struct node_records *nodes)
{
    const char *text =
        text_equal(run->subcommand, "boot") && nodes->count ? nodes->items->report : NULL;
    json_t *report = text ? json_loads(text, 0, NULL) : NULL;
    enum proof proof = proof_from_name(json_string_value(json_object_get(report, "proof")));

    json_decref(report);
    return proof;
}

/* A boot that needed no secret succeeds without proof, so no cause names the remedy. */
static void print_proof(enum proof proof, const struct node_record *node)
{
    terminal_say(stdout, "%s was %s.", node->node, boot_proof_words(proof));
    if (proof == PROOF_NONE && result_is_success(node->result))
        terminal_say(stdout,
                     "To give it its host keys and root's password, run 'railyard approve %s'.",
                     node->node);
}

static void diagnose_run(const struct command *command, const struct run_record *run,
                         const struct node_records *nodes, const struct owed_works *owed)
{
    json_t *object = records_run_to_json(run, nodes), *other_work = json_must(json_array());
    struct owed_works others = { 0 }; /* shallow copies */
    struct owed_work own = { 0 };     /* a shallow copy */
    struct strlist left_out = { 0 };
    enum proof proof = proof_of_boot(run, nodes);

    json_put_if_set(object, "proof", proof_name(proof));
    FOR_EACH (work, owed) {
        if (is_work_of(work, run)) {
            own = *work;
            FOR_EACH (node, &work->nodes)
                if (!nodes->count || !bsearch(*node, nodes->items, nodes->count,
                                              sizeof(*nodes->items), compare_with_record))
                    strlist_add(&left_out, *node);
        } else if (!work->running) {
            *APPEND(&others) = *work;
            json_push(other_work, records_owed_to_json(work));
        }
    }
    json_put(object, "causes",
             describe_causes(run, is_latest_owed(owed, run), nodes, &left_out, &own));
    json_put(object, "owed", other_work);
    json_put(object, "events", describe_events(run, command->json));
    if (command->json) {
        json_print_line(object);
    } else {
        records_print_heading(run, nodes);
        if (proof)
            print_proof(proof, nodes->items);
        print_diagnosis(json_object_get(object, "causes"), &others,
                        json_object_get(object, "events"));
        json_decref(object);
    }
    strlist_free(&left_out);
    free(others.items);
}

static int execute(struct command *command, struct error *err)
{
    const struct arguments *arguments = &command->arguments;
    struct run_records found = { 0 };
    struct node_records nodes = { 0 };
    struct owed_works owed = { 0 };
    struct runs *runs;
    int result = -1;

    if (words_expect(arguments, 0, !flag_given(arguments, FLAG_VOLCANO), "", err) < 0)
        return -1;
    if (flag_given(arguments, FLAG_VOLCANO))
        return volcano_diagnose(flag_value(arguments, FLAG_VOLCANO), command->json, err);
    runs = runs_open(command->settings->state_dir, false, err);
    if (runs && records_find(runs, arguments->words.count ? arguments->words.items[0] : NULL,
                             &found, err) == 0)
        result = runs_nodes(runs, found.items->id, &nodes, err);
    if (result == 0 && nodes.count && text_equal(found.items->subcommand, "boot"))
        result = runs_load_node(runs, found.items->id, nodes.items, err);
    runs_close(runs);
    if (result == 0)
        result = owed_read(command->settings->state_dir, NULL, &owed, err);
    if (result == 0)
        diagnose_run(command, found.items, &nodes, &owed);
    owed_works_free(&owed);
    node_records_free(&nodes);
    run_records_free(&found);
    return result;
}

const struct subcommand cmd_diagnose = {
    .name = "diagnose",
    .summary = "explain why nodes failed in a run, and what to do",
    .usage = "Usage: railyard diagnose [RUN | --volcano NAMESPACE/JOB] [--json]\n"
             "Shows a run's phase, its node counts, its failures grouped by cause, and its last\n"
             "events. The default is the newest run, even if it has not ended. Changes nothing.\n",
    .operands = "last",
    .execute = execute,
    .flags = flags,
    .traits = CMD_JSON | CMD_OWN_DB,
};
