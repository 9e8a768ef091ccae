/* makeknownhosts.c - the makeknownhosts command, which records or removes the nodes' SSH host
 * keys. */
#include "db/cluster/cluster.h"
#include "engine/hosts/known_hosts_edit.h"
#include "tools/output/results.h"
#include "tools/remote/remote_cmd.h"

static const struct flag flags[] = {
    { 'r', "remove", NULL, "remove the nodes' keys, for example after replacing a node" },
    { 'd', NULL, NULL, "the same as -r" },
    { 'V', "verbose", NULL, "say where the keys come from, and print a debug log" },
    { 'l', "user", "USER", "log in as USER" },
    { 0 },
};

static int fill(const void *context, size_t node, struct node_task *task, struct error *err)
{
    static const struct shell_command nothing = { "true" };

    (void)context, (void)node, (void)err;
    job_add_script(&task->job, nothing.text, PART_SCRIPTS);
    task->shell = &nothing;
    return 0;
}

/* Logs in to each node, which records a new host key. The user has asked for exactly that, so
 * new keys are accepted even if ssh.host_keys is "strict". */
static int log_in_to_nodes(struct remote_cmd *remote, const struct targets *targets,
                           struct error *err)
{
    static char accept_new[] = "accept-new";

    remote->settings.ssh.host_keys = accept_new;
    remote->rollout.targets = targets;
    remote->rollout.transport = &ssh_shell_transport;
    remote->rollout.fill = fill;
    remote->style.quiet = true;
    return remote_cmd_run(remote, "", err);
}

static int record(struct remote_cmd *remote, const struct targets *targets, const char *dir,
                  struct error *err)
{
    int shared = known_hosts_edit_add_shared(&remote->settings, targets, dir, err);

    if (shared >= 0 && flag_given(&remote->arguments, 'V'))
        strlist_addf(&remote->notes, "%s holds %s", dir,
                     shared ? "the nodes' keys" : "no keys, so the nodes are asked for theirs");
    return shared ? (shared < 0 ? -1 : 0) : log_in_to_nodes(remote, targets, err);
}

static int execute(struct remote_cmd *remote, struct error *err)
{
    const struct arguments *arguments = &remote->arguments;
    struct targets targets = { 0 };
    const char *settings_dir;
    struct db *db;
    char *dir;
    int status;

    if (words_expect(arguments, 0, 1, "", err) < 0)
        return -1;
    db = db_open(remote->settings.state_dir, DB_READ, err);
    if (!db)
        return -1;
    settings_dir = site_value(db, "xcatconfdir");
    dir = xasprintf("%s/hostkeys", settings_dir ? settings_dir : "/etc/xcat");
    status = targets_read(&targets, db, &remote->nodes, err);
    db_close(db);
    if (status == 0 && (flag_given(arguments, 'r') || flag_given(arguments, 'd')))
        status = known_hosts_edit_remove(&remote->settings, &targets, &remote->notes, err);
    else if (status == 0)
        status = record(remote, &targets, dir, err);
    targets_free(&targets);
    free(dir);
    return status;
}

static int makeknownhosts(struct command *command, struct error *err)
{
    return remote_cmd_main(
        command, &(struct remote_cmd_ops){ .cannot_compare = true, .execute = execute }, err);
}

const struct subcommand cmd_makeknownhosts = {
    .name = "makeknownhosts",
    .summary = "record the nodes' SSH host keys, or remove them",
    .usage = "Usage: makeknownhosts NODERANGE [OPTION]...\n"
             "Records each node's SSH host key. If the site has xCAT's shared host keys, those\n"
             "are recorded; otherwise it logs in to each node. A changed key is refused.\n",
    .operands = "NODERANGE",
    .execute = makeknownhosts,
    .flags = flags,
    .family_flags = remote_cmd_flags,
    .traits = REMOTE_TRAITS,
};
