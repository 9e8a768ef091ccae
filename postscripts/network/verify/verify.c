#include "postscripts/network/verify/verify.h"

#include "common/clock.h"
#include "common/text.h"
#include "postscripts/network/verify/diagnose.h"
#include "postscripts/network/verify/hardware_limits.h"

/* True if the NIC must have carrier. A bridge without members need not, because it gets carrier
 * from whatever joins it later. */
static bool needs_link(const struct nic_binding *binding)
{
    return binding->nic->addresses.count && !binding->master &&
           (binding->kind != LINK_BRIDGE || binding->nic->lower.count);
}

static bool is_judged(const struct nic_binding *binding, const struct script_ctx *ctx)
{
    return binding->selected && !ctx_has_failed(ctx, binding_top(binding)->nic->name);
}

/* Returns the NIC's first address that the kernel is still checking for duplicates, or has found on
 * another host. Returns NULL if there is none. */
static const struct net_object *unproven_address(const struct net_context *net_ctx,
                                                 const struct nic_binding *binding)
{
    FOR_EACH (address, &binding->nic->addresses) {
        const struct net_object *object = net_find_object(
            &net_ctx->net, &(struct net_object){ NET_OBJECT_ADDRESS, binding->device, *address });

        if (object && (object->tentative || object->duplicate))
            return object;
    }
    return NULL;
}

static bool may_get_link(const struct net_context *net_ctx, const struct link *link)
{
    const struct port *port = ports_under(&net_ctx->ports, link);

    return !link->carrier && port && port->state == PORT_ACTIVE;
}

static bool is_pending(const struct net_context *net_ctx, const struct nic_binding *binding)
{
    const struct link *link = net_link(&net_ctx->net, binding->device);
    const struct net_object *address = unproven_address(net_ctx, binding);
    bool optional = binding_top(binding)->nic->params.optional;

    if (binding->waits_for || !link)
        return binding->waits_for && !binding->master && !optional;
    /* An optional NIC is waited for only if its port is active, so that it is about to get link.
     * That wait is useful, because the fabric may lower the MTU when the link joins. */
    if (!needs_link(binding) || (optional && !link->carrier))
        return may_get_link(net_ctx, link) && link->kind == LINK_IPOIB && net_ctx->intent_is_stored;
    return !link->carrier || (address && !address->duplicate);
}

static bool device_turned_up(const struct net_context *net_ctx)
{
    FOR_EACH (binding, &net_ctx->desired.bindings)
        if (binding->selected && binding->waits_for == binding)
            FOR_EACH (link, &net_ctx->net.links)
                if ((link->kind == LINK_IPOIB || text_equal(link->name.text, binding->nic->name)) &&
                    !net_link(&net_ctx->before, link->name))
                    return true;
    return false;
}

static bool any_pending(const struct net_context *net_ctx, const struct script_ctx *ctx)
{
    FOR_EACH (binding, &net_ctx->desired.bindings)
        if (is_judged(binding, ctx) && is_pending(net_ctx, binding))
            return true;
    return false;
}

int verify_wait(struct net_context *net_ctx, const struct script_ctx *ctx, struct error *err)
{
    bool waited = false;

    if (net_ctx->link_deadline == 0)
        net_ctx->link_deadline = ctx_deadline_in(ctx, net_ctx->opts.wait);
    for (;;) {
        if (device_turned_up(net_ctx)) {
            net_ctx->observed = false;
            return VERIFY_AGAIN;
        }
        if (hardware_limits_accept_clamped(net_ctx, ctx))
            return VERIFY_AGAIN;
        if (!any_pending(net_ctx, ctx) || clock_now() >= net_ctx->link_deadline)
            break;
        if (netlink_wait(net_ctx->netlink, net_ctx->link_deadline, err) < 0 ||
            netlink_read(net_ctx->netlink, &net_ctx->net, err) < 0)
            return -1;
        waited = true;
    }
    if (waited)
        ports_read(&net_ctx->ports, &net_ctx->net);
    return VERIFY_DONE;
}

static void judge_missing(const struct net_context *net_ctx, struct script_ctx *ctx,
                          const struct nic_binding *binding, enum message_severity severity)
{
    const struct nic_binding *missing = binding->waits_for;
    char *cause =
        cause_of_missing(missing, &net_ctx->desired.bindings, &net_ctx->net, &net_ctx->ports);
    const char *advice = missing->nic->type != NIC_ETHERNET ? net_ctx->driver_advice : NULL;

    /* A dry run cannot know what loading the driver would bring. */
    if (ctx_is_dry(ctx) && ctx_would_change(ctx, DRIVER_RESOURCE) &&
        missing->nic->type != NIC_ETHERNET)
        severity = MESSAGE_WARNING;
    ctx_report_named(ctx, binding->nic->name, severity, FAIL_NIC_MISSING, "%s%s%s%s%s",
                     missing == binding ? "" : missing->nic->name, missing == binding ? "" : ": ",
                     cause, advice ? "; " : "", advice ? advice : "");
    free(cause);
}

static void judge_link(const struct net_context *net_ctx, struct script_ctx *ctx,
                       const struct nic_binding *binding, const struct link *link,
                       enum message_severity severity)
{
    const struct net_object *address = unproven_address(net_ctx, binding);
    enum failure failure = FAIL_NO_LINK;
    char *cause = cause_of_no_link(link, &net_ctx->net, &net_ctx->ports, &failure);
    const char *resource = binding_top(binding)->nic->name;

    if (cause && needs_link(binding))
        ctx_report_named(ctx, resource, severity, failure, "%s", cause);
    else if (cause && binding->master && binding->master->kind == LINK_BOND)
        ctx_report(ctx, resource, MESSAGE_WARNING, "member %s: %s", link->name.text, cause);
    else if (address && address->duplicate)
        ctx_report_named(ctx, resource, MESSAGE_FAILURE, FAIL_ADDRESS_IN_USE,
                         "another host on the link already has %s",
                         address_text(&address->subnet.address).text);
    else if (address && link->carrier && !ctx_is_dry(ctx))
        ctx_report(ctx, resource, severity,
                   "the kernel is still checking that %s is free; raise --wait",
                   address_text(&address->subnet.address).text);
    else if (!link->carrier && needs_link(binding) && !ctx_is_dry(ctx) && !cause)
        ctx_report(ctx, resource, severity, "something else has taken %s down", link->name.text);
    free(cause);
}

static bool is_in_own_subnet(const struct nic *nic, const struct address *address)
{
    FOR_EACH (own, &nic->addresses)
        if (subnet_contains(own, address))
            return true;
    return false;
}

/* Such an address is kept, since it may be a service's. It may as well be another node's. */
static void judge_extra_addresses(const struct net_context *net_ctx, struct script_ctx *ctx,
                                  const struct nic_binding *binding)
{
    FOR_EACH (managed, &net_ctx->desired.config.objects) {
        const struct net_object *object = &managed->object;

        if (managed->origin == ORIGIN_FOREIGN && !managed->absent &&
            object->kind == NET_OBJECT_ADDRESS && ifname_equal(object->link, binding->device) &&
            !(object->leased && object->subnet.address.version == 6) &&
            is_in_own_subnet(binding->nic, &object->subnet.address))
            ctx_report_named(ctx, binding_top(binding)->nic->name,
                             ctx->job->mode == JOB_CHECK ? MESSAGE_FAILURE : MESSAGE_WARNING,
                             FAIL_NIC_DEFINITION,
                             "it also has %s, which is not defined; remove that address, or add it "
                             "to nicips.%s",
                             subnet_text(&object->subnet).text, binding->nic->name);
    }
}

static void judge(const struct net_context *net_ctx, struct script_ctx *ctx,
                  const struct nic_binding *binding)
{
    const struct link *link = net_link(&net_ctx->net, binding->device);
    enum message_severity severity =
        binding_top(binding)->nic->params.optional ? MESSAGE_WARNING : MESSAGE_FAILURE;

    if (binding->waits_for) {
        if (!binding->master)
            judge_missing(net_ctx, ctx, binding, severity);
    } else if (link) {
        judge_link(net_ctx, ctx, binding, link, severity);
        if (binding->infiniband)
            judge_extra_addresses(net_ctx, ctx, binding);
    } else if (!ctx_is_dry(ctx)) {
        ctx_report(ctx, binding_top(binding)->nic->name, MESSAGE_FAILURE, "%s no longer exists",
                   binding->device.text);
    }
}

static void add_addresses(struct buffer *text, json_t *facts, const struct net_state *net,
                          struct ifname name)
{
    struct strlist addresses = { 0 };
    char *joined;

    FOR_EACH (object, &net->objects)
        if (object->kind == NET_OBJECT_ADDRESS && !object->automatic &&
            ifname_equal(object->link, name))
            strlist_add(&addresses, subnet_text(&object->subnet).text);
    joined = strlist_join(&addresses, " ");
    buffer_add_text(text, addresses.count ? joined : "no address");
    json_put(facts, "addresses", json_from_list(&addresses));
    free(joined);
    strlist_free(&addresses);
}

static void add_port(struct buffer *text, json_t *facts, const struct port *port)
{
    buffer_printf(text, "%s port %u", port->adapter, port->number);
    json_put_if_set(facts, "adapter", port->adapter);
    json_put(facts, "port", json_integer(port->number));
    if (port->state == PORT_ACTIVE && port->rate > 0) {
        buffer_printf(text, " at %g Gb/s", port->rate);
        json_put(facts, "rate", json_real(port->rate));
    }
}

static void add_members(struct buffer *text, json_t *facts, const struct net_state *net,
                        const struct ports *ports, struct ifname name)
{
    json_t *members = json_must(json_array());

    FOR_EACH (member, &net->links) {
        const struct port *port = ports_under(ports, member);
        json_t *entry;

        if (!ifname_equal(member->master, name))
            continue;
        entry = json_must(json_pack("{sosb}", "interface", json_from_text(member->name.text),
                                    "link", member->carrier));
        buffer_printf(text, "%s%s%s", json_array_size(members) ? " and " : " over ",
                      member->name.text, port ? " (" : "");
        if (port) {
            add_port(text, entry, port);
            buffer_add_char(text, ')');
        }
        json_push(members, entry);
    }
    if (json_array_size(members))
        json_put(facts, "members", json_incref(members));
    json_decref(members);
}

/* Describes the link in the result, in words and as JSON facts. The link must exist. */
static void summary_fill(struct resource *resource, const struct net_state *net,
                         const struct ports *ports, struct ifname name)
{
    const struct link *link = net_link(net, name);
    const struct port *port = ports_under(ports, link);
    struct buffer text = { 0 };

    json_put_if_set(resource->facts, "interface", name.text);
    if (!text_equal(name.text, resource->name))
        buffer_printf(&text, "%s, ", name.text);
    add_addresses(&text, resource->facts, net, name);
    if (port) {
        buffer_add_text(&text, " on ");
        add_port(&text, resource->facts, port);
    }
    add_members(&text, resource->facts, net, ports, name);
    buffer_printf(&text, ", %s", link->carrier ? "link up" : link->up ? "no link" : "down");
    json_put(resource->facts, "link", json_boolean(link->carrier));
    if (link->mode != IPOIB_UNSET) {
        buffer_printf(&text, ", %s", ipoib_mode_name(link->mode));
        json_put_if_set(resource->facts, "mode", ipoib_mode_name(link->mode));
    }
    buffer_printf(&text, ", MTU %u", link->mtu);
    json_put(resource->facts, "mtu", json_integer(link->mtu));
    free(resource->summary);
    resource->summary = buffer_take(&text);
}

static void summary_of_route(struct resource *resource, const struct net_object *route)
{
    char *text = net_object_text(route);

    free(resource->summary);
    resource->summary = xasprintf("%s on %s", text, route->link.text);
    json_put_if_set(resource->facts, "interface", route->link.text);
    free(text);
}

void verify_report(const struct net_context *net_ctx, struct script_ctx *ctx)
{
    /* Members are checked second, so that a bond without any link is reported once, and not again
     * for each member. */
    for (int members = 0; members < 2; members++)
        FOR_EACH (binding, &net_ctx->desired.bindings)
            if ((binding->master != NULL) == members && is_judged(binding, ctx))
                judge(net_ctx, ctx, binding);
    FOR_EACH (binding, &net_ctx->desired.bindings)
        if (binding->idle && binding->nic->network)
            ctx_report_named(ctx, binding->nic->name,
                             binding->nic->params.optional ? MESSAGE_WARNING : MESSAGE_FAILURE,
                             FAIL_NIC_DEFINITION,
                             "it is on the network %s, but has no address; set nicips.%s, or "
                             "nictypes.%s=unused",
                             binding->nic->network, binding->nic->name, binding->nic->name);
    hardware_limits_report(net_ctx, ctx);
    FOR_EACH (binding, &net_ctx->desired.bindings)
        if (binding->selected && !binding->master && net_link(&net_ctx->net, binding->device))
            summary_fill(ctx_resource(ctx, binding->nic->name), &net_ctx->net, &net_ctx->ports,
                         binding->device);
    FOR_EACH (managed, &net_ctx->desired.config.objects)
        if (managed->origin == ORIGIN_ROUTES && net_find_object(&net_ctx->net, &managed->object))
            summary_of_route(ctx_resource(ctx, managed->owner.text), &managed->object);
    if (!ctx->resources.count)
        ctx_log(ctx, "nothing is defined for it to configure");
}
