/* addresses.h - who holds which address, after inheritance and expressions. */
#pragma once

#include "common/address.h"
#include "db/objects/object.h"

enum holding_kind { HELD_AS_IP, HELD_AS_OTHER_INTERFACE, HELD_BY_NIC };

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

/* The attribute: "ip", "otherinterfaces" or "nicips.ib0". */
struct holding_text holding_attribute(const struct holding *holding);

/* Those of all nodes. All zero is empty. */
struct address_book {
    struct holdings holdings; /* sorted by address, then by node */
    struct pool pool;
};

void address_book_read(struct db *db, struct address_book *book);
void address_book_free(struct address_book *book);

/* Another node's claim to the same address, or NULL. */
const struct holding *address_book_rival(const struct address_book *book,
                                         const struct holding *holding);
