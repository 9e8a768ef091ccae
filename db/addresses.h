/* addresses.h - who holds which address, after inheritance and expressions. */
#pragma once

#include "common/address.h"
#include "db/objects/object.h"

enum holding_kind { HELD_AS_IP, HELD_AS_OTHER_INTERFACE, HELD_BY_NIC, HELD_AS_MASTER };

struct holding {
    struct address address;
    enum holding_kind kind;
    const char *node;
    const char *name; /* the NIC, or the name or -SUFFIX in otherinterfaces; else "" */
    size_t nth;       /* among the NIC's addresses */
};

/* All zero is empty; free "items". */
struct holdings {
    struct holding *items;
    size_t count;
    void (*malformed)(const char *attribute, const char *cause, void *context); /* may be NULL */
    void *context;
};

/* Appends the node's ip, otherinterfaces and nicips, in that order; malformed ones are only
 * reported. The texts belong to the node. */
void node_holdings(struct object *node, struct holdings *holdings);

struct holding_text {
    char text[100];
};

/* The attribute: "ip", "otherinterfaces", "nicips.ib0" or "the address (site.master)". */
struct holding_text holding_attribute(const struct holding *holding);

/* Those of all nodes, and the management node's. All zero is empty. */
struct address_book {
    struct holdings holdings; /* sorted by address, then by node */
    struct pool pool;
};

void address_book_read(struct db *db, struct address_book *book);
void address_book_free(struct address_book *book);

/* address_book_read does this if site.master is an address; for a name, the caller looks it up. A
 * node may have that address only if it is the management node. */
void address_book_add_master(struct db *db, struct address_book *book,
                             const struct address *master);

/* Whether that node is the host that runs Railyard, by its name or by the group __mgmtnode. */
bool node_is_management_node(struct db *db, const char *name);

/* The first holding at that address or above it, or NULL. */
const struct holding *address_book_from(const struct address_book *book,
                                        const struct address *address);

/* Another node's claim to the same address, or NULL. */
const struct holding *address_book_rival(const struct address_book *book,
                                         const struct holding *holding);
