#include "postscripts/network/persist/nm_properties.h"

#include <string.h>

#include "common/text.h"

const char *nm_type_of(const struct profile *profile)
{
    const struct link_ops *ops = link_ops(profile->link.kind);

    return ops->is_virtual && profile->foreign ? NULL : ops->networkmanager.type;
}

PRINTF_LIKE(3, 4)
static void set(struct pairs *wanted, const char *property, const char *format, ...)
{
    va_list args;
    char *value;

    va_start(args, format);
    value = xvasprintf(format, args);
    va_end(args);
    pairs_set(wanted, property, value);
    free(value);
}

/* Sets "ipv4.NAME" or "ipv6.NAME" to the entries, and empties the list. */
static void set_list(struct pairs *wanted, int version, const char *name, struct strlist *entries)
{
    char *property = xasprintf("ipv%d.%s", version, name), *value = strlist_join(entries, ", ");

    pairs_set(wanted, property, value);
    free(property);
    free(value);
    strlist_free(entries);
}

/* True if the connection puts its routes into a table other than the main one by default. */
static bool has_own_table(const struct nm_connection *connection, int version)
{
    const char *table = nm_get(connection, version == 4 ? "ipv4.route-table" : "ipv6.route-table");

    return *table && *table != '0';
}

/* Formats an address, rule or route for nmcli. A route's metric is always written, because
 * NetworkManager's default differs from the kernel's. */
static char *entry_for(const struct net_object *object, bool name_main_table)
{
    struct buffer text = { 0 };

    if (object->kind == NET_OBJECT_RULE)
        buffer_printf(&text, "priority %u from ", object->metric);
    buffer_add_text(&text, subnet_text(&object->subnet).text);
    if (object->via.version)
        buffer_printf(&text, " %s", address_text(&object->via).text);
    if (object->kind == NET_OBJECT_ROUTE)
        buffer_printf(&text, " %u", object->metric);
    if (object->kind != NET_OBJECT_ADDRESS && (object->table != MAIN_TABLE || name_main_table))
        buffer_printf(&text, object->kind == NET_OBJECT_RULE ? " table %u" : " table=%u",
                      object->table);
    return buffer_take(&text);
}

static void set_family(struct pairs *wanted, int version, const struct profile *profile,
                       const struct backend_input *input)
{
    struct strlist lists[NET_OBJECT_KIND_COUNT] = { 0 }, servers = { 0 }, none = { 0 };
    bool addressed;

    FOR_EACH (object, &profile->objects)
        if (object->subnet.address.version == version)
            strlist_add_owned(&lists[object->kind], entry_for(object, false));
    addressed = lists[NET_OBJECT_ADDRESS].count;
    pairs_set(wanted, version == 4 ? "ipv4.method" : "ipv6.method",
              addressed      ? "manual"
              : version == 4 ? "disabled"
                             : "ignore");
    set_list(wanted, version, "addresses", &lists[NET_OBJECT_ADDRESS]);
    set_list(wanted, version, "gateway", &none);
    set_list(wanted, version, "routes", &lists[NET_OBJECT_ROUTE]);
    set_list(wanted, version, "routing-rules", &lists[NET_OBJECT_RULE]);
    pairs_set(wanted, version == 4 ? "ipv4.route-table" : "ipv6.route-table", "0");
    if (version == 4 && addressed)
        pairs_set(wanted, "ipv4.route-metric", "0");
    FOR_EACH (server, input->name_servers)
        if (profile->holds_ip && addressed && (version == 6) == (strchr(*server, ':') != NULL))
            strlist_add(&servers, *server);
    if (servers.count && input->domain)
        pairs_set(wanted, version == 4 ? "ipv4.dns-search" : "ipv6.dns-search", input->domain);
    if (!addressed) /* NetworkManager refuses DNS settings without an address */
        set_list(wanted, version, "dns-search", &none);
    if (servers.count || !addressed)
        set_list(wanted, version, "dns", &servers);
}

/* Sets one list of an unmanaged connection. Its own entries stay, and those that Railyard added
 * earlier are replaced by the present ones. */
static void set_added(struct pairs *wanted, int version, enum net_object_kind kind,
                      const struct profile *profile, const struct nm_connection *existing,
                      const struct backend_input *input)
{
    static const char *const names[NET_OBJECT_KIND_COUNT] = { "addresses", "routing-rules",
                                                              "routes" };
    struct strlist theirs = { 0 }, ours = { 0 }, entries = { 0 };
    char *property = xasprintf("ipv%d.%s", version, names[kind]), *former;
    bool own_table = has_own_table(existing, version);

    FOR_EACH (known, &input->old_ledger->objects)
        if (known->object.kind == kind && ifname_equal(known->object.link, profile->link.name))
            strlist_add_owned(&ours, entry_for(&known->object, own_table));
    FOR_EACH (object, &profile->objects)
        if (object->kind == kind)
            strlist_add_owned(&ours, entry_for(object, own_table));
    former = strlist_join(&ours, ",");
    strlist_split(&theirs, nm_get(existing, property), ",");
    FOR_EACH (entry, &theirs)
        if (!nm_lists(former, *entry))
            strlist_add(&entries, *entry);
    FOR_EACH (object, &profile->objects)
        if (object->kind == kind && object->subnet.address.version == version)
            strlist_add_owned(&entries, entry_for(object, own_table));
    set_list(wanted, version, names[kind], &entries);
    strlist_free(&theirs);
    strlist_free(&ours);
    free(property);
    free(former);
}

static void set_mode_and_mtu(struct pairs *wanted, const struct profile *profile, bool owned,
                             const struct backend_input *input)
{
    const struct link *link = &profile->link, *live = net_link(input->net, link->name);
    bool ipoib = link_ops(link->kind)->is_ipoib;
    enum ipoib_mode mode = link->mode != IPOIB_UNSET ? link->mode
                           : owned && live           ? live->mode
                                                     : IPOIB_UNSET;

    if (ipoib && mode != IPOIB_UNSET)
        pairs_set(wanted, "infiniband.transport-mode", ipoib_mode_name(mode));
    if (ipoib && owned) /* a stored hardware address would not match a new adapter */
        pairs_set(wanted, "infiniband.mac-address", "");
    if (link->mtu || (ipoib && owned) ||
        (owned && link->kind == LINK_ETHERNET && live && live->mtu == ETHERNET_MTU))
        set(wanted, ipoib ? "infiniband.mtu" : "802-3-ethernet.mtu", "%u", link->mtu);
}

void nm_properties_of(const struct profile *profile, const struct nm_connection *existing,
                      const struct backend_input *input, struct pairs *wanted)
{
    const struct profile *master = profiles_find(input->profiles, profile->link.master);
    const struct link_ops *ops = link_ops(profile->link.kind);
    bool owned = !profile->foreign || !existing || nm_is_ours(existing);

    set_mode_and_mtu(wanted, profile, owned, input);
    if (!owned) {
        for (int kind = 0; kind < NET_OBJECT_KIND_COUNT; kind++) {
            set_added(wanted, 4, kind, profile, existing, input);
            set_added(wanted, 6, kind, profile, existing, input);
        }
        return;
    }
    set(wanted, "connection.id", OWN_PROFILE_PREFIX "%s", profile->link.name.text);
    pairs_set(wanted, "connection.interface-name", profile->link.name.text);
    pairs_set(wanted, "connection.autoconnect", "yes");
    if (!profile->foreign) /* the highest priority, to win over a profile for all links */
        pairs_set(wanted, "connection.autoconnect-priority", "999");
    pairs_set(wanted, "connection.master", master ? master->link.name.text : "");
    pairs_set(wanted, "connection.slave-type", master ? link_ops(master->link.kind)->name : "");
    if (ops->has_members)
        pairs_set(wanted, "connection.autoconnect-slaves", "1");
    if (ops->networkmanager.set_properties)
        ops->networkmanager.set_properties(wanted, &profile->link);
    for (int version = 4; !master && version <= 6; version += 2)
        set_family(wanted, version, profile, input);
}
