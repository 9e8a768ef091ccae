/* ledger.h - the node's record of what Railyard made there. The format is in railyard-node(8). */
#pragma once

#include "common/strlist.h"
#include "common/wire/frame.h"
#include "postscripts/network/model/net_config.h"

#define LEDGER_PATH WIRE_NODE_DIR "/ledger.json"

/* All zero is empty. */
struct ledger {
    struct net_config config;
    bool driver_restarted; /* in this boot */
    bool found;            /* its file was there when it was loaded */
    char *boot;
    char *stored; /* the file's text, so that an equal one is not written again */
};

/* A missing file is an empty ledger. Free *ledger after a failure too. */
int ledger_load(struct ledger *ledger, struct error *err);
int ledger_store(struct ledger *ledger, struct error *err);
void ledger_free(struct ledger *ledger);

/* Takes in the goal, except for the failed subjects. Until it is "reached", what the goal gives up
 * stays too, so that a run that is killed half way leaves nothing unaccounted for. */
void ledger_take(struct net_config *ledger, const struct net_config *desired,
                 const struct strlist *failed, bool reached);

/* The file's text, and back (ledger_format.c). What holds for one boot is dropped in another. */
char *ledger_format(const struct ledger *ledger) NEVER_NULL;
int ledger_parse(struct ledger *ledger, const char *text, struct error *err);
