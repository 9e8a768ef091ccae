#include "tools/run/launch.h"

static int fill(const void *context, size_t node, struct node_task *task, struct error *err)
{
    (void)node, (void)err;
    task->job.mode = ((const struct launch *)context)->mode;
    job_add_script(&task->job, "releasenode", PART_SCRIPTS);
    return 0;
}

static int execute(struct launch *launch, struct error *err)
{
    if (words_expect(&launch->arguments, 0, 1, "a noderange", err) < 0)
        return -1;
    launch->rollout.fill = fill;
    launch->rollout.context = launch;
    return launch_on_range(launch, "", err);
}

static int release(struct command *command, struct error *err)
{
    return launch_main(command, &(struct launcher){ .execute = execute }, err);
}

static const struct flag flags[] = {
    LAUNCH_DRY_RUN,
    { 0 },
};

const struct subcommand cmd_release = {
    .name = "release",
    .summary = "take Railyard's units off nodes, and unmask xCAT's",
    .usage =
        "usage: railyard release NODERANGE [OPTION]...\n"
        "The nodes' links and their network managers' files stay as they are.\n" LAUNCH_EXIT_STATUS,
    .operands = "NODERANGE",
    .execute = release,
    .flags = flags,
    .family_flags = launch_flags,
    .traits = LAUNCH_TRAITS,
};
