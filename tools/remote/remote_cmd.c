#include "tools/remote/remote_cmd.h"

#include <signal.h>

#include "common/text.h"
#include "db/noderange/noderange.h"
#include "engine/clustershell/preseed.h"
#include "tools/output/results.h"
#include "tools/output/shell_line.h"
#include "tools/output/terminal.h"
#include "tools/remote/diffs.h"
#include "tools/remote/interface.h"
#include "tools/remote/rollout_flags.h"

const struct flag remote_cmd_flags[] = {
    { 'l', "user", "USER", "log in as USER, and use sudo" },
    REMOTE_PACING_FLAGS,
    { 0 },
};

/* Plans a --retry. Leaves remote->retry.nodes empty if there is nothing to do. */
static int read_retry(struct remote_cmd *remote, const struct remote_cmd_ops *ops, bool gives_work,
                      struct error *err)
{
    const struct retry_query query = { .state_dir = remote->settings.state_dir,
                                       .subcommand = remote->subcommand->name,
                                       .user = remote->user,
                                       .range = remote->nodes.range,
                                       .gives_work = gives_work,
                                       .only_checks = remote->mode == JOB_CHECK,
                                       .needed_again = ops->needed_again };

    remote->nodes.among = &remote->retry.nodes;
    return retry_plan(&remote->retry, &query, &remote->request, &remote->notes, err);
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
    remote->style.capture = ops->capture;
    remote->style.only_changes = flag_given(arguments, FLAG_ONLY_CHANGES);
    remote->style.cannot_compare = ops->cannot_compare;
    if (remote->style.json && remote->style.fold)
        return error_set(err, ERR_USAGE, "--json and --fold cannot be used together");
    if (flag_given(arguments, FLAG_VIA) &&
        !text_equal(flag_value(arguments, FLAG_VIA), "clustershell"))
        return error_set(err, ERR_USAGE, "--via takes only clustershell");
    remote->style.diff = remote->rollout.shows_diffs = flag_given(arguments, FLAG_DIFF);
    if (remote->style.diff && diffs_check_program(err) < 0)
        return -1;
    if (flag_given(arguments, 'l'))
        remote->settings.ssh.user = (char *)flag_value(arguments, 'l');
    remote->nodes.range = arguments->words.count ? arguments->words.items[0] : NULL;
    if (!remote->nodes.range && !ops->has_default_nodes && !flag_given(arguments, FLAG_RETRY))
        return error_set(err, ERR_USAGE, "no nodes were named; give a noderange");
    gives_work = ops->read_work ? ops->read_work(remote, &remote->request.work, err) : 0;
    if (gives_work < 0 || rollout_policy_read(arguments, &remote->request.policy, err) < 0)
        return -1;
    return flag_given(arguments, FLAG_RETRY) ? read_retry(remote, ops, gives_work, err) : 0;
}

/* Returns the number of nodes in the noderange, or -1 with *err set. */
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
    struct remote_cmd remote = { command->subcommand,
                                 command->arguments,
                                 *command->settings,
                                 .rollout.transport = &ssh_agent_transport,
                                 .request.cannot_compare = ops->cannot_compare,
                                 .user = command_user(),
                                 .command = command };
    int status = read_shared(&remote, ops, err);

    if (status == 0 && (!remote.nodes.among || remote.nodes.among->count))
        status = ops->execute(&remote, err);
    print_notes(&remote);
    retry_free(&remote.retry);
    run_request_free(&remote.request);
    free(remote.user);
    return status;
}

static int run(struct remote_cmd *remote, const char *shown, struct error *err)
{
    struct run_info *info = &remote->rollout.info;
    struct printer *printer;
    struct rollout_observer observer;
    const struct strlist *spared =
        remote->nodes.among ? &remote->retry.excluded : &remote->rollout.targets->spared;
    int result, status;
    char *command, *policy, *line;

    if (rollout_policy_apply(remote, &remote->rollout.targets->nodes, err) < 0)
        return -1;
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
    remote->request.last_change = remote->rollout.targets->last_change;
    /* These notes are printed after the run. */
    if (remote->mode == JOB_APPLY)
        retry_note_remaining(&remote->retry, &remote->request, &remote->notes);
    *info = (struct run_info){ remote->subcommand->name,
                               remote->user,
                               command,
                               remote->request,
                               remote->mode != JOB_APPLY,
                               .spared = spared,
                               .ungated = &remote->retry.ungated,
                               .undone = remote->undone };
    info->command_line = line = shell_line_of(remote->command->argc, remote->command->argv);
    remote->style.changed = result_word_for_changed(&info->request, info->dry);
    printer = printer_create(&remote->style);
    observer = printer_observer(printer);
    result = rollout_run(&remote->settings, &remote->rollout, &observer, err);
    status = printer_finish(printer);
    free(command);
    free(policy);
    free(line);
    return result < 0 ? -1 : status;
}

int remote_cmd_run(struct remote_cmd *remote, const char *shown, struct error *err)
{
    int status = run(remote, shown, err);

    rollout_policy_release(remote);
    return status;
}

int remote_cmd_run_on_range(struct remote_cmd *remote, const char *shown, struct error *err)
{
    struct targets targets;
    int status = targets_load(&targets, remote->settings.state_dir, &remote->nodes, err);

    remote->rollout.targets = &targets;
    remote->style.interface = remote->interface;
    if (status == 0 && remote->interface)
        status = interface_readdress(&targets, remote->settings.state_dir, remote->interface, err);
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
