/* addresses.h - who holds which address, after inheritance and expressions. */
#pragma once

#include "common/address.h"
#include "db/objects/object.h"

enum address_claim_kind { CLAIM_IP, CLAIM_OTHER_INTERFACE, CLAIM_NIC, CLAIM_MASTER };

struct address_claim {
    struct address address;
    enum address_claim_kind kind;
    const char *node;
    const char *name; /* the NIC, or the name or -SUFFIX in otherinterfaces; else "" */
    size_t nth;       /* among the NIC's addresses */
};

/* All zero is empty; free "items". */
struct address_claims {
    struct address_claim *items;
    size_t count;
    void (*malformed)(const char *attribute, const char *cause, void *context); /* may be NULL */
    void *context;
};

/* Appends the node's ip, otherinterfaces and nicips, in that order; malformed ones are only
 * reported. The texts belong to the node. */
void node_address_claims(struct object *node, struct address_claims *claims);

struct address_claim_text {
    char text[100];
};

/* The attribute: "ip", "otherinterfaces", "nicips.ib0" or "the address (site.master)". */
struct address_claim_text address_claim_attribute(const struct address_claim *claim);

/* Those of all nodes, and the management node's. All zero is empty. */
struct address_index {
    struct address_claims claims; /* sorted by address, then by node */
    struct pool pool;
};

void address_index_read(struct db *db, struct address_index *index);
void address_index_free(struct address_index *index);

/* address_index_read does this if site.master is an address; for a name, the caller looks it up. A
 * node may have that address only if it is the management node. */
void address_index_add_master(struct db *db, struct address_index *index,
                              const struct address *master);

/* Whether that node is the host that runs Railyard, by its name or by the group __mgmtnode. */
bool node_is_management_node(struct db *db, const char *name);

/* The first holding at that address or above it, or NULL. */
const struct address_claim *address_index_from(const struct address_index *index,
                                               const struct address *address);

/* Another node's claim to the same address, or NULL. */
const struct address_claim *address_index_conflict(const struct address_index *index,
                                                   const struct address_claim *claim);
