#include "tools/run/launch.h"

#include <inttypes.h>
#include <signal.h>

#include "common/text.h"
#include "db/noderange/noderange.h"
#include "engine/clustershell/preseed.h"
#include "tools/output/results.h"
#include "tools/output/terminal.h"
#include "tools/run/rollout_policy.h"

const struct flag launch_flags[] = {
    { 'l', "user", "USER", "log in as that user, and use sudo" },
    { FLAG_FANOUT, "fanout", "N", "how many nodes at once (256)" },
    { FLAG_CANARY, "canary", "N", "first N nodes; the rest only if those succeed" },
    { FLAG_BATCH, "batch", "N|N%", "that many at a time, one batch after another" },
    { FLAG_MAX_FAILURES, "max-failures", "N", "start no more once more than N have failed" },
    { FLAG_RETRY, "retry", NULL, "the nodes that still owe your latest such work, at its pace" },
    { FLAG_FOLD, "fold", NULL, "print equal output once, under its noderange" },
    { 0 },
};

enum { MOST_OWED_NOTES = 3 };

static void note_spared(struct launch *launch, const struct strlist *nodes)
{
    char *range;

    if (!nodes->count)
        return;
    range = noderange_fold(nodes);
    strlist_addf(&launch->notes,
                 "still undone: %s; a run of that work excluded them, so to reach them put '%s' "
                 "before --retry",
                 range, range);
    free(range);
}

/* Work that this run does not take up must not pass for done. */
static void note_other_owed_work(struct launch *launch)
{
    const struct retry *retry = &launch->retry;
    size_t count = 0;

    FOR_EACH (work, &retry->all) {
        char *text;

        if (work == retry->owed || work->running || count++ >= MOST_OWED_NOTES)
            continue;
        text = owed_describe(work);
        strlist_addf(&launch->notes, "%s owed: %s%s%s", retry->owed ? "also" : "still",
                     text_equal(work->user, launch->user) ? "" : work->user,
                     text_equal(work->user, launch->user) ? "" : "'s ", text);
        if (text_equal(work->user, launch->user))
            note_spared(launch, &work->spared);
        free(text);
    }
    if (count > MOST_OWED_NOTES)
        strlist_addf(&launch->notes, "and %zu more, which railyard runs --owed lists",
                     count - MOST_OWED_NOTES);
}

static bool user_has_owed_work(const struct launch *launch)
{
    FOR_EACH (work, &launch->retry.all)
        if (text_equal(work->user, launch->user))
            return true;
    return false;
}

static int find_nothing_to_retry(struct launch *launch, bool gives_work, struct error *err)
{
    bool is_done = launch->retry.repeats_last_run || !user_has_owed_work(launch);

    if (is_done)
        strlist_addf(&launch->notes, "run %" PRId64 " (%s) left nothing to try again",
                     launch->retry.last.items->id, launch->retry.last.items->command);
    note_other_owed_work(launch);
    if (is_done)
        return 0;
    return error_set(err, ERR_NOT_FOUND,
                     gives_work ? "no node owes this work; give that of the run to try again, or a "
                                  "noderange without --retry"
                                : "the nodes that owe work are all in site.excludenodes");
}

/* Leaves launch->retry.nodes empty if there is nothing to do. */
static int read_retry(struct launch *launch, const struct launcher *launcher, bool gives_work,
                      struct error *err)
{
    struct retry_query query = { launch->settings.state_folder, launch->subcommand->name,
                                 launch->user, launch->nodes.range,
                                 gives_work ? &launch->request.work : NULL };
    struct retry *retry = &launch->retry;
    struct run_policy policy = launch->request.policy;

    if (retry_choose(retry, &query, err) < 0)
        return -1;
    launch->nodes.among = &retry->nodes;
    if (!retry->owed)
        return find_nothing_to_retry(launch, gives_work, err);
    strlist_add_owned(&launch->notes, owed_describe(retry->owed));
    note_other_owed_work(launch);
    if (!gives_work && launcher->needed_again)
        return error_set(err, ERR_USAGE,
                         "give %s of run %" PRId64 " again; its record does not hold that",
                         launcher->needed_again, retry->owed->run);
    if (!retry->nodes.count && retry->spared.count && !launch->nodes.range) {
        note_spared(launch, &retry->spared);
        return error_set(err, ERR_NOT_FOUND, "the nodes to try again are all excluded");
    }
    if (!retry->nodes.count)
        return error_set(err, ERR_NOT_FOUND, "none of the nodes to try again is %s",
                         launch->nodes.range ? "in the noderange" : "outside site.excludenodes");
    if (!gives_work) {
        run_request_free(&launch->request);
        launch->request = run_request_copy(&retry->owed->request);
    }
    run_policy_inherit(&policy, &retry->owed->request.policy);
    launch->request.policy = policy;
    launch->request.is_retry = true;
    return 0;
}

static void print_notes(struct launch *launch)
{
    FOR_EACH (note, &launch->notes)
        terminal_say(stderr, "%s: %s", launch->subcommand->name, *note);
    strlist_free(&launch->notes);
}

static int read_shared(struct launch *launch, const struct launcher *launcher, struct error *err)
{
    const struct arguments *arguments = &launch->arguments;
    int gives_work;

    launch->mode = flag_given(arguments, FLAG_CHECK)     ? JOB_CHECK
                   : flag_given(arguments, FLAG_DRY_RUN) ? JOB_DRY_RUN
                                                         : JOB_APPLY;
    launch->style = (struct print_style){
        launch->subcommand->name,         launch->settings.state_folder,
        flag_given(arguments, FLAG_JSON), flag_given(arguments, FLAG_FOLD),
        launch->mode != JOB_APPLY,
    };
    if (launch->style.json && launch->style.fold)
        return error_set(err, ERR_USAGE, "--json and --fold do not go together");
    if (flag_given(arguments, FLAG_VIA) &&
        !text_equal(flag_value(arguments, FLAG_VIA), "clustershell"))
        return error_set(err, ERR_USAGE, "--via takes only clustershell");
    if (flag_given(arguments, 'l'))
        launch->settings.ssh.user = (char *)flag_value(arguments, 'l');
    launch->nodes.range = arguments->words.count ? arguments->words.items[0] : NULL;
    if (!launch->nodes.range && !flag_given(arguments, FLAG_RETRY))
        return error_set(err, ERR_USAGE, "which nodes? Give a noderange");
    gives_work = launcher->read_work ? launcher->read_work(launch, &launch->request.work, err) : 0;
    if (gives_work < 0 || rollout_policy_read(arguments, &launch->request.policy, err) < 0)
        return -1;
    return flag_given(arguments, FLAG_RETRY) ? read_retry(launch, launcher, gives_work, err) : 0;
}

/* Returns how many nodes it holds, or -1. */
static long count_nodes(const struct launch *launch, const char *range, struct error *err)
{
    struct db *db = db_open(launch->settings.state_folder, DB_READ, err);
    struct strlist nodes = { 0 };
    long count = db && noderange_expand(db, range, &nodes, err) == 0 ? (long)nodes.count : -1;

    strlist_free(&nodes);
    db_close(db);
    return count;
}

bool launch_names_nodes(const struct launch *launch, const char *word)
{
    struct error no_noderange;

    return count_nodes(launch, word, &no_noderange) > 0;
}

int launch_main(const struct command *command, const struct launcher *launcher, struct error *err)
{
    struct launch launch = { command->subcommand, command->arguments, *command->settings,
                             .request.cannot_compare = launcher->cannot_compare,
                             .user = command_user() };
    int status = read_shared(&launch, launcher, err);

    if (status == 0 && (!launch.nodes.among || launch.nodes.among->count))
        status = launcher->execute(&launch, err);
    print_notes(&launch);
    retry_free(&launch.retry);
    run_request_free(&launch.request);
    free(launch.user);
    return status;
}

static void note_other_work(struct launch *launch)
{
    const struct owed_work *owed = launch->retry.owed;
    char *range = noderange_fold(&owed->nodes);

    if (launch->request.work.digest && !owed->request.work.digest)
        strlist_addf(&launch->notes,
                     "still undone: %s; run %" PRId64
                     " is from a release that did not record its work, so if this was the same, "
                     "end it with railyard runs --forget %" PRId64,
                     range, owed->run, owed->run);
    else
        strlist_addf(&launch->notes,
                     "still undone: %s; this was other work than that of run %" PRId64, range,
                     owed->run);
    free(range);
}

/* "excluded" are the nodes that this run's own noderange excludes, sorted. */
static void note_left_out(struct launch *launch, const struct strlist *excluded)
{
    struct strlist spared = { 0 }, others = { 0 };

    FOR_EACH (node, &launch->retry.spared)
        strlist_add(&spared, *node);
    FOR_EACH (node, &launch->retry.left_out)
        strlist_add(strlist_sorted_has(excluded, *node) ? &spared : &others, *node);
    if (others.count) {
        char *range = noderange_fold(&others);

        strlist_addf(&launch->notes, "still undone: %s; %s", range,
                     launch->nodes.range ? "the next --retry takes them"
                                         : "site.excludenodes keeps them out");
        free(range);
    }
    note_spared(launch, &spared);
    strlist_free(&spared);
    strlist_free(&others);
}

/* Fills an empty list for the run's record. The notes are printed last. */
static void find_what_stays_owed(struct launch *launch, struct strlist *spared)
{
    struct error unreadable;

    if (launch->mode != JOB_APPLY)
        return;
    if (launch->nodes.range &&
        owed_find_spared(launch->settings.state_folder, launch->subcommand->name,
                         launch->nodes.range, &launch->rollout.targets->nodes, spared,
                         &unreadable) < 0)
        strlist_addf(&launch->notes,
                     "a later --retry may reach the nodes that this run excluded: %s",
                     unreadable.text);
    if (launch->retry.is_other_work)
        note_other_work(launch);
    else
        note_left_out(launch, spared);
}

int launch_run(struct launch *launch, const char *shown, struct error *err)
{
    struct run_info *info = &launch->rollout.info;
    struct printer *printer;
    struct rollout_observer observer;
    struct strlist spared = { 0 };
    int result, status;
    char *command, *policy;

    launch->rollout.policy =
        rollout_policy_in_force(&launch->request.policy, (size_t)launch->settings.ssh.fanout);

    FOR_EACH (warning, &launch->rollout.targets->warnings)
        strlist_add(&launch->notes, *warning);
    /* "updatenode all | head" must not leave the nodes half done. */
    if (signal(SIGPIPE, SIG_IGN) == SIG_ERR)
        return error_errno(err, "cannot ignore SIGPIPE");
    if (flag_given(&launch->arguments, FLAG_VIA) && launch->mode == JOB_APPLY &&
        clustershell_preseed(&launch->settings, &launch->rollout, &launch->notes, err) < 0)
        return -1;
    print_notes(launch);
    policy = rollout_policy_describe(&launch->request.policy);
    command = xasprintf(
        "%s%s%.200s%s%s%s%s%s", launch->subcommand->name, launch->nodes.range ? " " : "",
        launch->nodes.range ? launch->nodes.range : "", launch->nodes.among ? " --retry" : "",
        launch->mode == JOB_CHECK     ? " --check"
        : launch->mode == JOB_DRY_RUN ? " --dry-run"
                                      : "",
        policy, *shown ? " " : "", shown);
    find_what_stays_owed(launch, &spared);
    *info =
        (struct run_info){ launch->subcommand->name,  launch->user,     command, launch->request,
                           launch->mode != JOB_APPLY, .spared = &spared };
    launch->style.changed = result_word_for_changed(&info->request, info->dry);
    printer = printer_create(&launch->style);
    observer = printer_observer(printer);
    result = rollout_run(&launch->settings, &launch->rollout, &observer, err);
    status = printer_finish(printer);
    info->spared = NULL;
    strlist_free(&spared);
    free(command);
    free(policy);
    return result < 0 ? -1 : status;
}

int launch_on_range(struct launch *launch, const char *shown, struct error *err)
{
    struct targets targets;
    int status = targets_load(&targets, launch->settings.state_folder, &launch->nodes, err);

    launch->rollout.targets = &targets;
    if (status == 0)
        status = launch_run(launch, shown, err);
    launch->rollout.targets = NULL;
    targets_free(&targets);
    return status;
}

static int fill_from_builder(const void *builder, size_t node, struct node_task *task,
                             struct error *err)
{
    return job_builder_fill(builder, node, task, err);
}

int launch_jobs(struct launch *launch, const struct job_builder *builder, const char *shown,
                struct error *err)
{
    int status;

    launch->rollout.targets = job_builder_targets(builder);
    launch->rollout.fill = fill_from_builder;
    launch->rollout.context = builder;
    status = launch_run(launch, shown, err);
    if (status < 0 || !job_builder_has_unknown_names(builder))
        return status;
    strlist_add(&launch->notes, "a synclist names a node or group that is not defined, so a node "
                                "may lack its file; correct the list, and sync again");
    return status ? status : 1;
}
