/* A bond of Ethernet or IPoIB links. common/nic/bond.h lists its options. */
#include "common/text.h"
#include "postscripts/network/kinds/link_ops.h"
#include "postscripts/network/netlink/attributes.h"

/* What networkd and netplan call each option. ip and nmcli use the kernel's names. */
static const struct {
    const char *networkd, *netplan;
} keys[BOND_OPTION_COUNT] = {
    [BOND_MODE] = { "Mode", "mode" },
    [BOND_MIIMON] = { "MIIMonitorSec", "mii-monitor-interval" },
    [BOND_UPDELAY] = { "UpDelaySec", "up-delay" },
    [BOND_DOWNDELAY] = { "DownDelaySec", "down-delay" },
    [BOND_XMIT_HASH_POLICY] = { "TransmitHashPolicy", "transmit-hash-policy" },
    [BOND_PRIMARY_RESELECT] = { "PrimaryReselectPolicy", "primary-reselect-policy" },
    [BOND_MIN_LINKS] = { "MinLinks", "min-links" },
    [BOND_LACP_RATE] = { "LACPTransmitRate", "lacp-rate" },
    [BOND_AD_SELECT] = { "AdSelect", "ad-select" },
    [BOND_FAIL_OVER_MAC] = { "FailOverMACPolicy", "fail-over-mac-policy" },
};

/* On a bond of IPoIB links, the kernel sets fail_over_mac by itself. */
static bool is_set_by_kernel(const struct link *bond, enum bond_option option)
{
    return option == BOND_FAIL_OVER_MAC && bond->infiniband;
}

/* A network manager is given the mode, and each option that is not at the kernel's default. */
static bool is_persisted(const struct link *bond, enum bond_option option)
{
    return option == BOND_MODE || (bond->bond.values[option] && !is_set_by_kernel(bond, option));
}

static struct bond_value_text value_of(const struct link *bond, enum bond_option option)
{
    return bond_value_text(option, bond->bond.values[option]);
}

static bool must_recreate(const struct link *now, const struct link *wanted)
{
    for (int i = 0; i < BOND_OPTION_COUNT; i++)
        if (bond_option_info[i].fixed && now->bond.values[i] != wanted->bond.values[i] &&
            !is_set_by_kernel(now, i))
            return true;
    return now->infiniband != wanted->infiniband;
}

static void read_data(struct link *link, const struct nlattr *data)
{
    for (int i = 0; i < BOND_OPTION_COUNT; i++)
        link->bond.values[i] = attr_number(attr_find(data, bond_option_info[i].attribute));
}

void bond_put_option(struct nl_msg *request, const struct link *bond, enum bond_option option)
{
    const struct bond_option_info *info = &bond_option_info[option];
    unsigned value = bond->bond.values[option];

    if (info->words)
        attr_put(request, info->attribute, &(uint8_t){ (uint8_t)value }, 1);
    else
        attr_put_number(request, info->attribute, value);
}

/* Options at their defaults are left out, because the kernel refuses any value, even the default,
 * for an option that the bond's mode does not have. */
static void put_new(struct nl_msg *request, const struct link *link)
{
    for (int i = 0; i < BOND_OPTION_COUNT; i++)
        if (i == BOND_MODE || i == BOND_MIIMON || link->bond.values[i])
            bond_put_option(request, link, i);
}

static void add_ip_arguments(struct buffer *text, const struct link *link)
{
    buffer_add_text(text, " type bond");
    for (int i = 0; i < BOND_OPTION_COUNT; i++)
        if (is_persisted(link, i))
            buffer_printf(text, " %s %s", bond_option_info[i].name, value_of(link, i).text);
}

/* The bond is to take a member's MAC address, which is the one that the DHCP server knows. */
static void add_netdev(struct buffer *text, const struct link *link)
{
    buffer_add_text(text, "MACAddress=none\n\n[Bond]\n");
    for (int i = 0; i < BOND_OPTION_COUNT; i++)
        if (is_persisted(link, i))
            buffer_printf(text, "%s=%s%s\n", keys[i].networkd, value_of(link, i).text,
                          text_ends_with(keys[i].networkd, "Sec") ? "ms" : "");
}

static void add_netplan_keys(struct buffer *text, const struct link *link, struct netplan_ids ids)
{
    buffer_add_text(text, "      parameters:\n");
    for (int i = 0; i < BOND_OPTION_COUNT; i++)
        if (is_persisted(link, i))
            buffer_printf(text, "        %s: %s\n", keys[i].netplan, value_of(link, i).text);
    if (*ids.primary)
        buffer_printf(text, "        primary: \"%s\"\n", ids.primary);
}

static void set_nm_properties(struct pairs *wanted, const struct link *link)
{
    struct buffer options = { 0 };

    for (int i = 0; i < BOND_OPTION_COUNT; i++)
        if (is_persisted(link, i) || i == BOND_MIIMON)
            buffer_printf(&options, "%s%s=%s", options.length ? "," : "", bond_option_info[i].name,
                          value_of(link, i).text);
    if (*link->bond.primary)
        buffer_printf(&options, ",primary=%s", link->bond.primary);
    pairs_set(wanted, "bond.options", buffer_text(&options));
    buffer_free(&options);
}

const struct link_ops bond_ops = {
    .name = "bond",
    .is_virtual = true,
    .nic_type = NIC_BOND,
    .has_members = true,
    .governs_members = true,
    .must_recreate = must_recreate,
    /* Without the option, loading the driver would also create a bond0 that nobody asked for. */
    .kernel = { .name = "bond",
                .read = read_data,
                .put_new = put_new,
                .module = "bonding",
                .module_option = "max_bonds=0" },
    .add_ip_arguments = add_ip_arguments,
    .networkd = { .add_netdev = add_netdev, .member_key = "Bond" },
    .netplan = { .section = "bonds", .add_keys = add_netplan_keys },
    .networkmanager = { .type = "bond",
                        .set_properties = set_nm_properties,
                        .properties = { "bond.options" } },
};
