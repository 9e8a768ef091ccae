/* IP over InfiniBand: the link of an adapter's port, and the partitions on top of it. The kernel
 * gives both the same kind, and only a partition has a parent. A partition's tag is its P_Key. */
#include <stdio.h>

#include "common/text.h"
#include "postscripts/network/kinds/link_ops.h"
#include "postscripts/network/netlink/attributes.h"

#include <linux/if_link.h>

static bool is_port(const struct link_identity *identity)
{
    return text_equal(identity->kernel_name, "ipoib") && !identity->has_parent;
}

static bool is_partition(const struct link_identity *identity)
{
    return text_equal(identity->kernel_name, "ipoib") && identity->has_parent;
}

static void read_data(struct link *link, const struct nlattr *data)
{
    link->tag = attr_number(attr_find(data, IFLA_IPOIB_PKEY));
    link->mode = attr_number(attr_find(data, IFLA_IPOIB_MODE)) ? IPOIB_CONNECTED : IPOIB_DATAGRAM;
}

/* This is the name that the kernel would choose. */
static struct ifname choose_name(struct ifname parent, unsigned tag)
{
    struct ifname name = { 0 };

    snprintf(name.text, sizeof(name.text), "%.10s.%04x", parent.text, tag & 0xffff);
    return name;
}

static void put_new(struct nl_msg *request, const struct link *link)
{
    attr_put_short(request, IFLA_IPOIB_PKEY, link->tag);
}

static void add_ip_arguments(struct buffer *text, const struct link *link)
{
    buffer_printf(text, " link %s type ipoib pkey 0x%04x", link->parent.text, link->tag);
}

static void set_nm_properties(struct pairs *wanted, const struct link *link)
{
    char key[16];

    snprintf(key, sizeof(key), "0x%04x", link->tag);
    pairs_set(wanted, "infiniband.parent", link->parent.text);
    pairs_set(wanted, "infiniband.p-key", key);
}

const struct link_ops ipoib_ops = {
    .name = "ipoib",
    .is_port = true,
    .is_ipoib = true,
    .kernel = { .name = "ipoib", .matches = is_port, .read = read_data },
    .networkmanager = { .type = "infiniband" },
};

/* networkd and netplan do not create partitions. A udev rule does; see persist/networkd.c. */
const struct link_ops partition_ops = {
    .name = "partition",
    .is_ipoib = true,
    .is_virtual = true,
    .nic_type = NIC_INFINIBAND,
    .initial_mode = IPOIB_DATAGRAM,
    .initial_mtu = LARGEST_DATAGRAM_MTU,
    .choose_name = choose_name,
    .kernel = { .name = "ipoib", .matches = is_partition, .read = read_data, .put_new = put_new },
    .add_ip_arguments = add_ip_arguments,
    .networkmanager = { .type = "infiniband",
                        .set_properties = set_nm_properties,
                        .properties = { "infiniband.parent", "infiniband.p-key" } },
};
