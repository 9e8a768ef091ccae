/* Makes networkd take over the bonds, bridges and VLANs that Railyard has already created.
 *
 * When a reload finds a new .netdev file, networkd tries to create the link. It learns the index of
 * an existing one only from the kernel's next message about it, and until then the members of a
 * bond or bridge wait. So Railyard has the kernel send that message.
 *
 * Since systemd 257, "File exists" without the index is also an error. It fails the parent of a
 * VLAN, and networkd does not try a failed bond or bridge again until its .netdev file changes. So
 * Railyard also adds a drop-in, which lasts until the next boot. */
#include <string.h>

#include "common/text.h"
#include "postscripts/network/persist/networkd.h"
#include "postscripts/system/process.h"
#include "postscripts/system/textfile.h"

/* networkd applies a changed file to the running link, and would give a bridge another address. */
#define KEEP_ADDRESS                                                                               \
    "# Written by Railyard, which has created this link.\n[NetDev]\nMACAddress=none\n"

/* Before version 257, networkd does not say which links have a .netdev file, so all seem to lack
 * it. */
static bool lacks_netdev(const struct profile *profile)
{
    char *file = networkd_state_of(profile->index, "NETDEV_FILE=");
    bool lacks = !file;

    free(file);
    return lacks;
}

/* When networkd 252 takes a bond over, it takes the members down, though they are in the bond
 * already. It does not fail on the bond either, so that is left as it is before version 257. */
static int can_take_bond(double deadline, struct error *err)
{
    static const char *const ask[] = { "networkctl", "--version", NULL };
    struct buffer output = { 0 };
    int result = process_check(ask, deadline, &output, err);
    const char *version = strpbrk(buffer_text(&output), TEXT_DIGITS);

    if (result == 0)
        result = version && strtol(version, NULL, 10) >= 257;
    buffer_free(&output);
    return result;
}

int networkd_list_new_netdevs(const struct backend_input *input, struct strlist *names,
                              struct error *err)
{
    FOR_EACH (profile, input->profiles) {
        int wanted = profile_is_virtual(profile) &&
                     link_ops(profile->link.kind)->networkd.add_netdev && lacks_netdev(profile);

        if (wanted && profile->link.kind == LINK_BOND)
            wanted = can_take_bond(input->deadline, err);
        if (wanted < 0)
            return -1;
        if (wanted)
            strlist_add(names, profile->link.name.text);
    }
    return 0;
}

/* The kernel reports a link whenever a tunable is set, even to the value that it has. */
static int announce(const struct link *link, struct netlink *netlink, struct error *err)
{
    return netlink_change(netlink, &(struct net_change){ .kind = CHANGE_TUNABLE, .link = *link },
                          err);
}

/* The drop-in is replaced even if it is there: networkd goes by the inode and the time. */
static int change_netdev(const char *prefix, const char *name, struct error *err)
{
    char *path = xasprintf(NETWORKD_RUN_DIR "/%s%s.netdev.d/railyard.conf", prefix, name);
    int result = textfile_write(path, KEEP_ADDRESS, 0644, 0755, err);

    free(path);
    return result;
}

int networkd_hand_over_netdevs(const struct backend_input *input, const struct strlist *names,
                               const char *prefix, struct error *err)
{
    struct net_state now = { 0 };
    int result = netlink_read(input->netlink, &now, err);

    FOR_EACH (link, &now.links)
        if (result == 0 && strlist_has(names, link->name.text))
            result = announce(link, input->netlink, err) < 0
                         ? -1
                         : change_netdev(prefix, link->name.text, err);
    net_free(&now);
    return result;
}
