/* makeknownhosts.c - the makeknownhosts command, which records or removes the nodes' SSH host
 * keys. */
#include "db/cluster/cluster.h"
#include "engine/hosts/known_hosts_edit.h"
#include "engine/hosts/ssh_config_names.h"
#include "engine/hosts/user_host_keys.h"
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

/* After a failed login, the user's key for that node may be newer than Railyard's, so none is then
 * removed. */
static int record_from_nodes(struct remote_cmd *remote, const struct user_host_keys *user,
                             struct error *err)
{
    int status = log_in_to_nodes(remote, user->targets, err);

    return status < 0 || user_host_keys_set_proven(user, status == 0, &remote->notes, err) < 0
               ? -1
               : status;
}

static int record(struct remote_cmd *remote, const struct user_host_keys *user, const char *dir,
                  struct error *err)
{
    struct strlist shared = { 0 };
    int status = known_hosts_edit_add_shared(&remote->settings, user->targets, dir, &shared,
                                             &remote->notes, err);

    if (status == 0 && flag_given(&remote->arguments, 'V'))
        strlist_addf(&remote->notes, "%s holds %s", dir,
                     shared.count ? "the nodes' keys"
                                  : "no keys, so the nodes are asked for theirs");
    if (status == 0)
        status = shared.count ? user_host_keys_set(user, &shared, err)
                              : record_from_nodes(remote, user, err);
    strlist_free(&shared);
    return status;
}

static int forget(struct remote_cmd *remote, const struct user_host_keys *user, struct error *err)
{
    int still_known;

    if (user_host_keys_set(user, &(struct strlist){ 0 }, err) < 0)
        return -1;
    still_known = known_hosts_edit_remove(&remote->settings, user->targets, &remote->notes, err);
    return still_known < 0 ? -1 : still_known > 0;
}

static int execute(struct remote_cmd *remote, struct error *err)
{
    const struct arguments *arguments = &remote->arguments;
    struct user_host_keys user = { 0 };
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
    if (status == 0)
        status = user_host_keys_open(&user, &remote->settings, db, &targets, &remote->notes, err);
    db_close(db);
    if (status == 0)
        status = ssh_config_names_read(&targets, &remote->settings, err);
    if (status == 0 && (flag_given(arguments, 'r') || flag_given(arguments, 'd')))
        status = forget(remote, &user, err);
    else if (status == 0)
        status = record(remote, &user, dir, err);
    user_host_keys_close(&user);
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
             "Records each node's SSH host key, for Railyard and in ~/.ssh/known_hosts. If the\n"
             "site has xCAT's shared host keys, those are recorded; otherwise it logs in to\n"
             "each node. A changed key is refused.\n",
    .operands = "NODERANGE",
    .execute = makeknownhosts,
    .flags = flags,
    .family_flags = remote_cmd_flags,
    .traits = REMOTE_TRAITS,
};
