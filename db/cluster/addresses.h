/* addresses.h - finds out which node has which IP address, after inheritance and expressions have
 * been applied. It is used to detect duplicate addresses. */
#pragma once

#include "common/address.h"
#include "db/objects/object.h"

enum address_claim_kind { CLAIM_IP, CLAIM_OTHER_INTERFACE, CLAIM_NIC, CLAIM_MASTER };

struct address_claim {
    struct address address;
    enum address_claim_kind kind;
    const char *node;
    const char *name; /* the NIC, or the name or -SUFFIX in otherinterfaces, or "" */
    size_t nth;       /* the position among the NIC's addresses */
};

/* A list of claims. A zeroed struct is an empty list; free "items" when done. */
struct address_claims {
    struct address_claim *items;
    size_t count;
    void (*malformed)(const char *attribute, const char *cause, void *context); /* may be NULL */
    void *context;
};

/* Appends the addresses in the node's ip, otherinterfaces and nicips, in that order. A malformed
 * one is passed to the "malformed" callback instead. The strings are valid until the node is
 * closed. */
void node_address_claims(struct object *node, struct address_claims *claims);

struct address_claim_text {
    char text[100];
};

/* Names the attribute that a claim comes from: "ip", "otherinterfaces", "nicips.ib0" or "the
 * address (site.master)". */
struct address_claim_text address_claim_attribute(const struct address_claim *claim);

/* The addresses of all nodes and of the management node. A zeroed struct is an empty index. */
struct address_index {
    struct address_claims claims; /* sorted by address, then by node */
    struct pool pool;
};

void address_index_read(struct db *db, struct address_index *index);
void address_index_free(struct address_index *index);

/* Adds the management node's address, which no other node may have. address_index_read() does this
 * itself if site.master is an address. If it is a host name, the caller resolves it and calls
 * this. */
void address_index_add_master(struct db *db, struct address_index *index,
                              const struct address *master);

/* True if the node is the host that runs Railyard, judging by its name or by its membership of the
 * group __mgmtnode. */
bool node_is_management_node(struct db *db, const char *name);

/* Returns the first claim to this address or a higher one, or NULL. */
const struct address_claim *address_index_from(const struct address_index *index,
                                               const struct address *address);

/* Returns another node's claim to the same address, or NULL. */
const struct address_claim *address_index_conflict(const struct address_index *index,
                                                   const struct address_claim *claim);
