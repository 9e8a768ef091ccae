/* The rollback command, which has the nodes put back the files that a recorded run has changed. */
#include <inttypes.h>

#include "common/text.h"
#include "db/noderange/noderange.h"
#include "tools/remote/remote_cmd.h"
#include "tools/runs/records.h"
#include "tools/runs/run_effects.h"

enum { MOST_ROLLBACKS = 1000 };

struct rollback_jobs {
    const struct run_effects *effects;
    const struct job_builder *builder;
};

static void note_owed_work(struct remote_cmd *remote, const struct run_record *run)
{
    struct owed_works works = { 0 };
    struct error only_a_note;

    if (owed_read(remote->settings.state_dir, run->subcommand, &works, &only_a_note) == 0)
        FOR_EACH (work, &works)
            if (text_equal(work->user, run->user) &&
                run_work_equal(&work->request.work, &run->request.work))
                strlist_addf(&remote->notes,
                             "'%s --retry' would still carry run %" PRId64 " on; to give it up, "
                             "run 'railyard runs --forget %" PRId64 "'",
                             run->subcommand, run->id, work->run);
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
    const struct rollback_jobs *jobs = context;
    const struct run_effects *effects = jobs->effects;
    struct job_script *script;

    if (job_builder_fill(jobs->builder, node, task, err) < 0)
        return -1;
    script = job_add_script(&task->job, "rollback", PART_FILES);
    script->kind = SCRIPT_ROLLBACK;
    strlist_add(&script->words, run_key_of(effects->run->began).text);
    strlist_add(&script->words,
                effects->kept.items[strlist_sorted_find(&effects->nodes, task->job.node)]);
    return 0;
}

/* The builder supplies the variables of the EXECUTE scripts. */
static int run_jobs(struct remote_cmd *remote, const struct run_effects *effects,
                    const struct targets *chosen, struct error *err)
{
    struct job_spec request = { .nodes.among = &effects->nodes, .mode = remote->mode };
    unsigned long seconds = JOB_DEFAULT_TIME_LIMIT;
    struct rollback_jobs jobs = { .effects = effects };
    struct job_builder *builder;
    struct targets targets;
    char *shown;
    int status;

    if (flag_number(&remote->arguments, 't', "-t", 1, LONGEST_TIME_LIMIT, &seconds, err) < 0)
        return -1;
    request.time_limit = (unsigned)seconds;
    jobs.builder = builder = job_builder_create(&remote->settings, &request, &remote->notes, err);
    if (!builder)
        return -1;
    targets = *job_builder_targets(builder);
    targets.spared = chosen->spared;
    targets.warnings = chosen->warnings;
    note_left_out(effects, &targets.nodes, &remote->notes);
    remote->rollout.targets = &targets;
    remote->rollout.fill = fill;
    remote->rollout.context = &jobs;
    remote->undone = effects->run;
    if (effects->runs.count)
        remote->takeover = (struct drain_takeover){ &effects->only_files, effects->runs.items,
                                                    effects->run_counts };
    remote->style.frames_scripts = true;
    shown = xasprintf("of run %" PRId64, effects->run->id);
    status = remote_cmd_run(remote, shown, err);
    remote->rollout.targets = NULL;
    job_builder_free(builder);
    free(shown);
    return status;
}

static bool means_last(const struct remote_cmd *remote)
{
    return text_equal(remote->arguments.words.items[1], "last");
}

static int roll_back(struct remote_cmd *remote, const struct run_record *run, struct error *err)
{
    bool has_selector = remote->nodes.range || remote->nodes.among;
    struct run_effects effects = { .run = run };
    struct targets chosen = { 0 };
    int status =
        has_selector ? targets_load(&chosen, remote->settings.state_dir, &remote->nodes, err) : 0;
    struct runs *runs = status == 0 ? runs_open(remote->settings.state_dir, false, err) : NULL;

    status = runs ? run_effects_read(runs, has_selector ? &chosen.nodes : NULL, &effects, err) : -1;
    if (status == 0 && remote->request.policy.flags[POLICY_DRAIN].number)
        status = run_effects_read_retries(runs, &effects, err);
    runs_close(runs);
    if (status == 0) {
        if (means_last(remote))
            strlist_addf(&remote->notes, "the last run is %" PRId64 ", by %s: %.300s", run->id,
                         run->user, run->command);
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
    run_effects_free(&effects);
    targets_free(&chosen);
    return status;
}

/* Passes over dry runs and rollbacks, so that "last" means the same run in a preview, in the
 * rollback itself and in a retry. */
static int find_last(struct runs *runs, struct run_records *found, struct error *err)
{
    const struct run_filter real = { .not_dry = true, .most = MOST_ROLLBACKS };
    struct run_records recent = { 0 };
    struct run_filter last = { 0 };
    int result = runs_find(runs, &real, &recent, err);

    FOR_EACH (run, &recent)
        if (!last.id && !text_equal(run->subcommand, "rollback"))
            last.id = run->id;
    run_records_free(&recent);
    if (result == 0 && last.id)
        result = runs_find(runs, &last, found, err);
    if (result == 0 && !found->count)
        return error_set(err, ERR_NOT_FOUND, "no run that could have changed a file is on record");
    return result;
}

/* rollback() has moved the run behind the noderange. Free *found even after a failure. */
static int find_run(const struct remote_cmd *remote, struct run_records *found, struct error *err)
{
    struct runs *runs = runs_open(remote->settings.state_dir, false, err);
    int result = !runs ? -1
                 : means_last(remote)
                     ? find_last(runs, found, err)
                     : records_find(runs, remote->arguments.words.items[1], found, err);
    const struct run_record *run = found->items;
    const char *obstacle;

    runs_close(runs);
    if (result < 0 || !run)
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
