#include "engine/power/power_run.h"

#include "engine/power/bmc_driver.h"
#include "engine/run/schedule.h"

static bool starts_nodes(enum power_action action)
{
    return action == ACTION_ON || action == ACTION_RESET || action == ACTION_BOOT ||
           action == ACTION_CYCLE || action == ACTION_INSTALL;
}

static int check_programs(const struct bmcs *bmcs, struct error *err)
{
    bool is_checked[BMC_PROTOCOL_COUNT] = { false };

    FOR_EACH (bmc, bmcs) {
        if (bmc->fault.kind || is_checked[bmc->protocol])
            continue;
        if (bmc_drivers[bmc->protocol]->check(err) < 0)
            return -1;
        is_checked[bmc->protocol] = true;
    }
    return 0;
}

int power_run_open(struct power_run *run, const struct settings *settings,
                   const struct strlist *nodes, const struct power_order *order, struct error *err)
{
    const enum bmc_use use = order->action == ACTION_CONSOLE        ? BMC_FOR_CONSOLE
                             : power_action_is_query(order->action) ? BMC_FOR_QUERY
                                                                    : BMC_FOR_CHANGE;

    *run = (struct power_run){ .order = *order };
    if (bmcs_load(&run->bmcs, settings, nodes, use, err) < 0)
        return -1;
    if (run->bmcs.stagger_fault.kind && starts_nodes(order->action)) {
        *err = run->bmcs.stagger_fault;
        return -1;
    }
    run->requests = xcalloc(nodes->count + 1, sizeof(*run->requests));
    for (size_t i = 0; i < nodes->count; i++)
        run->requests[i] = (struct power_request){ .run = run, .bmc = &run->bmcs.items[i] };
    return check_programs(&run->bmcs, err);
}

void power_run_close(struct power_run *run)
{
    bmcs_free(&run->bmcs);
    free(run->requests);
    *run = (struct power_run){ 0 };
}

int power_run_fill(const void *context, size_t node, struct node_task *task, struct error *err)
{
    const struct power_run *run = context;
    struct power_request *request = &run->requests[node];

    task->job.mode = run->order.dry ? JOB_DRY_RUN : JOB_APPLY;
    if (request->bmc->fault.kind) {
        *err = request->bmc->fault;
        return -1;
    }
    job_add_script(&task->job, run->order.command, PART_SCRIPTS);
    task->request = request;
    return 0;
}

char *power_run_describe_stages(const void *context)
{
    const struct power_run *run = context;
    struct buffer text = { 0 };

    for (enum boot_stage stage = STAGE_POWERED; stage < STAGE_BOOTED; stage++)
        if (run->at_stage[stage])
            buffer_printf(&text, "%s%zu %s", text.length ? ", " : "", run->at_stage[stage],
                          boot_stage_name(stage));
    return text.length ? buffer_take(&text) : NULL;
}

struct power_question {
    struct power_run *run;
    struct error *failure;
};

static int prepare(void *context, size_t node, struct node_task *task, struct error *err)
{
    const struct power_run *run = ((struct power_question *)context)->run;

    task->job.node = xstrdup(run->bmcs.items[node].node);
    return power_run_fill(run, node, task, err);
}

static void on_end(void *context, size_t node, const struct report *report)
{
    struct error *failure = ((struct power_question *)context)->failure;

    (void)node;
    if (failure && report->cause)
        error_named(failure, ERR_REFUSED, report->failure, "%s", report->cause);
}

int power_run_ask(struct power_run *run, const struct settings *settings, struct error *failure,
                  struct error *err)
{
    static const struct schedule_handlers handlers = { .prepare = prepare, .ended = on_end };
    const struct schedule schedule = {
        .transport = &power_transport,
        .count = run->bmcs.count,
        .policy = rollout_policy_unpaced((size_t)settings->ssh.fanout),
        .handlers = &handlers,
        .context = &(struct power_question){ run, failure },
    };

    return schedule_run(settings, &schedule, err);
}

void power_states_read(const struct settings *settings, const struct strlist *nodes,
                       enum power_state *states, struct strlist *warnings)
{
    static const struct power_order order = { .command = "rpower", .action = ACTION_STAT };
    struct power_run run = { 0 };
    struct error err;
    int result = nodes->count ? power_run_open(&run, settings, nodes, &order, &err) : 0;

    FOR_EACH (bmc, &run.bmcs)
        if (bmc->has_refused_login)
            error_named(&bmc->fault, ERR_REFUSED, FAIL_BMC_LOGIN, "the last login was refused");
    if (result == 0 && nodes->count)
        result = power_run_ask(&run, settings, NULL, &err);
    if (result < 0)
        strlist_addf(warnings, "the BMCs were not asked: %s", err.text);
    for (size_t i = 0; i < nodes->count; i++)
        states[i] = result < 0 ? POWER_UNKNOWN : run.requests[i].state;
    power_run_close(&run);
}
