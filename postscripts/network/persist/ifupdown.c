/* The backend for ifupdown. Its stanzas use the method "manual", with ip commands that do no harm
 * on a link that is already configured. They therefore need neither the packages ifenslave, vlan
 * and bridge-utils, nor an entry in ifupdown's state file. */
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <string.h>

#include "common/text.h"
#include "postscripts/network/persist/interfaces_file.h"
#include "postscripts/network/persist/networkd.h"
#include "postscripts/system/process.h"
#include "postscripts/system/sysfs.h"

static void add_creation(struct buffer *text, const struct link *link)
{
    const struct link_ops *ops = link_ops(link->kind);

    if (ops->kernel.module)
        buffer_printf(text, "    pre-up modprobe %s %s\n", ops->kernel.module,
                      ops->kernel.module_option);
    buffer_printf(text, "    pre-up [ -e /sys/class/net/%s ] || ip link add name %s",
                  link->name.text, link->name.text);
    ops->add_ip_arguments(text, link);
    buffer_add_char(text, '\n');
}

static void add_members(struct buffer *text, const struct profile *master,
                        const struct profiles *profiles)
{
    const char *name = master->link.name.text;

    FOR_EACH (profile, profiles) {
        const char *member = profile->link.name.text;

        if (!ifname_equal(profile->link.master, master->link.name))
            continue;
        buffer_printf(text,
                      "    pre-up [ -e /sys/class/net/%s/master ] || { ip link set dev %s down; ip "
                      "link set dev %s master %s; }\n",
                      member, member, member, name);
        buffer_printf(text, "    pre-up ip link set dev %s up\n", member);
    }
    if (*master->link.bond.primary)
        buffer_printf(text, "    pre-up ip link set dev %s type bond primary %s\n", name,
                      master->link.bond.primary);
}

static void add_object(struct buffer *text, const struct net_object *object)
{
    struct address_text subnet = subnet_text(&object->subnet);
    const char *link = object->link.text;
    int version = object->subnet.address.version;

    if (object->kind == NET_OBJECT_ADDRESS) {
        buffer_printf(text, "    up ip address replace %s%s dev %s\n", subnet.text,
                      version == 4 && object->subnet.prefix < 31 ? " broadcast +" : "", link);
        buffer_printf(text, "    down ip address delete %s dev %s || true\n", subnet.text, link);
    } else if (object->kind == NET_OBJECT_RULE) {
        buffer_printf(text,
                      "    up ip -%d rule list table %u from %s | grep -q . || ip -%d rule add "
                      "table %u from %s priority %u\n",
                      version, object->table, subnet.text, version, object->table, subnet.text,
                      object->metric);
    } else {
        buffer_printf(text,
                      "    up ip route replace %s%s%s dev %s table %u metric %u proto static\n",
                      subnet.text, object->via.version ? " via " : "",
                      object->via.version ? address_text(&object->via).text : "", link,
                      object->table, object->metric);
    }
}

static void add_stanza(struct buffer *text, const struct profile *profile,
                       const struct backend_input *input)
{
    const struct link *link = &profile->link;
    const char *name = link->name.text;

    /* A port also gets allow-hotplug, because its driver may load after the rest of the network is
     * up. */
    buffer_printf(text, "\nauto %s\n", name);
    if (link->kind == LINK_IPOIB && !ifname_is_set(link->master))
        buffer_printf(text, "allow-hotplug %s\n", name);
    buffer_printf(text, "iface %s inet manual\n", name);
    if (profile_is_virtual(profile))
        add_creation(text, link);
    if (link->mode != IPOIB_UNSET)
        buffer_printf(text, "    pre-up ip link set dev %s type ipoib mode %s\n", name,
                      ipoib_mode_name(link->mode));
    add_members(text, profile, input->profiles);
    if (link->mtu)
        buffer_printf(text, "    pre-up ip link set dev %s mtu %u\n", name, link->mtu);
    for (int i = 0; profile->controls & CONTROL_TUNABLES && i < TUNABLE_COUNT; i++)
        buffer_printf(text, "    pre-up echo %u >/proc/sys/net/ipv4/conf/%s/%s\n",
                      link->tunables[i], name, tunable_names[i]);
    FOR_EACH (object, &profile->objects)
        add_object(text, object);
    if (profile->holds_ip && input->name_servers->count) {
        char *servers = strlist_join(input->name_servers, " ");

        buffer_printf(text, "    dns-nameservers %s\n", servers);
        free(servers);
    }
    if (profile->holds_ip && input->domain)
        buffer_printf(text, "    dns-search %s\n", input->domain);
}

/* ifupdown is chosen if one of our links has a stanza, because the other managers would either
 * ignore such a link or compete for it. It is also chosen if no other manager runs. */
static bool is_in_charge(const struct backend_input *input)
{
    if (!sysfs_exists("/run/network/ifstate") || !sysfs_exists(INTERFACES) ||
        !process_can_run("ifup"))
        return false;
    return interfaces_concern(input->profiles) ||
           (!networkd_runs() && !backend_networkmanager.is_in_charge(input));
}

static int plan_edits(const struct backend_input *input, struct config_edits *edits,
                      struct error *err)
{
    struct buffer text = { 0 };
    int result;

    buffer_add_text(&text, WRITTEN_BY_RAILYARD);
    FOR_EACH (profile, input->profiles)
        add_stanza(&text, profile, input);
    result =
        edits_ensure_file(edits, INTERFACES_OWN_FILE, input->profiles->count ? text.data : NULL,
                          0644, (struct ifname){ 0 }, err);
    buffer_free(&text);
    return result < 0 ? -1 : interfaces_release(input->profiles, edits, err);
}

/* Stops the link's DHCP client. On SIGTERM, dhclient exits without removing the address. */
static int stop_dhclient(const char *link, struct error *err)
{
    long pid = sysfs_number("/run/dhclient.%s.pid", link);
    char *name = pid > 1 && pid < INT_MAX ? sysfs_text("/proc/%ld/comm", pid) : NULL;
    int result = 0;

    if (text_equal(name, "dhclient") && kill((pid_t)pid, SIGTERM) < 0 && errno != ESRCH)
        result = error_errno(err, "cannot stop dhclient on %s", link);
    free(name);
    return result;
}

/* ifupdown reads its files only at the next ifup, so there is nothing to reload. But a DHCP client
 * that the old stanza started could still change the link, so it is stopped. */
static int activate(const struct backend_input *input, const struct strlist *links,
                    struct error *err)
{
    (void)links;
    FOR_EACH (profile, input->profiles)
        if (!input->undoing && !profile->foreign && stop_dhclient(profile->link.name.text, err) < 0)
            return -1;
    return 0;
}

const struct net_backend backend_ifupdown = { "ifupdown", is_in_charge, plan_edits, activate,
                                              .sets_tunables = true };
