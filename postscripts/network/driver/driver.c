/* The stage that sees to the InfiniBand driver, before any rail is touched. */
#include <string.h>

#include "common/clock.h"
#include "common/text.h"
#include "postscripts/network/driver/restart_rule.h"
#include "postscripts/network/kernel/users.h"
#include "postscripts/network/task.h"
#include "postscripts/system/process.h"
#include "postscripts/system/sysfs.h"

enum { START_SECONDS = 200 }; /* a little over the limit in openibd's own unit */

struct driver {
    bool concerned; /* the run has a rail, or what may turn out to be one */
    struct service service;
    struct driver_facts facts;
    struct label user;
    bool any_missing, tried_loading;
};

/* Ethernet ports of the same adapter go down with it too. */
static bool belongs_to_driver(const struct link *link)
{
    char *module = sysfs_link_target("/sys/class/net/%s/device/driver", link->name.text);
    bool belongs = link->infiniband || (module && strstr(module, "/mlx")) ||
                   sysfs_exists("/sys/class/net/%s/device/infiniband", link->name.text);

    free(module);
    return belongs;
}

/* On the link itself, or on one above it. */
static bool carries_address(const struct net_state *net, const struct link *link)
{
    if (net_has_address(net, link->name))
        return true;
    FOR_EACH (upper, &net->links)
        if ((ifname_equal(upper->parent, link->name) || ifname_equal(link->master, upper->name)) &&
            carries_address(net, upper))
            return true;
    return false;
}

/* What a restart would interrupt, in words; "" for nothing. */
static struct label find_user(const struct task *task)
{
    FOR_EACH (link, &task->net.links)
        if (link->carrier &&
            (carries_address(&task->net, link) ||
             path_uses(&task->goal.wants.path, &task->net, link->name)) &&
            belongs_to_driver(link))
            return label_of(link->name.text);
    FOR_EACH (port, &task->ports) {
        char *user = port->number == 1 ? adapter_user(port->adapter) : NULL;
        bool used = user;

        free(user);
        if (used)
            return label_of(port->adapter);
    }
    return (struct label){ 0 };
}

static bool has_ipoib(const struct net_state *net)
{
    FOR_EACH (link, &net->links)
        if (link->kind == LINK_IPOIB)
            return true;
    return false;
}

static void look_at_rails(struct task *task)
{
    struct driver *driver = task->driver;
    bool any_missing = false, rail_missing = false;

    driver->facts.port_missing = false;
    FOR_EACH (want, &task->goal.wants) {
        bool missing = want->waits_for == want && !want->nic->faults.count;
        bool may_be_rail = missing && want->nic->type == NIC_UNTYPED;

        if (!want->selected || !(want->infiniband || may_be_rail))
            continue;
        driver->concerned = true;
        any_missing = any_missing || missing;
        rail_missing = rail_missing || (missing && want->infiniband);
        if (missing && (want->infiniband || !has_ipoib(&task->net)) &&
            !want_top(want)->nic->params.optional)
            driver->facts.port_missing = true;
    }
    driver->any_missing = any_missing;
    driver->facts.may_load_ipoib =
        any_missing && !task->ports.ipoib_loaded && !driver->tried_loading &&
        (task->ports.count ||
         (driver->facts.port_missing && (rail_missing || driver->service.state != SERVICE_ABSENT)));
}

/* No manager offers an event for this without D-Bus, so it asks again: whenever a link changes,
 * and else at growing intervals. */
static int await_service(struct script_ctx *ctx, struct task *task, struct error *err)
{
    struct service *service = &task->driver->service;
    double deadline = ctx_deadline_in(ctx, START_SECONDS), pause = 0.05;

    ctx_log(ctx, "%s is starting (%s); waiting for it", service->name, service->words);
    while (service->state == SERVICE_STARTING) {
        if (clock_now() >= deadline)
            return error_set(err, ERR_TIMEOUT, "%s is still starting (%s); no NIC was touched",
                             service->name, service->words);
        if (netlink_wait(task->netlink, ctx_deadline_in(ctx, pause), err) < 0)
            return -1;
        pause = pause < 1 ? 2 * pause : pause;
        *service = service_query(ctx->deadline + 1);
    }
    task->surveyed = false;
    return task_observe(task, err);
}

static int observe(struct script_ctx *ctx, void *state, struct error *err)
{
    struct task *task = state;
    struct driver *driver =
        task->driver ? task->driver : (task->driver = xcalloc(1, sizeof(*driver)));

    if (task_observe(task, err) < 0)
        return -1;
    look_at_rails(task);
    if (!driver->concerned || !(task->order.scope & SCOPE_INFINIBAND))
        return 0;
    driver->service = service_query(ctx->deadline);
    if (driver->service.state == SERVICE_STARTING && !ctx_is_dry(ctx) &&
        await_service(ctx, task, err) < 0)
        return -1;
    /* The service may have got further while it was being asked. */
    task->surveyed = task->surveyed && !driver->facts.port_missing;
    if (task_observe(task, err) < 0)
        return -1;
    look_at_rails(task);
    driver->user = driver->facts.port_missing ? find_user(task) : (struct label){ 0 };
    driver->facts.service = driver->service.state;
    driver->facts.forced = task->order.restart_driver;
    driver->facts.in_use = *driver->user.text;
    driver->facts.restarted_in_boot = task->ledger.driver_restarted;
    return 0;
}

static enum driver_verdict verdict_of(const struct task *task)
{
    return task->order.scope & SCOPE_INFINIBAND ? driver_decide(&task->driver->facts)
                                                : DRIVER_LEAVE;
}

static void plan(const void *state, struct plan *steps)
{
    const struct task *task = state;
    enum driver_verdict verdict = verdict_of(task);

    if (verdict == DRIVER_LOAD_IPOIB)
        plan_add(steps, DRIVER_RESOURCE, "load module", NULL, "ib_ipoib", &verdict,
                 sizeof(verdict));
    if (verdict == DRIVER_RESTART)
        plan_add(steps, DRIVER_RESOURCE, "restart", NULL, task->driver->service.name, &verdict,
                 sizeof(verdict));
}

static int apply(struct script_ctx *ctx, void *state, const struct step *step, struct error *err)
{
    static const char *const modprobe[] = { "modprobe", "ib_ipoib", NULL };
    struct task *task = state;
    struct driver *driver = task->driver;

    task->surveyed = false;
    driver->tried_loading = *(const enum driver_verdict *)step->change == DRIVER_LOAD_IPOIB;
    if (driver->tried_loading) {
        if (process_check(modprobe, ctx->deadline, NULL, err) == 0)
            return APPLY_DONE;
        ctx_report(ctx, DRIVER_RESOURCE, MESSAGE_WARNING, "cannot load ib_ipoib: %s", err->text);
        return APPLY_NO_EFFECT;
    }
    /* Written first: a restart that takes this process along still counts. */
    driver->facts.restarted_in_run = task->ledger.driver_restarted = true;
    if (ledger_store(&task->ledger, err) < 0)
        return -1;
    /* Past the time limit this process is killed, but the restart is not left half done. */
    return service_restart(&driver->service, ctx->deadline + START_SECONDS, err);
}

/* NULL if the verdict holds back no restart. */
static char *advice_for(enum driver_verdict verdict, const struct driver *driver)
{
    const struct service *service = &driver->service;

    switch (verdict) {
    case DRIVER_KEEP_RUNNING:
        return xasprintf("%s is running, so it was not restarted", service->name);
    case DRIVER_KEEP_UNKNOWN:
        return xasprintf(
            "%s was not restarted, since its state is not known; --restart-driver forces that",
            service->name);
    case DRIVER_KEEP_IN_USE:
        return xasprintf("%s is stopped, but a restart would take down %s, which is in use; "
                         "--restart-driver forces one",
                         service->name, driver->user.text);
    case DRIVER_KEEP_RESTARTED:
        return xasprintf("%s is stopped, but was already restarted in this boot; --restart-driver "
                         "forces another",
                         service->name);
    default:
        return NULL;
    }
}

static int verify(struct script_ctx *ctx, void *state, struct error *err)
{
    struct task *task = state;
    const struct service *service = &task->driver->service;
    enum driver_verdict verdict = verdict_of(task);

    (void)err;
    task->driver_advice = advice_for(verdict, task->driver);
    if (verdict == DRIVER_LEAVE_STOPPED)
        ctx_report(
            ctx, DRIVER_RESOURCE, MESSAGE_NOTE,
            "%s is not running (%s), but %s, so it is left alone", service->name, service->words,
            task->driver->any_missing ? "no required rail is missing" : "all ports are there");
    if (verdict == DRIVER_WAIT)
        ctx_report(ctx, DRIVER_RESOURCE, MESSAGE_NOTE,
                   "%s is starting (%s); a real run would wait for it", service->name,
                   service->words);
    if (service->state == SERVICE_UNKNOWN)
        ctx_report(ctx, DRIVER_RESOURCE, MESSAGE_WARNING, "cannot tell the state of %s from: %s",
                   service->name, service->words);
    if (task->order.restart_driver && service->state == SERVICE_ABSENT)
        ctx_report(ctx, DRIVER_RESOURCE, MESSAGE_WARNING, "--restart-driver has no effect: %s",
                   task->driver->concerned ? "the node has neither openibd nor rdma"
                                           : "no InfiniBand NIC is defined");
    return VERIFY_DONE;
}

const struct builtin_stage driver_stage = { observe, plan, apply, NULL, verify };
