/* ledger.h - the file in which a node records the network settings that Railyard has made.
 *
 * It lets a later run remove what is no longer defined, and leave alone what others have set.
 * railyard-node(8) describes the format. */
#pragma once

#include "common/strlist.h"
#include "common/wire/frame.h"
#include "postscripts/network/model/net_config.h"

#define LEDGER_PATH WIRE_NODE_DIR "/ledger.json"

/* A zeroed struct is an empty ledger. */
struct ledger {
    struct net_config config;
    bool driver_restarted; /* Railyard has restarted the driver during this boot */
    bool found;            /* the file existed when the ledger was loaded */
    char *boot;
    char *stored; /* the text of the file, so that it is written only if it changes */
};

/* A missing file is an empty ledger. The caller frees *ledger, even after a failure. */
int ledger_load(struct ledger *ledger, struct error *err);
int ledger_store(struct ledger *ledger, struct error *err);
void ledger_free(struct ledger *ledger);

/* Merges the desired state into the ledger, except for the failed resources. Until the state is
 * "reached", the entries that it drops stay too. A run that is killed halfway therefore leaves
 * nothing on the node that the ledger does not list. */
void ledger_take(struct net_config *ledger, const struct net_config *desired,
                 const struct strlist *failed, bool reached);

/* These convert the ledger to and from the text of the file (ledger_format.c). Facts that hold only
 * for one boot are dropped when the text is parsed in a later boot. */
char *ledger_format(const struct ledger *ledger) NEVER_NULL;
int ledger_parse(struct ledger *ledger, const char *text, struct error *err);
