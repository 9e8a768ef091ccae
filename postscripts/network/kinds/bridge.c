/* A Linux bridge, without the spanning tree protocol. */
#include "postscripts/network/kinds/link_ops.h"

static void add_ip_arguments(struct buffer *text, const struct link *link)
{
    (void)link;
    buffer_add_text(text, " type bridge");
}

/* The bridge is to take a member's MAC address, which is the one that the DHCP server knows. */
static void add_netdev(struct buffer *text, const struct link *link)
{
    (void)link;
    buffer_add_text(text, "MACAddress=none\n");
}

static void set_nm_properties(struct pairs *wanted, const struct link *link)
{
    (void)link;
    pairs_set(wanted, "bridge.stp", "no");
}

const struct link_ops bridge_ops = {
    .name = "bridge",
    .is_virtual = true,
    .nic_type = NIC_BRIDGE,
    .has_members = true,
    .kernel = { .name = "bridge" },
    .add_ip_arguments = add_ip_arguments,
    .networkd = { .add_netdev = add_netdev, .member_key = "Bridge" },
    .netplan = { .section = "bridges" },
    .networkmanager = { .type = "bridge",
                        .set_properties = set_nm_properties,
                        .properties = { "bridge.stp" } },
};
