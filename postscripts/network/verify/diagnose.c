#include "postscripts/network/verify/diagnose.h"

#include <inttypes.h>

#include "common/text.h"
#include "postscripts/network/kernel/adapters.h"
#include "postscripts/network/kinds/link_ops.h"

static void describe_ports(struct buffer *text, const struct ports *ports, bool with_guids)
{
    FOR_EACH (port, ports) {
        buffer_printf(text, "%s%s", port == ports->items ? "" : ", ", port->adapter);
        if (*port->kernel_name)
            buffer_printf(text, " (%s)", port->kernel_name);
        buffer_printf(text, " port %u is ", port->number);
        buffer_add_text(text, port->ethernet                   ? "in Ethernet mode"
                              : ifname_is_set(port->interface) ? port->interface.text
                                                               : "without an interface here");
        if (with_guids && !port->ethernet)
            buffer_printf(text, " (0x%016" PRIx64 ")", port->guid);
    }
}

static bool is_free(const struct port *port, const struct nic_bindings *bindings)
{
    FOR_EACH (binding, bindings)
        if (ifname_equal(binding->device, port->interface))
            return false;
    return ifname_is_set(port->interface);
}

static void explain_named_port(struct buffer *text, const struct nic *nic,
                               const struct ports *ports)
{
    const struct nic_params *params = &nic->params;
    bool ethernet = false;

    FOR_EACH (port, ports)
        ethernet = ethernet ||
                   (port->ethernet && port == ports_named(ports, params->hca, params->hca_port));
    if (ethernet) {
        buffer_printf(text, "Ethernet mode: %s port %u is not set to InfiniBand", params->hca,
                      params->hca_port);
        return;
    }
    buffer_add_text(text, "no such port: no port with an interface matches");
    if (params->hca)
        buffer_printf(text, " HCA=%s:%u", params->hca, params->hca_port);
    if (params->guid)
        buffer_printf(text, " GUID=0x%016" PRIx64, params->guid);
    buffer_add_text(text, "; ");
    describe_ports(text, ports, params->guid);
}

static void explain_unnamed_port(struct buffer *text, const struct nic *nic,
                                 const struct nic_bindings *bindings, const struct ports *ports)
{
    bool ethernet = false, candidate = false;

    FOR_EACH (port, ports) {
        ethernet = ethernet || port->ethernet;
        candidate = candidate || is_free(port, bindings);
    }
    buffer_printf(text, "%s: there is no interface %s; ",
                  ethernet && !candidate ? "Ethernet mode" : "no such port", nic->name);
    describe_ports(text, ports, false);
    if (candidate || ethernet)
        buffer_printf(text, "; %s with nicextraparams.%s=HCA=ADAPTER:PORT",
                      candidate ? "choose one" : "set that port to InfiniBand, or choose the ports",
                      nic->name);
}

static void explain_other(struct buffer *text, const struct nic *nic, const struct net_state *net)
{
    const char *separator = "; the node has ";

    buffer_printf(text, "there is no interface %s", nic->name);
    FOR_EACH (link, &net->links) {
        if (link_ops(link->kind)->is_port) {
            buffer_printf(text, "%s%s", separator, link->name.text);
            separator = ", ";
        }
    }
    if (nic->type == NIC_UNTYPED)
        buffer_printf(text, "; if it should be created, or belongs to a BMC, set nictypes.%s",
                      nic->name);
}

static bool has_infiniband_port(const struct ports *ports)
{
    FOR_EACH (port, ports)
        if (!port->ethernet)
            return true;
    return false;
}

char *cause_of_missing(const struct nic_binding *binding, const struct nic_bindings *bindings,
                       const struct net_state *net, const struct ports *ports)
{
    const struct nic *nic = binding->nic;
    char *undriven = binding->infiniband ? adapters_find_undriven(!ports->count) : NULL;
    struct buffer text = { 0 };

    if (!binding->infiniband)
        explain_other(&text, nic, net);
    else if (undriven && !has_infiniband_port(ports))
        buffer_printf(
            &text, "no driver: the PCI bus has an adapter at %s, but no RDMA driver is bound to it",
            undriven);
    else if (!ports->count)
        buffer_add_text(
            &text, "no adapter: the node has no InfiniBand adapter, or its driver is not loaded");
    else if (!ports->ipoib_loaded && has_infiniband_port(ports))
        buffer_add_text(&text,
                        "no driver: the adapter is there, but the module ib_ipoib is not loaded");
    else if (nic->params.hca || nic->params.guid)
        explain_named_port(&text, nic, ports);
    else
        explain_unnamed_port(&text, nic, bindings, ports);
    if (undriven && has_infiniband_port(ports))
        buffer_printf(&text, "; the adapter at PCI address %s has no RDMA driver", undriven);
    free(undriven);
    return buffer_take(&text);
}

/* Explains what is wrong with the port, or returns NULL if nothing is. */
static char *cause_at_port(const struct port *port, unsigned partition, enum failure *failure)
{
    const char *adapter = port->adapter;

    switch (port->state) {
    case PORT_NO_CABLE:
        *failure = FAIL_NO_CABLE;
        return xasprintf(
            "no cable: %s port %u has no physical link; check the cable and the switch", adapter,
            port->number);
    case PORT_DISABLED:
        *failure = FAIL_PORT_DISABLED;
        return xasprintf("port disabled: %s port %u is switched off; enable it with ibportstate",
                         adapter, port->number);
    case PORT_NO_MANAGER:
        *failure = FAIL_NO_SUBNET_MANAGER;
        return xasprintf("no subnet manager: %s port %u has a cable, but nothing has activated it; "
                         "start opensm, or the subnet manager of the switch",
                         adapter, port->number);
    default:
        if (!partition || port_has_partition(port, partition))
            return NULL;
        *failure = FAIL_PARTITION_NOT_GRANTED;
        return xasprintf(
            "partition not granted: the subnet manager has not given 0x%04x to %s port %u",
            partition, adapter, port->number);
    }
}

static char *cause_below(const struct link *link, const struct net_state *net,
                         const struct ports *ports, enum failure *failure)
{
    struct strlist causes = { 0 };
    bool any_works = false;
    char *text;

    FOR_EACH (lower, &net->links) {
        if (!ifname_equal(lower->master, link->name) && !ifname_equal(link->parent, lower->name))
            continue;
        text = cause_of_no_link(lower, net, ports, failure);
        if (text)
            strlist_addf(&causes, "%s: %s", lower->name.text, text);
        any_works = any_works || !text;
        free(text);
    }
    text = causes.count && !any_works ? strlist_join(&causes, "; ") : NULL;
    strlist_free(&causes);
    return text;
}

char *cause_of_no_link(const struct link *link, const struct net_state *net,
                       const struct ports *ports, enum failure *failure)
{
    const struct port *port = ports_under(ports, link);
    char *cause;

    if (link->carrier)
        return NULL;
    cause = port ? cause_at_port(port, link->tag, failure) : cause_below(link, net, ports, failure);
    if (cause || !link->up)
        return cause;
    *failure = port ? FAIL_NO_BROADCAST_GROUP : FAIL_NO_LINK;
    if (port)
        return xasprintf(
            "no broadcast group: %s port %u is active, but has not joined the IPoIB group of "
            "partition 0x%04x; "
            "check that the subnet manager has one, with an MTU and a rate that the port supports",
            port->adapter, port->number, link->tag);
    return xstrdup(link->kind == LINK_BOND
                       ? "no link: the bond has no active member; check its mode against the switch"
                       : "no link: check the cable and the switch");
}
