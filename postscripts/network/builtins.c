#include "postscripts/network/builtins.h"

#include "postscripts/network/task.h"

#define COMMON_OPTIONS                                                                             \
    "  --wait SECONDS    how long to wait for links (10; at boot 120)\n"                           \
    "  --disrupt         take steps that interrupt a rail in use\n"
#define INFINIBAND_OPTIONS                                                                         \
    "  --restart-driver  restart openibd, whatever that interrupts\n"                              \
    "  --ibaports=N      accepted; the adapters tell how many ports they have\n"
#define REMOVE_OPTION "  -r                take the addresses off NICs that are not defined\n"
#define INSTALL_OPTION "  -s                configure the install NIC too, with a static address\n"

static const struct stage *const stages[] = { &driver_stage, &live_stage, NULL };

static int prepare(struct run *run, void **state, unsigned scope, struct error *err)
{
    struct task *task;
    int result = task_create(&task, run, scope, err);

    *state = task;
    return result;
}

static int prepare_infiniband(struct run *run, void **state, struct error *err)
{
    return prepare(run, state, SCOPE_INFINIBAND, err);
}

static int prepare_all_nics(struct run *run, void **state, struct error *err)
{
    return prepare(run, state, SCOPE_INFINIBAND | SCOPE_ETHERNET, err);
}

const struct postscript postscript_configib = {
    .name = "configib",
    .summary = "configure the InfiniBand NICs",
    .usage = "[OPTION]...\n" REMOVE_OPTION COMMON_OPTIONS INFINIBAND_OPTIONS,
    .prepare = prepare_infiniband,
    .release = task_free,
    .stages = stages,
};

const struct postscript postscript_confignics = {
    .name = "confignics",
    .summary = "configure all NICs",
    .usage = "[OPTION]...\n" INSTALL_OPTION REMOVE_OPTION COMMON_OPTIONS INFINIBAND_OPTIONS,
    .prepare = prepare_all_nics,
    .release = task_free,
    .stages = stages,
};
