/* The rollback command, which has the nodes put back the files that a recorded run has changed. */
#include <inttypes.h>

#include "common/text.h"
#include "db/noderange/noderange.h"
#include "tools/remote/remote_cmd.h"
#include "tools/runs/records.h"

/* What the record says that the run has done on the chosen nodes. */
struct run_effects {
    const struct run_record *run;
    struct strlist nodes;        /* Files have changed on these, or may have. They are sorted. */
    struct strlist kept;         /* This has a word of common/wire/rollback.h for each of them. */
    struct node_bucket *scripts; /* These scripts have changed, or may have changed, the nodes. */
    const struct job_builder *builder;
};

static bool syncs_files(const struct run_work *work, const char *script)
{
    const struct builtin *builtin = builtin_find(script);

    return (!work->run_scripts && !work->install_packages) ||
           (builtin && builtin->part == PART_FILES);
}

/* Returns "kept" with what one script's subjects add to it. */
static const char *read_subjects(const json_t *subjects, const char *kept)
{
    for (size_t i = 0; i < json_array_size(subjects); i++) {
        const json_t *backup = json_object_get(json_array_get(subjects, i), ROLLBACK_SUBJECT_KEY);

        if (backup && !text_equal(kept, ROLLBACK_PARTLY_KEPT))
            kept = json_is_true(backup) ? ROLLBACK_ALL_KEPT : ROLLBACK_PARTLY_KEPT;
    }
    return kept;
}

static void read_report(struct run_effects *effects, const struct node_record *node)
{
    json_t *report = node->report ? json_loads(node->report, 0, NULL) : NULL;
    const json_t *scripts = json_object_get(report, "scripts");
    const char *kept = report ? NULL : ROLLBACK_UNKNOWN;
    struct strlist others = { 0 };

    for (size_t i = 0; i < json_array_size(scripts); i++) {
        const json_t *script = json_array_get(scripts, i),
                     *subjects = json_object_get(script, "subjects");
        const char *name = json_string_at(script, "name"),
                   *result = json_string_at(script, "result");

        if (!syncs_files(&effects->run->request.work, name)) {
            if (name && (text_equal(result, "changed") || text_equal(result, "failed")))
                strlist_add_once(&others, name);
        } else if (subjects) {
            kept = read_subjects(subjects, kept);
        } else if (!kept && node->began > 0 && text_equal(node->result, "failed")) {
            kept = ROLLBACK_UNKNOWN;
        }
    }
    if (kept) {
        strlist_add(&effects->nodes, node->node);
        strlist_add(&effects->kept, kept);
    }
    if (others.count) {
        char *names = strlist_join(&others, ", ");

        node_buckets_add(&effects->scripts, names, node->node);
        free(names);
    }
    strlist_free(&others);
    json_decref(report);
}

/* "chosen" is sorted, or NULL for all nodes of the run. */
static int read_effects(struct runs *runs, const struct strlist *chosen,
                        struct run_effects *effects, struct error *err)
{
    struct node_records nodes = { 0 };
    int result = runs_nodes(runs, effects->run->id, &nodes, err);
    bool has_any = false;

    FOR_EACH (node, &nodes) {
        if (result < 0 || (chosen && !strlist_sorted_has(chosen, node->node)))
            continue;
        has_any = true;
        if (text_equal(node->result, "unchanged") || text_equal(node->result, "skipped") ||
            text_equal(node->result, "unreachable"))
            continue;
        result = runs_load_node(runs, effects->run->id, node, err);
        if (result == 0)
            read_report(effects, node);
        node_record_free(node);
    }
    node_records_free(&nodes);
    if (result == 0 && !has_any)
        return error_set(err, ERR_NOT_FOUND, "none of these nodes was part of run %" PRId64,
                         effects->run->id);
    return result;
}

static void note_owed_work(struct remote_cmd *remote, const struct run_record *run)
{
    struct owed_works works = { 0 };
    struct error only_a_note;

    if (owed_read(remote->settings.state_dir, run->subcommand, &works, &only_a_note) == 0)
        FOR_EACH (work, &works)
            if (work->run == run->id)
                strlist_addf(&remote->notes,
                             "'%s --retry' would still carry run %" PRId64 " on; to give it up, "
                             "run 'railyard runs --forget %" PRId64 "'",
                             run->subcommand, run->id, run->id);
    owed_works_free(&works);
}

static void note_scripts(struct run_effects *effects, struct strlist *notes)
{
    node_buckets_sort_by_name(&effects->scripts);
    for (const struct node_bucket *bucket = effects->scripts; bucket; bucket = bucket->hh.next) {
        char *range = noderange_fold(&bucket->nodes);

        strlist_addf(notes, "%s: cannot take back the work of %s", range, bucket->key);
        free(range);
    }
}

static void note_left_out(const struct run_effects *effects, const struct strlist *reached,
                          struct strlist *notes)
{
    struct strlist others = { 0 };

    FOR_EACH (node, &effects->nodes)
        if (!strlist_sorted_has(reached, *node))
            strlist_add(&others, *node);
    if (others.count) {
        char *range = noderange_fold(&others);

        strlist_addf(notes, "%s: left out, as no longer defined or in site.excludenodes", range);
        free(range);
    }
    strlist_free(&others);
}

static int fill(const void *context, size_t node, struct node_task *task, struct error *err)
{
    const struct run_effects *effects = context;
    struct job_script *script;

    if (job_builder_fill(effects->builder, node, task, err) < 0)
        return -1;
    script = job_add_script(&task->job, "rollback", PART_FILES);
    script->kind = SCRIPT_ROLLBACK;
    strlist_add(&script->words, run_key_of(effects->run->began).text);
    strlist_add(&script->words,
                effects->kept.items[strlist_sorted_find(&effects->nodes, task->job.node)]);
    return 0;
}

/* The builder supplies the variables of the EXECUTE scripts. */
static int run_jobs(struct remote_cmd *remote, struct run_effects *effects,
                    const struct targets *chosen, struct error *err)
{
    struct job_spec request = { .nodes.among = &effects->nodes, .mode = remote->mode };
    unsigned long seconds = JOB_DEFAULT_TIME_LIMIT;
    struct job_builder *builder;
    struct targets targets;
    char *shown;
    int status;

    if (flag_number(&remote->arguments, 't', "-t", 1, LONGEST_TIME_LIMIT, &seconds, err) < 0)
        return -1;
    request.time_limit = (unsigned)seconds;
    effects->builder = builder =
        job_builder_create(&remote->settings, &request, &remote->notes, err);
    if (!builder)
        return -1;
    targets = *job_builder_targets(builder);
    targets.spared = chosen->spared;
    targets.warnings = chosen->warnings;
    note_left_out(effects, &targets.nodes, &remote->notes);
    remote->rollout.targets = &targets;
    remote->rollout.fill = fill;
    remote->rollout.context = effects;
    remote->style.frames_scripts = true;
    shown = xasprintf("of run %" PRId64, effects->run->id);
    status = remote_cmd_run(remote, shown, err);
    remote->rollout.targets = NULL;
    job_builder_free(builder);
    free(shown);
    return status;
}

static int roll_back(struct remote_cmd *remote, const struct run_record *run, struct error *err)
{
    bool has_selector = remote->nodes.range || remote->nodes.among;
    struct run_effects effects = { .run = run };
    struct targets chosen = { 0 };
    int status =
        has_selector ? targets_load(&chosen, remote->settings.state_dir, &remote->nodes, err) : 0;
    struct runs *runs = status == 0 ? runs_open(remote->settings.state_dir, false, err) : NULL;

    status = runs ? read_effects(runs, has_selector ? &chosen.nodes : NULL, &effects, err) : -1;
    runs_close(runs);
    if (status == 0) {
        note_scripts(&effects, &remote->notes);
        note_owed_work(remote, run);
        if (effects.nodes.count)
            status = run_jobs(remote, &effects, &chosen, err);
        else if (effects.scripts)
            status =
                error_set(err, ERR_REFUSED,
                          "run %" PRId64
                          " changed no synced file on these nodes, and only those can be put back",
                          run->id);
        else
            strlist_addf(&remote->notes, "run %" PRId64 " changed no file on these nodes", run->id);
    }
    strlist_free(&effects.nodes);
    strlist_free(&effects.kept);
    node_buckets_free(&effects.scripts);
    targets_free(&chosen);
    return status;
}

/* rollback() has moved the run behind the noderange. Free *found even after a failure. */
static int find_run(const struct remote_cmd *remote, struct run_records *found, struct error *err)
{
    struct runs *runs = runs_open(remote->settings.state_dir, false, err);
    int result = runs ? records_find(runs, remote->arguments.words.items[1], found, err) : -1;
    const struct run_record *run = found->items;
    const char *obstacle;

    runs_close(runs);
    if (result < 0)
        return -1;
    obstacle = run->dry ? "was a dry run, and changed nothing"
               : !run->request.keeps_files
                   ? "kept no old files; only updatenode and the copies to nodes do"
               : run->state == RUN_RUNNING ? "is still running; wait for it to end, or interrupt it"
                                           : NULL;
    return obstacle ? error_set(err, ERR_REFUSED, "run %" PRId64 " (%.300s) %s", run->id,
                                run->command, obstacle)
                    : 0;
}

static int read_work(const struct remote_cmd *remote, struct run_work *work, struct error *err)
{
    struct run_records found = { 0 };
    int result = find_run(remote, &found, err);

    if (result == 0)
        work->digest = xstrdup(digest_of_text(run_key_of(found.items->began).text).text);
    run_records_free(&found);
    return result < 0 ? -1 : 1;
}

static int execute(struct remote_cmd *remote, struct error *err)
{
    struct run_records found = { 0 };
    int status = find_run(remote, &found, err) < 0 ? -1 : roll_back(remote, found.items, err);

    run_records_free(&found);
    return status;
}

static int rollback(struct command *command, struct error *err)
{
    static const struct remote_cmd_ops ops = { .read_work = read_work,
                                               .has_default_nodes = true,
                                               .execute = execute };
    const struct arguments *given = &command->arguments;
    size_t first = given->words.count && !given->words.items[0]; /* --retry came before any word */
    struct command copy = *command;
    const char *words[2];

    if (words_expect(given, first + 1, first + 2, "the number of a run, from railyard runs", err) <
        0)
        return -1;
    words[0] = given->words.count > first + 1 ? given->words.items[first + 1] : NULL;
    words[1] = given->words.items[first];
    copy.arguments.words.items = words;
    copy.arguments.words.count = ARRAY_LENGTH(words);
    return remote_cmd_main(&copy, &ops, err);
}

static const struct flag flags[] = {
    REMOTE_DRY_RUN,
    REMOTE_DIFF,
    { 't', "timeout", "SECONDS", "the time limit (default 3600)" },
    { 0 },
};

const struct subcommand cmd_rollback = {
    .name = "rollback",
    .summary = "put back the files that a run has changed on nodes",
    .usage = "Usage: railyard rollback RUN [NODERANGE] [OPTION]...\n"
             "A file that has changed since the run is left as it is.\n" REMOTE_EXIT_STATUS,
    .operands = "RUN NODERANGE",
    .execute = rollback,
    .flags = flags,
    .family_flags = remote_cmd_flags,
    .traits = REMOTE_TRAITS,
};
