/* The rcons command, which opens a node's serial console. */
#include "engine/job/targets.h"
#include "engine/power/console.h"
#include "engine/power/power_run.h"
#include "tools/cli/command.h"

/* The question about the power finds the cipher suite, and tries the password exactly once. */
static int attach(const struct command *command, struct power_run *run, struct error *err)
{
    const struct power_settings *settings = &command->settings->power;
    const struct bmc *bmc = run->bmcs.items;
    struct error failure = bmc->fault;

    if (!failure.kind &&
        (console_check(err) < 0 || power_run_ask(run, command->settings, &failure, err) < 0))
        return -1;
    if (failure.kind) {
        *err = failure;
        return error_prefix(err, "%s", bmc->node);
    }
    if (flag_given(&command->arguments, 'f') && console_release(bmc, settings, err) < 0)
        return -1;
    command_say(command,
                "%s is %s; to leave its console, type Enter, then " CONSOLE_ESCAPE " and .",
                bmc->node, power_state_name(run->requests->state));
    return console_attach(bmc, settings, err);
}

static int rcons(struct command *command, struct error *err)
{
    static const struct power_order order = { .command = "rcons", .action = ACTION_CONSOLE };
    struct targets targets = { 0 };
    struct power_run run = { 0 };
    int result = words_expect(&command->arguments, 1, 1, "a node", err);

    if (result == 0)
        result = targets_load(&targets, command->settings->state_dir,
                              &(struct node_selector){ command->arguments.words.items[0] }, err);
    if (result == 0 && targets.nodes.count > 1)
        result =
            error_set(err, ERR_USAGE, "the noderange has %zu nodes; name one", targets.nodes.count);
    if (result == 0)
        result = power_run_open(&run, command->settings, &targets.nodes, &order, err);
    if (result == 0)
        result = attach(command, &run, err);
    power_run_close(&run);
    targets_free(&targets);
    return result;
}

static const struct flag flags[] = {
    { 'f', "force", NULL, "end any other session of the console first" },
    { 's', .refusal = "a BMC's console has one user, who can always type" },
    { 0 },
};

const struct subcommand cmd_rcons = {
    .name = "rcons",
    .summary = "open a node's serial console",
    .usage = "Usage: rcons NODE [OPTION]...\n"
             "To leave the console, type Enter, then " CONSOLE_ESCAPE " and a full stop.\n",
    .operands = "NODE",
    .execute = rcons,
    .flags = flags,
    .traits = CMD_OWN_DB | CMD_DEBUG_LOG,
};
