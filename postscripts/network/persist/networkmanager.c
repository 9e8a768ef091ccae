/* The backend for NetworkManager. It works through nmcli, which handles every format in which a
 * node may store its profiles.
 *
 * If the installer left a profile for a link, that profile is saved, changed in place and
 * reapplied. A link without one gets a new profile, which NetworkManager starts to use at the next
 * boot; until then it shows the link as "connected (externally)" and leaves it alone. In neither
 * case does the link go down. */
#include "common/text.h"
#include "postscripts/network/persist/networkd.h"
#include "postscripts/network/persist/nm_commands.h"
#include "postscripts/network/persist/nm_originals.h"
#include "postscripts/network/persist/nm_unmanaged.h"
#include "postscripts/system/daemon.h"
#include "postscripts/system/process.h"

/* True if the connection is this link's own. One that comes up on every link that it matches is not
 * taken over, because the other links still need it. */
static bool is_for(const struct nm_connection *connection, const struct profile *profile)
{
    const char *name = profile->link.name.text;

    if (nm_is_description(connection))
        return false;
    return text_equal(nm_get(connection, "connection.interface-name"), name) ||
           (connection->devices.count == 1 && text_equal(connection->devices.items[0], name) &&
            (profile->foreign || !nm_serves_many(connection)));
}

static const struct nm_connection *choose(const struct nm_store *store,
                                          const struct profile *profile)
{
    const struct nm_connection *best = NULL;
    const char *type = nm_type_of(profile);
    int best_rank = 0;

    FOR_EACH (connection, store) {
        bool starts = text_equal(nm_get(connection, "connection.autoconnect"), "yes");
        int rank = nm_is_ours(connection) ? 5 : 1 + 2 * (connection->devices.count > 0) + starts;

        if (is_for(connection, profile) &&
            (!type || text_equal(nm_get(connection, "connection.type"), type)) &&
            rank > best_rank) {
            best = connection;
            best_rank = rank;
        }
    }
    return best;
}

/* Turns off autoconnect in the link's other profiles. They are not deleted. */
static int disable_competing_profiles(const struct nm_store *store, const struct profile *profile,
                                      const struct nm_connection *chosen,
                                      const struct backend_input *input, struct config_edits *edits,
                                      struct error *err)
{
    struct pairs silent = { 0 };
    int result = 0;

    pairs_set(&silent, "connection.autoconnect", "no");
    FOR_EACH (connection, store) {
        if (result < 0 || connection == chosen || nm_is_ours(connection) ||
            !is_for(connection, profile) ||
            !text_equal(nm_get(connection, "connection.autoconnect"), "yes"))
            continue;
        result = nm_original_save(connection, profile, false, input, edits, err);
        nm_ensure_properties(connection, &silent, profile->link.name, edits);
    }
    pairs_free(&silent);
    return result;
}

static bool is_addressed(const struct net_state *net, const struct profile *profile)
{
    return profile->objects.count || net_has_address(net, profile->link.name);
}

static int ensure_profile(const struct nm_store *store, const struct profile *profile,
                          const struct backend_input *input, struct config_edits *edits,
                          struct error *err)
{
    const struct nm_connection *chosen = choose(store, profile);
    struct pairs wanted = { 0 };
    int result = 0;

    /* An unmanaged link without a profile gets one only if it has no address. If it has one,
     * something other than NetworkManager configures it. */
    if (!chosen &&
        (!nm_type_of(profile) || (profile->foreign && is_addressed(input->net, profile)))) {
        if (profile->objects.count || profile->controls)
            strlist_addf(
                &edits->warnings,
                "the settings of %s will not survive a reboot, since it has no profile of its own",
                profile->link.name.text);
        return 0;
    }
    if (chosen && !profile->foreign && !nm_is_ours(chosen) &&
        nm_original_save(chosen, profile, true, input, edits, err) < 0)
        return -1;
    nm_properties_of(profile, chosen, input, &wanted);
    if (chosen)
        nm_ensure_properties(chosen, &wanted, profile->link.name, edits);
    else
        result = nm_ensure_new(store, profile, &wanted, edits, err);
    if (result == 0 && !profile->foreign)
        result = disable_competing_profiles(store, profile, chosen, input, edits, err);
    pairs_free(&wanted);
    return result;
}

/* Removes our routes from the profile of an unmanaged link that is to have none of them any more.
 * Such a link is no longer in input->profiles, so nothing else would. */
static void ensure_routes_gone(const struct nm_store *store, const struct backend_input *input,
                               struct config_edits *edits)
{
    struct profiles before;

    profiles_build(&before, input->old_ledger, input->net, &(struct address){ 0 });
    FOR_EACH (profile, &before) {
        struct profile former = { .link.name = profile->link.name, .foreign = true };
        const struct nm_connection *connection = choose(store, &former);
        struct pairs wanted = { 0 };

        if (!profile->foreign || !profile->objects.count || !connection || nm_is_ours(connection) ||
            profiles_find(input->profiles, former.link.name))
            continue;
        nm_properties_of(&former, connection, input, &wanted);
        nm_ensure_properties(connection, &wanted, former.link.name, edits);
        pairs_free(&wanted);
    }
    profiles_free(&before);
}

/* Restores a profile that Railyard no longer needs to its original settings, or deletes it if
 * Railyard created it. */
static int release(const struct nm_store *store, const struct nm_connection *connection,
                   const struct backend_input *input, struct config_edits *edits, struct error *err)
{
    const struct profile *profile =
        profiles_find(input->profiles, ifname_of(nm_get(connection, "connection.interface-name")));
    bool unused = nm_is_ours(connection) && (!profile || choose(store, profile) != connection);
    int saved = nm_original_restore(connection, unused, input, edits, err);

    if (saved == 0 && unused)
        nm_ensure_absent(connection, edits);
    return saved < 0 ? -1 : 0;
}

static bool leaves_all_unmanaged(const struct backend_input *input)
{
    struct pairs reasons = { 0 };
    struct error reported_later;
    bool all = nm_list_unmanaged(input, &reasons, &reported_later) == 0 && reasons.count;

    FOR_EACH (profile, input->profiles)
        all = all && (profile->foreign || pairs_get(&reasons, profile->link.name.text));
    pairs_free(&reasons);
    return all;
}

/* Some nodes run NetworkManager beside networkd, and tell it to leave the wired links alone. */
static bool is_in_charge(const struct backend_input *input)
{
    return daemon_runs("NetworkManager", "/run/NetworkManager") && process_can_run("nmcli") &&
           !(networkd_runs() && leaves_all_unmanaged(input));
}

static int plan_edits(const struct backend_input *input, struct config_edits *edits,
                      struct error *err)
{
    struct nm_store store;
    int result = nm_store_read(&store, input->deadline, err);

    FOR_EACH (connection, &store)
        if (result == 0)
            result = release(&store, connection, input, edits, err);
    FOR_EACH (profile, input->profiles)
        if (result == 0)
            result = ensure_profile(&store, profile, input, edits, err);
    if (result == 0) {
        ensure_routes_gone(&store, input, edits);
        result = nm_originals_sweep(&store, edits, err);
    }
    nm_store_free(&store);
    return result;
}

/* Applies the profile to the running link. "reapply" refuses some changes, such as a mode or a
 * master, but the link already has those, so it is enough to update the addresses. Activating the
 * profile again is the last resort. */
static int activate_link(const struct nm_connection *connection, const char *link, double deadline,
                         struct error *err)
{
    const char *const reapply[] = { "nmcli", "device", "reapply", link, NULL };
    const char *const bring_up[] = {
        "nmcli", "--wait", "0", "connection", "up", "uuid", nm_get(connection, "connection.uuid"),
        NULL
    };

    if (process_check(reapply, deadline, NULL, err) == 0 ||
        nm_reapply_addresses(connection, link, deadline, err) == 0)
        return 0;
    return process_check(bring_up, deadline, NULL, err);
}

/* Moves a link from a profile that it shares with other links to its own. Activating ours removes
 * the addresses of a plain Ethernet port for a moment, but would take an IPoIB port or a bond down.
 * For those, only our addresses are applied, so that the shared profile stops having an effect. */
static int take_from_shared(const struct nm_connection *own, const struct profile *profile,
                            double deadline, struct error *err)
{
    const char *const bring_up[] = {
        "nmcli", "connection", "up", "uuid", nm_get(own, "connection.uuid"), NULL
    };

    if (profile->link.kind == LINK_ETHERNET && !ifname_is_set(profile->link.master))
        return process_check(bring_up, deadline, NULL, err);
    return nm_reapply_addresses(own, profile->link.name.text, deadline, err);
}

static int activate_on(const struct nm_store *store, const struct nm_connection *active,
                       const char *link, const struct backend_input *input, struct error *err)
{
    const struct profile *profile = profiles_find(input->profiles, ifname_of(link));
    const struct nm_connection *own = profile && !profile->foreign ? choose(store, profile) : NULL;

    if (own && own != active && nm_is_ours(own))
        return take_from_shared(own, profile, input->deadline, err);
    return activate_link(active, link, input->deadline, err);
}

/* NetworkManager answers a reapply at once, but removes unmanaged addresses only when it is next
 * idle. Reading its profiles again gives it time for that before the links are read back. */
static int let_settle(double deadline, struct error *err)
{
    struct nm_store store;
    int result = nm_store_read(&store, deadline, err);

    nm_store_free(&store);
    return result;
}

static int activate(const struct backend_input *input, const struct strlist *links,
                    struct error *err)
{
    struct nm_store store;
    int result = nm_store_read(&store, input->deadline, err);

    FOR_EACH (link, links)
        FOR_EACH (connection, &store)
            if (result == 0 && strlist_has(&connection->devices, *link) &&
                !nm_is_description(connection))
                result = activate_on(&store, connection, *link, input, err);
    nm_store_free(&store);
    return result < 0 ? -1 : let_settle(input->deadline, err);
}

const struct net_backend backend_networkmanager = {
    .name = "NetworkManager",
    .is_in_charge = is_in_charge,
    .plan_edits = plan_edits,
    .activate = activate,
    .touches_links = true,
};
