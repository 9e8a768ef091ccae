/* net_state.h - a node's network as plain values. Links refer to each other by name, so the same
 * types describe what is, what should be, and what was. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/address.h"
#include "common/nic/params.h"

enum {
    MAIN_TABLE = 254,
    IPV6_DEFAULT_METRIC = 1024,
    ETHERNET_MTU = 1500,
    USUAL_DATAGRAM_MTU = 2044,
    LARGEST_DATAGRAM_MTU = 4092,
    CONNECTED_MTU = 65520,
};

/* Empty for "none". */
struct ifname {
    char text[16];
};

/* Each kind has a table of operations; see kinds/link_ops.h. */
enum link_kind {
    LINK_OTHER,
    LINK_ETHERNET,
    LINK_IPOIB,
    LINK_PARTITION,
    LINK_BOND,
    LINK_VLAN,
    LINK_BRIDGE,
    LINK_KIND_COUNT,
};

/* Settings under net.ipv4.conf.LINK. */
enum tunable { TUNABLE_ARP_IGNORE, TUNABLE_ARP_ANNOUNCE, TUNABLE_RP_FILTER, TUNABLE_COUNT };

struct link {
    struct ifname name;
    enum link_kind kind;
    struct ifname parent; /* of a partition or a VLAN */
    struct ifname master; /* its bond or bridge */
    unsigned tag;         /* P_Key or VLAN id */
    unsigned mtu;
    enum ipoib_mode mode;
    bool up;
    unsigned tunables[TUNABLE_COUNT];
    struct bond_options bond;

    /* Only observed. */
    int index;
    bool carrier;
    bool infiniband; /* a bond can be, too */
    uint64_t guid;
};

enum net_object_kind {
    NET_OBJECT_ADDRESS,
    NET_OBJECT_RULE,
    NET_OBJECT_ROUTE,
    NET_OBJECT_KIND_COUNT
};

/* An address, a source rule or a route. */
struct net_object {
    enum net_object_kind kind;
    struct ifname link;   /* of a rule: the link that it serves; the kernel knows of none */
    struct subnet subnet; /* the address, the rule's source, the route's destination */
    struct address via;   /* of an address: its peer, if it has one */
    unsigned table;
    unsigned metric; /* of a rule: its priority */
    bool leased;     /* an address that expires */

    /* Only observed. */
    bool automatic; /* the kernel makes and removes it, or it is a route with "verbatim" */
    bool tentative, duplicate;

    /* The kernel's own words, where the members above do not say it all: for a rule with more than
     * a source, a route that leads nowhere (it has no link), a route with several paths (it is
     * an item for each), and one with a TOS, a source prefix, a tunnel or a gateway of the other IP
     * version. Such an item is only ever put back. */
    const struct raw_nlmsg *raw;

    /* Kept so that an item of others can be put back as it was. */
    struct net_object_extras {
        unsigned flags, valid_for, preferred_for;
        unsigned char scope, protocol;
        struct address source;
        struct ifname label;
        unsigned char metrics[64];
        unsigned metrics_size;
    } extras;
};

struct links {
    struct link *items;
    size_t count;
};

struct net_objects {
    struct net_object *items;
    size_t count;
};

/* All zero is empty. */
struct net_state {
    struct links links;
    struct net_objects objects;
};

extern const char *const net_object_kind_names[NET_OBJECT_KIND_COUNT];
extern const char *const tunable_names[TUNABLE_COUNT];

/* Cuts a name that is too long. */
struct ifname ifname_of(const char *text);
bool ifname_equal(struct ifname a, struct ifname b);
bool ifname_is_set(struct ifname name);

/* Whether the kernel would take them for one. Whether an address is leased does not count. */
bool net_object_equal(const struct net_object *a, const struct net_object *b);

/* Whether it is a path, maybe the only one, of a route with "verbatim". */
bool net_object_is_nexthop(const struct net_object *object);

/* When it can be added: addresses, rules, routes, and last the routes whose gateway may lie behind
 * one. */
enum { NET_OBJECT_PHASES = NET_OBJECT_KIND_COUNT + 1 };
int net_object_phase(const struct net_object *object);

/* "10.1.0.0/16 via 10.2.0.1". The caller frees it. */
char *net_object_text(const struct net_object *object) NEVER_NULL;

/* A route in the main table, with the kernel's default metric. "via" may be NULL. */
struct net_object route_object(struct ifname link, struct subnet to, const struct address *via);

struct link *net_link(const struct net_state *state, struct ifname name);
struct ifname net_name_at(const struct net_state *state, int index);
struct net_object *net_find_object(const struct net_state *state, const struct net_object *like);
/* One that the kernel did not make by itself. */
bool net_has_address(const struct net_state *state, struct ifname link);
bool net_has_several_paths(const struct net_state *state, const struct net_object *route);
void net_copy(struct net_state *copy, const struct net_state *state);
void net_free(struct net_state *state);

enum net_change_kind {
    CHANGE_CREATE,
    CHANGE_DELETE,
    CHANGE_MODE,
    CHANGE_MTU,
    CHANGE_STATE,
    CHANGE_MASTER,
    CHANGE_BOND_OPTION,
    CHANGE_PRIMARY,
    CHANGE_TUNABLE,
    CHANGE_ADD,
    CHANGE_REMOVE,
};

struct net_change {
    enum net_change_kind kind;
    struct link link; /* as it is to be; for an item only the name is set */
    int which;        /* the bond option or the tunable */
    struct net_object object;
};

/* Whether traffic on the link stops, if only for a moment. */
static inline bool change_interrupts(const struct net_change *change)
{
    return change->kind == CHANGE_DELETE || change->kind == CHANGE_MODE ||
           change->kind == CHANGE_MASTER || change->kind == CHANGE_MTU ||
           (change->kind == CHANGE_STATE && !change->link.up) ||
           (change->kind == CHANGE_REMOVE && change->object.kind == NET_OBJECT_ADDRESS);
}
