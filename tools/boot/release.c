#include "tools/run/launch.h"

extern const struct verb verb_release;

static int fill(const void *context, size_t node, struct assignment *assignment, struct error *err)
{
    (void)node, (void)err;
    assignment->job.mode = ((const struct launch *)context)->mode;
    job_add_script(&assignment->job, "releasenode", PART_SCRIPTS);
    return 0;
}

static int perform(struct launch *launch, struct error *err)
{
    struct targets targets;
    int status = words_expect(&launch->arguments, 0, 1, "a noderange", err);

    if (status < 0)
        return -1;
    status = targets_load(&targets, launch->settings.state_folder, &launch->nodes, err);
    if (status == 0) {
        launch->rollout.targets = &targets;
        launch->rollout.fill = fill;
        launch->rollout.context = launch;
        status = launch_run(launch, "", err);
    }
    targets_free(&targets);
    return status;
}

static int release(const struct settings *settings, int argc, char **argv, struct error *err)
{
    static const struct launcher launcher = { &verb_release, .perform = perform };

    return launch_main(&launcher, settings, argc, argv, err);
}

static const struct flag flags[] = { { FLAG_DRY_RUN, "dry-run" }, { 0 } };

const struct verb verb_release = {
    .name = "release",
    .summary = "take Railyard's units and cache off nodes, and unmask xCAT's unit",
    .usage = "usage: railyard release NODERANGE [OPTION]...\n"
             "The nodes' links and their network managers' files stay as they are.\n"
             "  --dry-run         print each step, and take none\n"
             "  -l USER           log in as USER, and use sudo\n"
             "  --fanout N        how many nodes at once (256)\n" LAUNCH_USAGE,
    .run = release,
    .flags = flags,
};
