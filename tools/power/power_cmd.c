#include "tools/power/power_cmd.h"
#include "tools/remote/rollout_flags.h"

const struct flag power_cmd_flags[] = {
    { FLAG_DRY_RUN, "dry-run", NULL, "ask the BMCs, and print each step without taking it" },
    REMOTE_PACING_FLAGS,
    { 0 },
};

int power_cmd_read_timeout(const struct remote_cmd *remote, unsigned *seconds, struct error *err)
{
    unsigned long number = *seconds;

    if (flag_number(&remote->arguments, FLAG_TIMEOUT, "--timeout", 1, SECONDS_A_DAY, &number, err) <
        0)
        return -1;
    *seconds = (unsigned)number;
    return 0;
}

/* A node that failed to be reset last week may be running jobs today. */
static int refuse_old_work(const struct remote_cmd *remote, struct error *err)
{
    const struct owed_work *owed = remote->retry.owed;
    char *text;

    if (!owed || !owed->has_earlier_runs || remote->nodes.range)
        return 0;
    text = owed_describe(owed);
    error_format(err, ERR_REFUSED, "%s; put the nodes that you mean before --retry", text);
    free(text);
    return -1;
}

static enum drain_effect effect_of(enum power_action action)
{
    if (action == ACTION_OFF || action == ACTION_SOFT_OFF)
        return DRAIN_SWITCHES_OFF;
    if (action == ACTION_ON)
        return DRAIN_SWITCHES_ON;
    return power_action_is_query(action) || action == ACTION_SET_BOOT_DEVICE ? DRAIN_KEEPS_RUNNING
                                                                             : DRAIN_RESTARTS;
}

int power_cmd_open(struct power_cmd *power, struct remote_cmd *remote, struct power_order order,
                   struct error *err)
{
    *power = (struct power_cmd){ .remote = remote };
    order.command = remote->subcommand->name;
    order.dry = remote->mode != JOB_APPLY;
    if (power_action_is_query(order.action) && remote->request.policy.flags[POLICY_DRAIN].number)
        return error_set(err, ERR_USAGE, "stat changes nothing, so it takes no --drain");
    if ((!power_action_is_query(order.action) && refuse_old_work(remote, err) < 0) ||
        targets_load(&power->targets, remote->settings.state_dir, &remote->nodes, err) < 0)
        return -1;
    remote->effect = effect_of(order.action);
    /* rinstall runs nodeset before the rollout, and must not do so if that is refused. */
    if (rollout_policy_apply(remote, &power->targets.nodes, err) < 0)
        return -1;
    return power_run_open(&power->run, &remote->settings, &power->targets.nodes, &order, err);
}

int power_cmd_run(struct power_cmd *power, struct error *err)
{
    struct remote_cmd *remote = power->remote;

    /* A fault in the node's own address is no reason to leave it switched on. */
    for (size_t i = 0; i < power->targets.nodes.count; i++) {
        free(power->targets.items[i].fault);
        power->targets.items[i].fault = NULL;
    }
    remote->rollout.transport = &power_transport;
    remote->rollout.targets = &power->targets;
    remote->rollout.fill = power_run_fill;
    remote->rollout.context = &power->run;
    remote->style.says_error = true;
    remote->style.detail = (struct progress_detail){ power_run_describe_stages, &power->run };
    return remote_cmd_run(remote, remote->request.work.digest, err);
}

void power_cmd_close(struct power_cmd *power)
{
    if (power->remote)
        rollout_policy_release(power->remote);
    power_run_close(&power->run);
    targets_free(&power->targets);
}

int power_cmd_execute(struct remote_cmd *remote, struct power_order order, struct error *err)
{
    struct power_cmd power;
    int status = power_cmd_open(&power, remote, order, err) < 0 ? -1 : power_cmd_run(&power, err);

    power_cmd_close(&power);
    return status;
}
