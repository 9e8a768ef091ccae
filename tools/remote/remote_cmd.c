#include "tools/remote/remote_cmd.h"

#include <inttypes.h>
#include <signal.h>

#include "common/text.h"
#include "db/noderange/noderange.h"
#include "engine/clustershell/preseed.h"
#include "tools/output/results.h"
#include "tools/output/terminal.h"
#include "tools/remote/rollout_flags.h"

const struct flag remote_cmd_flags[] = {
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

static void note_spared(struct remote_cmd *remote, const struct strlist *nodes)
{
    char *range;

    if (!nodes->count)
        return;
    range = noderange_fold(nodes);
    strlist_addf(&remote->notes,
                 "still undone: %s; a run of that work excluded them, so to reach them put '%s' "
                 "before --retry",
                 range, range);
    free(range);
}

/* Work that this run does not take up must not pass for done. */
static void note_other_owed_work(struct remote_cmd *remote)
{
    const struct retry *retry = &remote->retry;
    size_t count = 0;

    FOR_EACH (work, &retry->all) {
        char *text;

        if (work == retry->owed || work->running || count++ >= MOST_OWED_NOTES)
            continue;
        text = owed_describe(work);
        strlist_addf(&remote->notes, "%s owed: %s%s%s", retry->owed ? "also" : "still",
                     text_equal(work->user, remote->user) ? "" : work->user,
                     text_equal(work->user, remote->user) ? "" : "'s ", text);
        if (text_equal(work->user, remote->user))
            note_spared(remote, &work->spared);
        free(text);
    }
    if (count > MOST_OWED_NOTES)
        strlist_addf(&remote->notes, "and %zu more, which railyard runs --owed lists",
                     count - MOST_OWED_NOTES);
}

static bool user_has_owed_work(const struct remote_cmd *remote)
{
    FOR_EACH (work, &remote->retry.all)
        if (text_equal(work->user, remote->user))
            return true;
    return false;
}

static int find_nothing_to_retry(struct remote_cmd *remote, bool gives_work, struct error *err)
{
    bool is_done = remote->retry.repeats_last_run || !user_has_owed_work(remote);

    if (is_done)
        strlist_addf(&remote->notes, "run %" PRId64 " (%s) left nothing to try again",
                     remote->retry.last.items->id, remote->retry.last.items->command);
    note_other_owed_work(remote);
    if (is_done)
        return 0;
    return error_set(err, ERR_NOT_FOUND,
                     gives_work ? "no node owes this work; give that of the run to try again, or a "
                                  "noderange without --retry"
                                : "the nodes that owe work are all in site.excludenodes");
}

/* Leaves launch->retry.nodes empty if there is nothing to do. */
static int read_retry(struct remote_cmd *remote, const struct remote_cmd_ops *ops, bool gives_work,
                      struct error *err)
{
    struct retry_query query = { remote->settings.state_dir, remote->subcommand->name, remote->user,
                                 remote->nodes.range, gives_work ? &remote->request.work : NULL };
    struct retry *retry = &remote->retry;
    struct run_policy policy = remote->request.policy;

    if (retry_choose(retry, &query, err) < 0)
        return -1;
    remote->nodes.among = &retry->nodes;
    if (!retry->owed)
        return find_nothing_to_retry(remote, gives_work, err);
    strlist_add_owned(&remote->notes, owed_describe(retry->owed));
    note_other_owed_work(remote);
    if (!gives_work && ops->needed_again)
        return error_set(err, ERR_USAGE,
                         "give %s of run %" PRId64 " again; its record does not hold that",
                         ops->needed_again, retry->owed->run);
    if (!retry->nodes.count && retry->spared.count && !remote->nodes.range) {
        note_spared(remote, &retry->spared);
        return error_set(err, ERR_NOT_FOUND, "the nodes to try again are all excluded");
    }
    if (!retry->nodes.count)
        return error_set(err, ERR_NOT_FOUND, "none of the nodes to try again is %s",
                         remote->nodes.range ? "in the noderange" : "outside site.excludenodes");
    if (!gives_work) {
        run_request_free(&remote->request);
        remote->request = run_request_copy(&retry->owed->request);
    }
    run_policy_inherit(&policy, &retry->owed->request.policy);
    remote->request.policy = policy;
    remote->request.is_retry = true;
    return 0;
}

static void print_notes(struct remote_cmd *remote)
{
    FOR_EACH (note, &remote->notes)
        terminal_say(stderr, "%s: %s", remote->subcommand->name, *note);
    strlist_free(&remote->notes);
}

static int read_shared(struct remote_cmd *remote, const struct remote_cmd_ops *ops,
                       struct error *err)
{
    const struct arguments *arguments = &remote->arguments;
    int gives_work;

    remote->mode = flag_given(arguments, FLAG_CHECK)     ? JOB_CHECK
                   : flag_given(arguments, FLAG_DRY_RUN) ? JOB_DRY_RUN
                                                         : JOB_APPLY;
    remote->style = (struct print_style){
        remote->subcommand->name,         remote->settings.state_dir,
        flag_given(arguments, FLAG_JSON), flag_given(arguments, FLAG_FOLD),
        remote->mode != JOB_APPLY,
    };
    if (remote->style.json && remote->style.fold)
        return error_set(err, ERR_USAGE, "--json and --fold do not go together");
    if (flag_given(arguments, FLAG_VIA) &&
        !text_equal(flag_value(arguments, FLAG_VIA), "clustershell"))
        return error_set(err, ERR_USAGE, "--via takes only clustershell");
    if (flag_given(arguments, 'l'))
        remote->settings.ssh.user = (char *)flag_value(arguments, 'l');
    remote->nodes.range = arguments->words.count ? arguments->words.items[0] : NULL;
    if (!remote->nodes.range && !flag_given(arguments, FLAG_RETRY))
        return error_set(err, ERR_USAGE, "which nodes? Give a noderange");
    gives_work = ops->read_work ? ops->read_work(remote, &remote->request.work, err) : 0;
    if (gives_work < 0 || rollout_policy_read(arguments, &remote->request.policy, err) < 0)
        return -1;
    return flag_given(arguments, FLAG_RETRY) ? read_retry(remote, ops, gives_work, err) : 0;
}

/* Returns how many nodes it holds, or -1. */
static long count_nodes(const struct remote_cmd *remote, const char *range, struct error *err)
{
    struct db *db = db_open(remote->settings.state_dir, DB_READ, err);
    struct strlist nodes = { 0 };
    long count = db && noderange_expand(db, range, &nodes, err) == 0 ? (long)nodes.count : -1;

    strlist_free(&nodes);
    db_close(db);
    return count;
}

bool remote_cmd_names_nodes(const struct remote_cmd *remote, const char *word)
{
    struct error no_noderange;

    return count_nodes(remote, word, &no_noderange) > 0;
}

int remote_cmd_main(const struct command *command, const struct remote_cmd_ops *ops,
                    struct error *err)
{
    struct remote_cmd remote = { command->subcommand, command->arguments, *command->settings,
                                 .request.cannot_compare = ops->cannot_compare,
                                 .user = command_user() };
    int status = read_shared(&remote, ops, err);

    if (status == 0 && (!remote.nodes.among || remote.nodes.among->count))
        status = ops->execute(&remote, err);
    print_notes(&remote);
    retry_free(&remote.retry);
    run_request_free(&remote.request);
    free(remote.user);
    return status;
}

static void note_other_work(struct remote_cmd *remote)
{
    const struct owed_work *owed = remote->retry.owed;
    char *range = noderange_fold(&owed->nodes);

    if (remote->request.work.digest && !owed->request.work.digest)
        strlist_addf(&remote->notes,
                     "still undone: %s; run %" PRId64
                     " is from a release that did not record its work, so if this was the same, "
                     "end it with railyard runs --forget %" PRId64,
                     range, owed->run, owed->run);
    else
        strlist_addf(&remote->notes,
                     "still undone: %s; this was other work than that of run %" PRId64, range,
                     owed->run);
    free(range);
}

/* "excluded" are the nodes that this run's own noderange excludes, sorted. */
static void note_left_out(struct remote_cmd *remote, const struct strlist *excluded)
{
    struct strlist spared = { 0 }, others = { 0 };

    FOR_EACH (node, &remote->retry.spared)
        strlist_add(&spared, *node);
    FOR_EACH (node, &remote->retry.left_out)
        strlist_add(strlist_sorted_has(excluded, *node) ? &spared : &others, *node);
    if (others.count) {
        char *range = noderange_fold(&others);

        strlist_addf(&remote->notes, "still undone: %s; %s", range,
                     remote->nodes.range ? "the next --retry takes them"
                                         : "site.excludenodes keeps them out");
        free(range);
    }
    note_spared(remote, &spared);
    strlist_free(&spared);
    strlist_free(&others);
}

/* Fills an empty list for the run's record. The notes are printed last. */
static void find_what_stays_owed(struct remote_cmd *remote, struct strlist *spared)
{
    struct error unreadable;

    if (remote->mode != JOB_APPLY)
        return;
    if (remote->nodes.range &&
        owed_find_spared(remote->settings.state_dir, remote->subcommand->name, remote->nodes.range,
                         &remote->rollout.targets->nodes, spared, &unreadable) < 0)
        strlist_addf(&remote->notes,
                     "a later --retry may reach the nodes that this run excluded: %s",
                     unreadable.text);
    if (remote->retry.is_other_work)
        note_other_work(remote);
    else
        note_left_out(remote, spared);
}

int remote_cmd_run(struct remote_cmd *remote, const char *shown, struct error *err)
{
    struct run_info *info = &remote->rollout.info;
    struct printer *printer;
    struct rollout_observer observer;
    struct strlist spared = { 0 };
    int result, status;
    char *command, *policy;

    remote->rollout.policy =
        rollout_policy_in_force(&remote->request.policy, (size_t)remote->settings.ssh.fanout);

    FOR_EACH (warning, &remote->rollout.targets->warnings)
        strlist_add(&remote->notes, *warning);
    /* "updatenode all | head" must not leave the nodes half done. */
    if (signal(SIGPIPE, SIG_IGN) == SIG_ERR)
        return error_errno(err, "cannot ignore SIGPIPE");
    if (flag_given(&remote->arguments, FLAG_VIA) && remote->mode == JOB_APPLY &&
        clustershell_preseed(&remote->settings, &remote->rollout, &remote->notes, err) < 0)
        return -1;
    print_notes(remote);
    policy = rollout_policy_describe(&remote->request.policy);
    command = xasprintf(
        "%s%s%.200s%s%s%s%s%s", remote->subcommand->name, remote->nodes.range ? " " : "",
        remote->nodes.range ? remote->nodes.range : "", remote->nodes.among ? " --retry" : "",
        remote->mode == JOB_CHECK     ? " --check"
        : remote->mode == JOB_DRY_RUN ? " --dry-run"
                                      : "",
        policy, *shown ? " " : "", shown);
    find_what_stays_owed(remote, &spared);
    *info =
        (struct run_info){ remote->subcommand->name,  remote->user,     command, remote->request,
                           remote->mode != JOB_APPLY, .spared = &spared };
    remote->style.changed = result_word_for_changed(&info->request, info->dry);
    printer = printer_create(&remote->style);
    observer = printer_observer(printer);
    result = rollout_run(&remote->settings, &remote->rollout, &observer, err);
    status = printer_finish(printer);
    info->spared = NULL;
    strlist_free(&spared);
    free(command);
    free(policy);
    return result < 0 ? -1 : status;
}

int remote_cmd_run_on_range(struct remote_cmd *remote, const char *shown, struct error *err)
{
    struct targets targets;
    int status = targets_load(&targets, remote->settings.state_dir, &remote->nodes, err);

    remote->rollout.targets = &targets;
    if (status == 0)
        status = remote_cmd_run(remote, shown, err);
    remote->rollout.targets = NULL;
    targets_free(&targets);
    return status;
}

static int fill_from_builder(const void *builder, size_t node, struct node_task *task,
                             struct error *err)
{
    return job_builder_fill(builder, node, task, err);
}

int remote_cmd_run_jobs(struct remote_cmd *remote, const struct job_builder *builder,
                        const char *shown, struct error *err)
{
    int status;

    remote->rollout.targets = job_builder_targets(builder);
    remote->rollout.fill = fill_from_builder;
    remote->rollout.context = builder;
    status = remote_cmd_run(remote, shown, err);
    if (status < 0 || !job_builder_has_unknown_names(builder))
        return status;
    strlist_add(&remote->notes, "a synclist names a node or group that is not defined, so a node "
                                "may lack its file; correct the list, and sync again");
    return status ? status : 1;
}
