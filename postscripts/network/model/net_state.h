/* net_state.h - a node's network as plain values: its links, addresses, rules and routes, and a
 * change to one of them.
 *
 * Links refer to each other by name and not by index. The same types can therefore describe the
 * present state, the desired state and an earlier state. */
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

/* The name of a link. An empty name means that there is no such link. */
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

/* The sysctl settings under net.ipv4.conf.LINK that Railyard may set. */
enum tunable { TUNABLE_ARP_IGNORE, TUNABLE_ARP_ANNOUNCE, TUNABLE_RP_FILTER, TUNABLE_COUNT };

struct link {
    struct ifname name;
    enum link_kind kind;
    struct ifname parent; /* the link below a partition or a VLAN */
    struct ifname master; /* the bond or bridge that it is a member of */
    unsigned tag;         /* P_Key or VLAN id */
    unsigned mtu;
    enum ipoib_mode mode;
    bool up;
    unsigned tunables[TUNABLE_COUNT];
    struct bond_options bond;

    /* These report what the kernel has. No step sets them. */
    int index;
    bool carrier;
    bool infiniband; /* also true for a bond of IPoIB links */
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
    /* For a rule, this is the link that the rule serves. The kernel does not record that. */
    struct ifname link;
    struct subnet subnet; /* the address, the rule's source, the route's destination */
    struct address via;   /* a route's gateway, or an address's peer; may be unset */
    unsigned table;
    unsigned metric; /* a route's metric, or a rule's priority */
    bool leased;     /* an address that expires */

    /* These report what the kernel has. No step sets them. */
    /* The kernel adds and removes it by itself, or it is a route that needs "raw". */
    bool automatic;
    bool tentative, duplicate;

    /* The kernel's own message, for an object that the members above cannot describe; otherwise
     * NULL. Railyard never plans such an object, and only restores it if it gets lost.
     *
     * This applies to a rule that selects by more than a source, and to a route that leads nowhere
     * (it has no link), that has several next hops (each is a net_object), or that has a TOS, a
     * source prefix, a tunnel or a gateway of the other IP version. */
    const struct raw_nlmsg *raw;

    /* These are kept so that an unmanaged object can be restored exactly. */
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

/* A zeroed struct is an empty state. */
struct net_state {
    struct links links;
    struct net_objects objects;
};

extern const char *const net_object_kind_names[NET_OBJECT_KIND_COUNT];
extern const char *const tunable_names[TUNABLE_COUNT];

/* Truncates a name that is too long. */
struct ifname ifname_of(const char *text);
bool ifname_equal(struct ifname a, struct ifname b);
bool ifname_is_set(struct ifname name);

/* True if the kernel would treat the two as the same object. It does not matter whether an address
 * is leased. */
bool net_object_equal(const struct net_object *a, const struct net_object *b);

/* True if the object is a next hop, perhaps the only one, of a route that has "raw". */
bool net_object_is_nexthop(const struct net_object *object);

/* Objects must be added in phases: first addresses, then rules, then direct routes, and last the
 * routes with a gateway, which may be reachable only through a direct route. */
enum { NET_OBJECT_PHASES = NET_OBJECT_KIND_COUNT + 1 };
int net_object_phase(const struct net_object *object);

/* Returns a text such as "10.1.0.0/16 via 10.2.0.1", which the caller frees. */
char *net_object_text(const struct net_object *object) NEVER_NULL;

/* Returns a route in the main table, with the kernel's default metric. "via" may be NULL. */
struct net_object route_object(struct ifname link, struct subnet to, const struct address *via);

struct link *net_link(const struct net_state *state, struct ifname name);
struct ifname net_name_at(const struct net_state *state, int index);
struct net_object *net_find_object(const struct net_state *state, const struct net_object *like);
/* True if the link has an address, not counting those that the kernel adds by itself. */
bool net_has_address(const struct net_state *state, struct ifname link);

/* True if the route is one of several next hops of a multipath route. */
bool net_has_several_paths(const struct net_state *state, const struct net_object *route);
void net_copy(struct net_state *copy, const struct net_state *state);
void net_free(struct net_state *state);

/* A change is one request to the kernel. */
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
    struct link link; /* the link after the change; for an object, only the name is set */
    int which;        /* which bond option or tunable changes */
    struct net_object object;
};

/* True if the change stops traffic on the link, even for a moment. */
static inline bool change_interrupts(const struct net_change *change)
{
    return change->kind == CHANGE_DELETE || change->kind == CHANGE_MODE ||
           change->kind == CHANGE_MASTER || change->kind == CHANGE_MTU ||
           (change->kind == CHANGE_STATE && !change->link.up) ||
           (change->kind == CHANGE_REMOVE && change->object.kind == NET_OBJECT_ADDRESS);
}
