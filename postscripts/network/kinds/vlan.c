/* An 802.1Q VLAN on one parent link. Its tag is the VLAN id. */
#include <stdio.h>

#include "postscripts/network/kinds/link_ops.h"
#include "postscripts/network/netlink/attributes.h"

#include <linux/if_link.h>

static void read_data(struct link *link, const struct nlattr *data)
{
    link->tag = attr_number(attr_find(data, IFLA_VLAN_ID));
}

static void put_new(struct nl_msg *request, const struct link *link)
{
    attr_put_short(request, IFLA_VLAN_ID, link->tag);
}

static void add_ip_arguments(struct buffer *text, const struct link *link)
{
    buffer_printf(text, " link %s type vlan id %u", link->parent.text, link->tag);
}

static void add_netdev(struct buffer *text, const struct link *link)
{
    buffer_printf(text, "\n[VLAN]\nId=%u\n", link->tag);
}

static void add_netplan_keys(struct buffer *text, const struct link *link, struct netplan_ids ids)
{
    buffer_printf(text, "      id: %u\n      link: \"%s\"\n", link->tag, ids.parent);
}

static void set_nm_properties(struct pairs *wanted, const struct link *link)
{
    char id[16];

    snprintf(id, sizeof(id), "%u", link->tag);
    pairs_set(wanted, "vlan.parent", link->parent.text);
    pairs_set(wanted, "vlan.id", id);
}

const struct link_ops vlan_ops = {
    .name = "vlan",
    .is_virtual = true,
    .nic_type = NIC_VLAN,
    .bounded_by_parent = true,
    .kernel = { .name = "vlan", .read = read_data, .put_new = put_new },
    .add_ip_arguments = add_ip_arguments,
    .networkd = { .add_netdev = add_netdev, .parent_key = "VLAN" },
    .netplan = { .section = "vlans", .add_keys = add_netplan_keys },
    .networkmanager = { .type = "vlan",
                        .set_properties = set_nm_properties,
                        .properties = { "vlan.id", "vlan.parent" } },
};
