/* The release command, which hands nodes back to xCAT by running the releasenode built-in on
 * them. */
#include "tools/remote/remote_cmd.h"

static int fill(const void *context, size_t node, struct node_task *task, struct error *err)
{
    (void)node, (void)err;
    task->job.mode = ((const struct remote_cmd *)context)->mode;
    job_add_script(&task->job, "releasenode", PART_SCRIPTS);
    return 0;
}

static int execute(struct remote_cmd *remote, struct error *err)
{
    if (words_expect(&remote->arguments, 0, 1, "a noderange", err) < 0)
        return -1;
    remote->rollout.fill = fill;
    remote->rollout.context = remote;
    return remote_cmd_run_on_range(remote, "", err);
}

static int release(struct command *command, struct error *err)
{
    return remote_cmd_main(command, &(struct remote_cmd_ops){ .execute = execute }, err);
}

static const struct flag flags[] = {
    REMOTE_DRY_RUN,
    { 0 },
};

const struct subcommand cmd_release = {
    .name = "release",
    .summary = "remove Railyard's units from nodes, and unmask xCAT's",
    .usage = "Usage: railyard release NODERANGE [OPTION]...\n"
             "The nodes' network interfaces and network configuration files are not "
             "changed.\n" REMOTE_EXIT_STATUS,
    .operands = "NODERANGE",
    .execute = release,
    .flags = flags,
    .family_flags = remote_cmd_flags,
    .traits = REMOTE_TRAITS,
};
