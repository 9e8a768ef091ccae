/* NetworkManager, through nmcli, which knows whichever format the node keeps its profiles in.
 *
 * The installer's profile is changed in place and reapplied. A link without one gets a new profile,
 * which NetworkManager takes up at the next boot; until then it shows the link as "connected
 * (externally)" and leaves it alone. Either way nothing bounces. */
#include <stdio.h>
#include <sys/random.h>

#include "common/text.h"
#include "postscripts/network/persist/nm_properties.h"
#include "postscripts/system/process.h"

static const char *const of_addresses[] = { "method",     "addresses",     "gateway",
                                            "routes",     "routing-rules", "dns",
                                            "dns-search", "route-metric" };

static bool is_ours(const struct nm_connection *connection)
{
    return text_starts_with(nm_get(connection, "connection.id"), OWN_PROFILE_PREFIX);
}

static bool is_for(const struct nm_connection *connection, const struct profile *profile)
{
    const char *name = profile->link.name.text;

    if (nm_is_description(connection))
        return false;
    return text_equal(nm_get(connection, "connection.interface-name"), name) ||
           (connection->devices.count == 1 && text_equal(connection->devices.items[0], name));
}

static const struct nm_connection *choose(const struct nm_store *store,
                                          const struct profile *profile)
{
    const struct nm_connection *best = NULL;
    const char *type = nm_type_of(profile);
    int best_rank = 0;

    FOR_EACH (connection, store) {
        bool starts = text_equal(nm_get(connection, "connection.autoconnect"), "yes");
        int rank = is_ours(connection) ? 5 : 1 + 2 * (connection->devices.count > 0) + starts;

        if (is_for(connection, profile) &&
            (!type || text_equal(nm_get(connection, "connection.type"), type)) &&
            rank > best_rank) {
            best = connection;
            best_rank = rank;
        }
    }
    return best;
}

static struct strlist command_on(const char *verb, const char *uuid)
{
    struct strlist command = { 0 };

    strlist_add(&command, "nmcli");
    strlist_add(&command, "connection");
    strlist_add(&command, verb);
    strlist_add(&command, text_equal(verb, "add") ? "connection.uuid" : "uuid");
    strlist_add(&command, uuid);
    return command;
}

static void add_pair(struct strlist *command, const char *property, const char *value)
{
    strlist_add(command, property);
    strlist_add(command, value);
}

/* The properties that Railyard may have set, as the connection has them. */
static void add_old_values(struct strlist *command, const struct nm_connection *connection,
                           bool all)
{
    static const char *const of_devices[] = {
        "connection.type",
        "connection.id",
        "connection.interface-name",
        "connection.master",
        "connection.slave-type",
        "infiniband.transport-mode",
        "infiniband.parent",
        "infiniband.p-key",
        "infiniband.mtu",
        "802-3-ethernet.mtu",
        "vlan.parent",
        "vlan.id",
        "bond.options",
        "bridge.stp",
    };

    for (size_t i = 0; all && i < ARRAY_LENGTH(of_devices); i++)
        if (*nm_get(connection, of_devices[i]))
            add_pair(command, of_devices[i], nm_get(connection, of_devices[i]));
    for (size_t i = 0; i < 2 * ARRAY_LENGTH(of_addresses); i++) {
        char *property = xasprintf("ipv%c.%s", i % 2 ? '6' : '4', of_addresses[i / 2]);

        if (*nm_get(connection, property))
            add_pair(command, property, nm_get(connection, property));
        free(property);
    }
}

static void want_properties(const struct nm_connection *connection, const struct pairs *wanted,
                            struct ifname link, struct edits *edits)
{
    const char *uuid = nm_get(connection, "connection.uuid");
    struct strlist command = command_on("modify", uuid), undo = command_on("modify", uuid);
    bool joins = text_is_set(pairs_get(wanted, "connection.master")) &&
                 !*nm_get(connection, "connection.master");
    size_t bare = command.count;

    FOR_EACH (pair, wanted) {
        const char *old = nm_get(connection, pair->name);

        if (!nm_same(old, pair->value)) {
            add_pair(&command, pair->name, pair->value);
            add_pair(&undo, pair->name, old);
        }
    }
    if (joins) /* a member loses its addresses */
        add_old_values(&undo, connection, false);
    if (command.count > bare)
        edits_add_command(edits, "update the profile", nm_get(connection, "connection.id"), link,
                          &command, &undo);
    strlist_free(&command);
    strlist_free(&undo);
}

static int want_new(const struct profile *profile, const struct pairs *wanted, struct edits *edits,
                    struct error *err)
{
    struct strlist command, undo;
    uint16_t random[8];
    char uuid[37];

    if (getrandom(random, sizeof(random), 0) != sizeof(random))
        return error_errno(err, "cannot make a UUID");
    snprintf(uuid, sizeof(uuid), "%04x%04x-%04x-4%03x-8%03x-%04x%04x%04x", random[0], random[1],
             random[2], random[3] & 0xfffU, random[4] & 0xfffU, random[5], random[6], random[7]);
    command = command_on("add", uuid);
    undo = command_on("delete", uuid);
    add_pair(&command, "connection.type", nm_type_of(profile));
    FOR_EACH (pair, wanted)
        if (*pair->value)
            add_pair(&command, pair->name, pair->value);
    edits_add_command(edits, "add the profile", pairs_get(wanted, "connection.id"),
                      profile->link.name, &command, &undo);
    return 0;
}

static void want_gone(const struct nm_connection *connection, struct edits *edits)
{
    const char *uuid = nm_get(connection, "connection.uuid");
    struct strlist command = command_on("delete", uuid), undo = command_on("add", uuid);

    add_old_values(&undo, connection, true);
    edits_add_command(edits, "delete the profile", nm_get(connection, "connection.id"),
                      ifname_of(nm_get(connection, "connection.interface-name")), &command, &undo);
}

/* They are kept, but no longer come up by themselves. */
static void silence_rivals(const struct nm_store *store, const struct profile *profile,
                           const struct nm_connection *chosen, struct edits *edits)
{
    struct pairs silent = { 0 };

    pairs_set(&silent, "connection.autoconnect", "no");
    FOR_EACH (connection, store)
        if (connection != chosen && !is_ours(connection) && is_for(connection, profile))
            want_properties(connection, &silent, profile->link.name, edits);
    pairs_free(&silent);
}

static bool is_addressed(const struct net_state *net, const struct profile *profile)
{
    FOR_EACH (item, &net->items)
        if (item->kind == ITEM_ADDRESS && !item->automatic &&
            ifname_equal(item->link, profile->link.name))
            return true;
    return profile->items.count;
}

static int want_profile(const struct nm_store *store, const struct profile *profile,
                        const struct brief *brief, struct edits *edits, struct error *err)
{
    const struct nm_connection *chosen = choose(store, profile);
    struct pairs wanted = { 0 };
    int result = 0;

    /* A guest with no profile is NetworkManager's to bring up only if nobody else has an address on
     * it. */
    if (!chosen &&
        (!nm_type_of(profile) || (profile->guest && is_addressed(brief->net, profile)))) {
        if (profile->items.count || profile->controls)
            strlist_addf(
                &edits->warnings,
                "what is set on %s will not outlast a reboot, since it has no profile of its own",
                profile->link.name.text);
        return 0;
    }
    nm_properties_of(profile, chosen, brief, &wanted);
    if (chosen)
        want_properties(chosen, &wanted, profile->link.name, edits);
    else
        result = want_new(profile, &wanted, edits, err);
    if (!profile->guest)
        silence_rivals(store, profile, chosen, edits);
    pairs_free(&wanted);
    return result;
}

/* A link of others that has lost the last of our routes is no longer among the profiles. */
static void want_routes_gone(const struct nm_store *store, const struct brief *brief,
                             struct edits *edits)
{
    struct strlist done = { 0 };

    FOR_EACH (known, &brief->old_ledger->items) {
        struct profile former = { .link.name = known->item.link, .guest = true };
        const struct nm_connection *connection = choose(store, &former);
        struct pairs wanted = { 0 };

        if (!connection || is_ours(connection) ||
            profiles_find(brief->profiles, former.link.name) ||
            strlist_has(&done, former.link.name.text))
            continue;
        strlist_add(&done, former.link.name.text);
        nm_properties_of(&former, connection, brief, &wanted);
        want_properties(connection, &wanted, former.link.name, edits);
        pairs_free(&wanted);
    }
    strlist_free(&done);
}

static bool is_in_charge(const struct brief *brief)
{
    (void)brief;
    return daemon_runs("NetworkManager", "/run/NetworkManager") && process_can_run("nmcli");
}

static int survey(const struct brief *brief, struct edits *edits, struct error *err)
{
    struct nm_store store;
    int result = nm_store_read(&store, brief->deadline, err);

    for (size_t i = 0; result == 0 && i < store.count; i++) {
        const struct nm_connection *connection = &store.items[i];
        const struct profile *profile = profiles_find(
            brief->profiles, ifname_of(nm_get(connection, "connection.interface-name")));

        if (is_ours(connection) && (!profile || choose(&store, profile) != connection))
            want_gone(connection, edits);
    }
    FOR_EACH (profile, brief->profiles)
        if (result == 0)
            result = want_profile(&store, profile, brief, edits, err);
    if (result == 0)
        want_routes_gone(&store, brief, edits);
    nm_store_free(&store);
    return result;
}

/* Gives the running link the profile's addresses and routes, and nothing else of it. */
static int reapply_addresses(const struct nm_connection *connection, const char *link,
                             double deadline, struct error *err)
{
    struct strlist command = { 0 };
    int result;

    add_pair(&command, "nmcli", "device");
    add_pair(&command, "modify", link);
    for (size_t i = 0; i < 2 * ARRAY_LENGTH(of_addresses); i++) {
        char *property = xasprintf("ipv%c.%s", i % 2 ? '6' : '4', of_addresses[i / 2]);
        const char *value = nm_get(connection, property);

        if (!*value && text_ends_with(property, ".method")) /* a member's */
            value = i % 2 ? "ignore" : "disabled";
        if (*value || !text_ends_with(property, ".route-metric"))
            add_pair(&command, property, value);
        free(property);
    }
    result = process_check_list(&command, deadline, NULL, err);
    strlist_free(&command);
    return result;
}

/* What reapply declines, such as a mode or a master, is already live; only the stale addresses must
 * go. Bringing the profile up anew is the last resort. */
static int activate_link(const struct nm_connection *connection, const char *link, double deadline,
                         struct error *err)
{
    const char *const reapply[] = { "nmcli", "device", "reapply", link, NULL };
    const char *const bring_up[] = {
        "nmcli", "--wait", "0", "connection", "up", "uuid", nm_get(connection, "connection.uuid"),
        NULL
    };

    if (process_check(reapply, deadline, NULL, err) == 0 ||
        reapply_addresses(connection, link, deadline, err) == 0)
        return 0;
    return process_check(bring_up, deadline, NULL, err);
}

static int activate(const struct brief *brief, const struct strlist *links, struct error *err)
{
    struct nm_store store;
    int result = nm_store_read(&store, brief->deadline, err);

    FOR_EACH (link, links)
        FOR_EACH (connection, &store)
            if (result == 0 && strlist_has(&connection->devices, *link) &&
                !nm_is_description(connection))
                result = activate_link(connection, *link, brief->deadline, err);
    nm_store_free(&store);
    return result;
}

const struct manager manager_networkmanager = { "NetworkManager", is_in_charge, survey, activate,
                                                true };
