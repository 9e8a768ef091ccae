/* The backend for systemd-networkd. networkd applies the first file that matches a link, so the
 * names of our files sort early. */
#include "postscripts/network/persist/networkd.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/file.h"
#include "common/nic/column.h"
#include "common/text.h"
#include "postscripts/system/daemon.h"
#include "postscripts/system/process.h"
#include "postscripts/system/sysfs.h"

bool networkd_runs(void)
{
    return daemon_runs("systemd-network", "/run/systemd/netif");
}

char *networkd_state_of(int index, const char *key)
{
    return sysfs_value(key, "/run/systemd/netif/links/%d", index);
}

char *networkd_file_of(const struct profile *profile)
{
    char *path = networkd_state_of(profile->index, "NETWORK_FILE=");
    char *name = path ? xstrdup(basename(path)) : NULL;

    free(path);
    return name;
}

static int ensure_own_file(const struct profile *profile, const char *suffix, struct buffer *text,
                           struct config_edits *edits, struct error *err)
{
    char *path = xasprintf(NETWORKD_DIR "/" NETWORKD_OURS "%s.%s", profile->link.name.text, suffix);
    int result = edits_ensure_file(edits, path, buffer_text(text), 0644, profile->link.name, err);

    free(path);
    buffer_free(text);
    return result;
}

static int ensure_device(const struct profile *profile, struct config_edits *edits,
                         struct error *err)
{
    const struct link *link = &profile->link;
    struct buffer text = { 0 };

    buffer_printf(&text, WRITTEN_BY_RAILYARD "[NetDev]\nName=%s\nKind=%s\n", link->name.text,
                  link_ops(link->kind)->name);
    link_ops(link->kind)->networkd.add_netdev(&text, link);
    return ensure_own_file(profile, "netdev", &text, edits, err);
}

void networkd_add_basics(struct buffer *text, const struct profile *profile)
{
    buffer_printf(text, "\n[Network]\nKeepConfiguration=%s\n", profile->foreign ? "yes" : "static");
    if (!profile->foreign)
        buffer_add_text(text, "ConfigureWithoutCarrier=yes\n");
    /* networkd treats a bond of IPoIB links as the Ethernet device that it was while empty. It then
     * fails to set up the DHCPv6 client that goes with router advertisements, and that fails the
     * whole link. */
    if (profile->link.kind == LINK_BOND && profile->link.infiniband && !profile->foreign)
        buffer_add_text(text, "IPv6AcceptRA=no\n");
}

static void add_object(struct buffer *text, const struct net_object *object)
{
    struct address_text subnet = subnet_text(&object->subnet);

    if (object->kind == NET_OBJECT_ADDRESS) {
        buffer_printf(text, "Address=%s\n", subnet.text);
    } else if (object->kind == NET_OBJECT_RULE) {
        buffer_printf(text, "\n[RoutingPolicyRule]\nFrom=%s\nTable=%u\nPriority=%u\n", subnet.text,
                      object->table, object->metric);
    } else {
        buffer_printf(text, "\n[Route]\nDestination=%s\nTable=%u\nMetric=%u\n", subnet.text,
                      object->table, object->metric);
        if (object->via.version)
            buffer_printf(text, "Gateway=%s\n", address_text(&object->via).text);
    }
}

/* networkd creates a link such as a VLAN only if the .network file of its parent names it. */
static void add_child(struct buffer *text, const struct link *child)
{
    const char *key = link_ops(child->kind)->networkd.parent_key;

    if (key)
        buffer_printf(text, "%s=%s\n", key, child->name.text);
}

static void add_master(struct buffer *text, const struct link *master)
{
    const char *key = link_ops(master->kind)->networkd.member_key;

    buffer_printf(text, "%s=%s\n", key ? key : bridge_ops.networkd.member_key, master->name.text);
}

static void add_settings(struct buffer *text, const struct profile *profile,
                         const struct backend_input *input)
{
    const struct profile *master = profiles_find(input->profiles, profile->link.master);

    if (profile->link.mtu)
        buffer_printf(text, "\n[Link]\nMTUBytes=%u\n", profile->link.mtu);
    networkd_add_basics(text, profile);
    FOR_EACH (child, input->profiles)
        if (profile_is_virtual(child) && ifname_equal(child->link.parent, profile->link.name))
            add_child(text, &child->link);
    /* Our file hides the one that created the link's unmanaged children, so it must name them
     * too. */
    FOR_EACH (child, &input->net->links) {
        const struct profile *own = profiles_find(input->profiles, child->name);

        if (!profile->foreign && ifname_equal(child->parent, profile->link.name) &&
            !(own && profile_is_virtual(own)) &&
            (own || !net_config_link(input->old_ledger, child->name)) &&
            nic_name_is_valid(child->name.text))
            add_child(text, child);
    }
    if (master)
        add_master(text, &master->link);
    if (master && text_equal(master->link.bond.primary, profile->link.name.text))
        buffer_add_text(text, "PrimarySlave=yes\n");
    for (size_t i = 0; profile->holds_ip && i < input->name_servers->count; i++)
        buffer_printf(text, "DNS=%s\n", input->name_servers->items[i]);
    if (profile->holds_ip && input->domain)
        buffer_printf(text, "Domains=%s\n", input->domain);
    FOR_EACH (object, &profile->objects)
        add_object(text, object);
}

int networkd_ensure_addition(const struct profile *profile, const char *file, const char *text,
                             struct config_edits *edits, struct error *err)
{
    char *path = xasprintf(NETWORKD_DIR "/%s.d/railyard.conf", file);
    char *content = xasprintf(WRITTEN_BY_RAILYARD "%s", text);
    int result = edits_ensure_file(edits, path, content, 0644, profile->link.name, err);

    free(path);
    free(content);
    return result;
}

static bool serves_other_links(const char *file, const struct profile *profile,
                               const struct net_state *net)
{
    bool serves = false;

    FOR_EACH (link, &net->links) {
        char *theirs = link->index == profile->index
                           ? NULL
                           : networkd_file_of(&(struct profile){ .index = link->index });

        serves = serves || text_equal(theirs, file);
        free(theirs);
    }
    return serves;
}

static int ensure_network(const struct profile *profile, const struct backend_input *input,
                          struct config_edits *edits, struct error *err)
{
    char *theirs = profile->foreign ? networkd_file_of(profile) : NULL;
    struct buffer text = { 0 };
    int result = 0;

    if (!theirs || text_starts_with(theirs, NETWORKD_OURS)) {
        buffer_printf(&text, WRITTEN_BY_RAILYARD "[Match]\nName=%s\n", profile->link.name.text);
        add_settings(&text, profile, input);
        result = ensure_own_file(profile, "network", &text, edits, err);
    } else if (serves_other_links(theirs, profile, input->net)) {
        strlist_addf(
            &edits->warnings,
            "the settings added to %s will not survive a reboot, since %s serves other links too; "
            "give the link a file of its own, or use -s",
            profile->link.name.text, theirs);
    } else {
        add_settings(&text, profile, input);
        result = networkd_ensure_addition(profile, theirs, buffer_text(&text), edits, err);
    }
    buffer_free(&text);
    free(theirs);
    return result;
}

static void add_port_commands(struct strlist *commands, const struct profile *port,
                              const struct profiles *profiles)
{
    const char *name = port->link.name.text;

    if (port->link.mode != IPOIB_UNSET)
        strlist_addf(commands, "ip link set dev %s type ipoib mode %s", name,
                     ipoib_mode_name(port->link.mode));
    FOR_EACH (child, profiles) {
        struct buffer command = { 0 };

        if (child->link.kind != LINK_PARTITION || !profile_is_virtual(child) ||
            !ifname_equal(child->link.parent, port->link.name))
            continue;
        buffer_printf(&command, "ip link add name %s", child->link.name.text);
        partition_ops.add_ip_arguments(&command, &child->link);
        buffer_printf(&command, " mode %s",
                      child->link.mode == IPOIB_CONNECTED ? "connected" : "datagram");
        strlist_add_owned(commands, buffer_take(&command));
    }
}

/* Writes udev rules that set IPoIB modes and create partitions. networkd has settings for both only
 * since version 250, and in 252 they do not work. udev finishes with a link before networkd sets
 * its MTU, which is the order that is needed. */
static int ensure_port_rules(const struct profiles *profiles, struct config_edits *edits,
                             struct error *err)
{
    /* whether udev renames the link or not */
    static const char *const matches[] = { "NAME", "NAME==\"\", KERNEL" };
    struct buffer text = { 0 };
    int result;

    FOR_EACH (profile, profiles) {
        struct strlist commands = { 0 };
        char *script;

        if (profile->link.kind == LINK_IPOIB)
            add_port_commands(&commands, profile, profiles);
        script = strlist_join(&commands, "; ");
        for (size_t i = 0; commands.count && i < ARRAY_LENGTH(matches); i++)
            buffer_printf(&text,
                          "%sACTION==\"add\", SUBSYSTEM==\"net\", %s==\"%s\", RUN+=\"/bin/sh -c "
                          "'PATH=/usr/sbin:/sbin:/usr/bin:/bin; %s'\"\n",
                          text.length ? "" : WRITTEN_BY_RAILYARD, matches[i],
                          profile->link.name.text, script);
        strlist_free(&commands);
        free(script);
    }
    result = edits_ensure_file(edits, "/etc/udev/rules.d/90-railyard.rules", text.data, 0644,
                               (struct ifname){ 0 }, err);
    buffer_free(&text);
    return result;
}

static bool has_failed(int index)
{
    char *state = networkd_state_of(index, "ADMIN_STATE=");
    bool failed = text_equal(state, "failed");

    free(state);
    return failed;
}

static void warn_of_failures(const struct profiles *profiles, struct config_edits *edits)
{
    FOR_EACH (profile, profiles)
        if (has_failed(profile->index))
            strlist_addf(
                &edits->warnings,
                "networkd has failed to configure %s, and may do so at boot too; its log says why",
                profile->link.name.text);
}

int networkd_finish(const struct backend_input *input, struct config_edits *edits,
                    struct error *err)
{
    if (!edits->count) /* otherwise the edits may fix the failure */
        warn_of_failures(input->profiles, edits);
    if (ensure_port_rules(input->profiles, edits, err) < 0 ||
        edits_sweep(edits, NETWORKD_DIR "/" NETWORKD_OURS "*.network", err) < 0 ||
        edits_sweep(edits, NETWORKD_DIR "/" NETWORKD_OURS "*.netdev", err) < 0)
        return -1;
    return edits_sweep(edits, NETWORKD_DIR "/*.network.d/railyard.conf", err);
}

static bool is_in_charge(const struct backend_input *input)
{
    (void)input;
    return networkd_runs();
}

static int plan_edits(const struct backend_input *input, struct config_edits *edits,
                      struct error *err)
{
    FOR_EACH (profile, input->profiles)
        if ((profile_is_virtual(profile) && link_ops(profile->link.kind)->networkd.add_netdev &&
             ensure_device(profile, edits, err) < 0) ||
            ensure_network(profile, input, edits, err) < 0)
            return -1;
    return networkd_ensure_released(input, edits, err) < 0 ? -1
                                                           : networkd_finish(input, edits, err);
}

static bool is_idle(const void *context)
{
    const struct backend_input *input = context;
    bool busy = false;

    FOR_EACH (profile, input->profiles) {
        const struct link *live = net_link(input->net, profile->link.name);
        /* A link without addresses stays "configuring" while it listens for a router. */
        char *state = live && live->carrier && profile->objects.count
                          ? networkd_state_of(live->index, "ADMIN_STATE=")
                          : NULL;

        busy = busy || text_equal(state, "initialized") || text_equal(state, "configuring") ||
               (text_equal(state, "unmanaged") && !profile->foreign);
        free(state);
    }
    return !busy;
}

static int reload(const struct backend_input *input, struct error *err)
{
    return process_check((const char *[]){ "networkctl", "reload", NULL }, input->deadline, NULL,
                         err);
}

/* Reconfigures the links that networkd has marked as failed, because a reload skips them. A member
 * fails in this way if networkd tries to put it back into a bond or bridge that has just been
 * deleted. */
static int revive_failed(const struct backend_input *input, struct error *err)
{
    FOR_EACH (link, &input->net->links) {
        const char *const reconfigure[] = { "networkctl", "reconfigure", link->name.text, NULL };

        if ((profiles_find(input->profiles, link->name) ||
             net_config_link(input->old_ledger, link->name)) &&
            has_failed(link->index) &&
            (process_check(reconfigure, input->deadline, NULL, err) < 0 || reload(input, err) < 0))
            return -1;
    }
    return 0;
}

/* networkd turns link-local IPv6 addresses off for a member of a bond or bridge. Version 247 turns
 * them on again in a way that makes none until the link has been down, and then waits for one. The
 * kernel makes it at once if the same setting changes through its file. */
static int renew_link_local(const struct link *link, struct error *err)
{
    char *path = xasprintf("/proc/sys/net/ipv6/conf/%s/addr_gen_mode", link->name.text);
    int fd = open(path, O_RDWR | O_CLOEXEC), result = 0;
    char mode = 0;

    if (fd >= 0 && pread(fd, &mode, 1, 0) == 1 && mode == '0' &&
        (pwrite(fd, "1", 1, 0) < 0 || pwrite(fd, &mode, 1, 0) < 0))
        result = error_errno(err, "cannot write %s", path);
    file_close(&fd);
    free(path);
    return result;
}

static int free_former_members(const struct backend_input *input, struct error *err)
{
    int result = 0;

    FOR_EACH (old, &input->old_ledger->links) {
        const struct link *link = net_link(input->net, old->link.name);
        char *state = link && ifname_is_set(old->link.master) && !ifname_is_set(link->master)
                          ? networkd_state_of(link->index, "ADMIN_STATE=")
                          : NULL;

        if (result == 0 && text_equal(state, "configuring"))
            result = renew_link_local(link, err);
        free(state);
    }
    return result;
}

static int load_files(const struct backend_input *input, const char *prefix, struct error *err)
{
    struct strlist netdevs = { 0 };
    int result = networkd_list_new_netdevs(input, &netdevs, err) < 0 ? -1 : reload(input, err);

    if (result == 0 && netdevs.count)
        result =
            networkd_hand_over_netdevs(input, &netdevs, prefix, err) < 0 ? -1 : reload(input, err);
    strlist_free(&netdevs);
    return result;
}

/* The reload returns before the links are configured, so this waits for them. Anything that is
 * still wrong afterwards shows when the links are read again. */
int networkd_reload(const struct backend_input *input, const char *prefix, struct error *err)
{
    double patience = clock_now() + 10;

    /* The last reload changes nothing, but networkd answers it only when its state files are up
     * to date. */
    if (load_files(input, prefix, err) < 0 || reload(input, err) < 0 ||
        revive_failed(input, err) < 0 || free_former_members(input, err) < 0)
        return -1;
    return sysfs_await("/run/systemd/netif/links",
                       patience < input->deadline ? patience : input->deadline, is_idle, input,
                       err);
}

static int activate(const struct backend_input *input, const struct strlist *links,
                    struct error *err)
{
    (void)links;
    return networkd_reload(input, NETWORKD_OURS, err);
}

const struct net_backend backend_networkd = { "systemd-networkd", is_in_charge, plan_edits,
                                              activate, true };
