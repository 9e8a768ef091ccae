/* bmc.h - finds out from the definitions how each node's BMC is reached, and whether it is safe to
 * send it commands. It also stores what Railyard has learnt about a BMC. */
#pragma once

#include "common/address.h"
#include "common/strlist.h"
#include "db/store/db.h"
#include "engine/settings.h"

/* These are xCAT's words for the status of a node that has been switched on or off. */
#define STATUS_POWERING_ON "powering-on"
#define STATUS_POWERING_OFF "powering-off"

enum bmc_protocol { BMC_IPMI, BMC_REDFISH, BMC_PROTOCOL_COUNT };

/* The use decides which attribute, besides mgt, may choose the protocol. The management node is
 * refused only for a change. */
enum bmc_use { BMC_FOR_QUERY, BMC_FOR_CHANGE, BMC_FOR_CONSOLE };

struct bmc {
    const char *node;
    /* If its kind is set, this says why the BMC must not be contacted. */
    struct error fault;

    enum bmc_protocol protocol;
    char *host; /* This is the name or address as it was defined, without a port. */
    struct endpoint endpoint;
    char *username, *password;
    char *system;                /* This is the Id of the node's Redfish system, or NULL. */
    struct address node_address; /* This is the node's own, or of version 0 if that is unknown. */

    int cipher_suite;       /* This IPMI cipher suite worked last, or 0. */
    char *public_key;       /* This is the digest of the pinned certificate's key, or NULL. */
    bool has_refused_login; /* It refused the last login. */
    bool is_unsaved;        /* One of those three has changed since it was loaded. */
};

/* A zeroed struct is an empty list. */
struct bmcs {
    struct bmc *items;
    size_t count;
    /* At most "stagger_nodes" are switched on in "stagger_seconds". With 0 there is no limit. */
    unsigned long stagger_nodes, stagger_seconds;
    struct error stagger_fault; /* If its kind is set, the site's two values cannot be used. */
};

/* Fills *bmcs with one entry for each of the sorted nodes, which must outlive it, and looks up the
 * BMCs' names. What concerns only one node goes to that node's "fault". Call bmcs_free()
 * afterwards, even after a failure. */
int bmcs_load(struct bmcs *bmcs, const struct settings *settings, const struct strlist *nodes,
              enum bmc_use use, struct error *err);
void bmcs_free(struct bmcs *bmcs);

/* Stores what has been learnt. The caller commits the change. If another command has pinned a key
 * in the meantime, that one stays. */
void bmc_store(struct db *db, const struct bmc *bmc);

/* Drops what is stored about the node's BMC, and returns true if that included a pinned key. */
bool bmc_forget(struct db *db, const char *node);

/* Returns the address as ADDRESS:PORT or [ADDRESS]:PORT. The caller frees it. */
char *bmc_endpoint_text(const struct bmc *bmc) NEVER_NULL;
