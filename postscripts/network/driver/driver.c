/* The stage that makes sure that the InfiniBand driver is loaded, before any rail is configured. It
 * waits for the driver's service if that is starting, loads ib_ipoib if it is missing, and in rare
 * cases restarts the service. */
#include <string.h>

#include "common/clock.h"
#include "common/text.h"
#include "postscripts/network/context/net_context.h"
#include "postscripts/network/driver/service.h"
#include "postscripts/network/kernel/adapters.h"
#include "postscripts/network/kernel/link_in_use.h"
#include "postscripts/system/process.h"
#include "postscripts/system/sysfs.h"

enum { START_SECONDS = 200 }; /* a little over the limit in openibd's own unit */

struct driver {
    bool concerned; /* the run includes a rail, or a missing NIC that may be one */
    struct service service;
    struct driver_facts facts;
    struct label user;
    bool any_missing, tried_loading;
};

/* True if a restart of the driver would take the link down. That includes the adapter's Ethernet
 * ports, but not another maker's Ethernet NIC that also does RoCE. */
static bool belongs_to_driver(const struct link *link, const struct ports *ports)
{
    char *module = sysfs_link_target("/sys/class/net/%s/device/driver", link->name.text);
    bool belongs = link->infiniband || (module && strstr(module, "/mlx"));

    FOR_EACH (port, ports)
        belongs = belongs || sysfs_exists("/sys/class/net/%s/device/infiniband/%s", link->name.text,
                                          port->adapter);
    free(module);
    return belongs;
}

/* True if the link, or any link above it, has an address. */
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

/* Returns the name of a link or adapter that a restart would interrupt, or "" if there is none. */
static struct label find_user(const struct net_context *net_ctx)
{
    struct strlist adapters = { 0 };
    struct label used = { 0 };

    FOR_EACH (link, &net_ctx->net.links)
        if (link->carrier &&
            (carries_address(&net_ctx->net, link) ||
             mgmt_path_uses(&net_ctx->desired.bindings.path, &net_ctx->net, link->name)) &&
            belongs_to_driver(link, &net_ctx->ports))
            return label_of(link->name.text);
    /* A restart unloads the whole RDMA stack, so a job on a RoCE adapter counts too. */
    sysfs_list(&adapters, ADAPTERS);
    FOR_EACH (adapter, &adapters) {
        char *user = adapter_user(*adapter);

        if (user)
            used = label_of(*adapter);
        free(user);
    }
    strlist_free(&adapters);
    return used;
}

static bool has_ipoib(const struct net_state *net)
{
    FOR_EACH (link, &net->links)
        if (link->kind == LINK_IPOIB)
            return true;
    return false;
}

static void look_at_rails(struct net_context *net_ctx)
{
    struct driver *driver = net_ctx->driver;
    bool any_missing = false, rail_missing = false;

    driver->facts.port_missing = false;
    FOR_EACH (binding, &net_ctx->desired.bindings) {
        bool missing = binding->waits_for == binding && !binding->nic->faults.count;
        bool may_be_rail = missing && binding->nic->type == NIC_UNTYPED;

        if (!binding->selected || !(binding->infiniband || may_be_rail))
            continue;
        driver->concerned = true;
        any_missing = any_missing || missing;
        rail_missing = rail_missing || (missing && binding->infiniband);
        if (missing && (binding->infiniband || !has_ipoib(&net_ctx->net)) &&
            !binding_top(binding)->nic->params.optional)
            driver->facts.port_missing = true;
    }
    driver->any_missing = any_missing;
    driver->facts.may_load_ipoib =
        any_missing && !net_ctx->ports.ipoib_loaded && !driver->tried_loading &&
        (net_ctx->ports.count ||
         (driver->facts.port_missing && (rail_missing || driver->service.state != SERVICE_ABSENT)));
}

/* Waits until the service has finished starting. No service manager announces that without D-Bus,
 * so this polls: whenever a link changes, and otherwise at growing intervals. */
static int await_service(struct script_ctx *ctx, struct net_context *net_ctx, struct error *err)
{
    struct service *service = &net_ctx->driver->service;
    double deadline = ctx_deadline_in(ctx, START_SECONDS), pause = 0.05;

    ctx_log(ctx, "%s is starting (%s); waiting for it", service->name, service->words);
    while (service->state == SERVICE_STARTING) {
        if (clock_now() >= deadline)
            return error_set(err, ERR_TIMEOUT, "%s is still starting (%s); no NIC was changed",
                             service->name, service->words);
        if (netlink_wait(net_ctx->netlink, ctx_deadline_in(ctx, pause), err) < 0)
            return -1;
        pause = pause < 1 ? 2 * pause : pause;
        *service = service_query(ctx->deadline + 1);
    }
    net_ctx->observed = false;
    return net_context_observe(net_ctx, err);
}

static int observe(struct script_ctx *ctx, void *state, struct error *err)
{
    struct net_context *net_ctx = state;
    struct driver *driver =
        net_ctx->driver ? net_ctx->driver : (net_ctx->driver = xcalloc(1, sizeof(*driver)));

    if (net_context_observe(net_ctx, err) < 0)
        return -1;
    look_at_rails(net_ctx);
    if (!driver->concerned || !(net_ctx->opts.scope & SCOPE_INFINIBAND))
        return 0;
    driver->service = service_query(ctx->deadline);
    if (driver->service.state == SERVICE_STARTING && !ctx_is_dry(ctx) &&
        await_service(ctx, net_ctx, err) < 0)
        return -1;
    /* The service may have loaded more ports while we were asking for its state. */
    net_ctx->observed = net_ctx->observed && !driver->facts.port_missing;
    if (net_context_observe(net_ctx, err) < 0)
        return -1;
    look_at_rails(net_ctx);
    driver->user = driver->facts.port_missing ? find_user(net_ctx) : (struct label){ 0 };
    driver->facts.service = driver->service.state;
    driver->facts.forced = net_ctx->opts.restart_driver;
    driver->facts.in_use = *driver->user.text;
    driver->facts.restarted_in_boot = net_ctx->ledger.driver_restarted;
    return 0;
}

static enum driver_action action_of(const struct net_context *net_ctx)
{
    return net_ctx->opts.scope & SCOPE_INFINIBAND ? driver_decide(&net_ctx->driver->facts)
                                                  : DRIVER_LEAVE;
}

static void plan(const void *state, struct plan *steps)
{
    const struct net_context *net_ctx = state;
    enum driver_action action = action_of(net_ctx);

    if (action == DRIVER_LOAD_IPOIB)
        plan_add(steps, DRIVER_RESOURCE, "load module", NULL, "ib_ipoib", &action, sizeof(action));
    if (action == DRIVER_RESTART)
        plan_add(steps, DRIVER_RESOURCE, "restart", NULL, net_ctx->driver->service.name, &action,
                 sizeof(action));
}

static int apply(struct script_ctx *ctx, void *state, const struct step *step, struct error *err)
{
    static const char *const modprobe[] = { "modprobe", "ib_ipoib", NULL };
    struct net_context *net_ctx = state;
    struct driver *driver = net_ctx->driver;

    net_ctx->observed = false;
    driver->tried_loading = *(const enum driver_action *)step->change == DRIVER_LOAD_IPOIB;
    if (driver->tried_loading) {
        if (process_check(modprobe, ctx->deadline, NULL, err) == 0)
            return APPLY_DONE;
        ctx_report(ctx, DRIVER_RESOURCE, MESSAGE_WARNING, "cannot load ib_ipoib: %s", err->text);
        return APPLY_NO_EFFECT;
    }
    /* The restart is recorded beforehand, so that it counts even if it kills this process. */
    driver->facts.restarted_in_run = net_ctx->ledger.driver_restarted = true;
    if (ledger_store(&net_ctx->ledger, err) < 0)
        return -1;
    /* The deadline is later than the script's. At the script's time limit this process is killed,
     * but the restart goes on, so that the driver is not left half loaded. */
    return service_restart(&driver->service, ctx->deadline + START_SECONDS, err);
}

/* Explains why the driver was not restarted although a port is missing. Returns NULL for any other
 * decision. */
static char *advice_for(enum driver_action action, const struct driver *driver)
{
    const struct service *service = &driver->service;

    switch (action) {
    case DRIVER_KEEP_RUNNING:
        return xasprintf("%s is running, so it was not restarted", service->name);
    case DRIVER_KEEP_UNKNOWN:
        return xasprintf(
            "%s was not restarted, since its state is not known; --restart-driver forces a restart",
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
    struct net_context *net_ctx = state;
    const struct service *service = &net_ctx->driver->service;
    enum driver_action action = action_of(net_ctx);

    (void)err;
    net_ctx->driver_advice = advice_for(action, net_ctx->driver);
    if (action == DRIVER_LEAVE_STOPPED)
        ctx_report(
            ctx, DRIVER_RESOURCE, MESSAGE_NOTE,
            "%s is not running (%s), but %s, so it is left alone", service->name, service->words,
            net_ctx->driver->any_missing ? "no required rail is missing" : "all ports are there");
    if (action == DRIVER_WAIT)
        ctx_report(ctx, DRIVER_RESOURCE, MESSAGE_NOTE,
                   "%s is starting (%s); a real run would wait for it", service->name,
                   service->words);
    if (service->state == SERVICE_UNKNOWN)
        ctx_report(ctx, DRIVER_RESOURCE, MESSAGE_WARNING, "cannot determine the state of %s: %s",
                   service->name, service->words);
    if (net_ctx->opts.restart_driver && service->state == SERVICE_ABSENT)
        ctx_report(ctx, DRIVER_RESOURCE, MESSAGE_WARNING, "--restart-driver has no effect: %s",
                   net_ctx->driver->concerned ? "the node has neither openibd nor rdma"
                                              : "no InfiniBand NIC is defined");
    return VERIFY_DONE;
}

const struct builtin_stage driver_stage = { observe, plan, apply, NULL, verify };
