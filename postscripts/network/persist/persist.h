/* persist.h - the stage that makes the network settings survive a reboot. It has the node's network
 * manager store what the ledger holds.
 *
 * All edits count as one resource. If any fails, all are undone, and the running network stays as
 * the earlier stages left it. */
#pragma once

#include "postscripts/network/context/net_context.h"

/* Frees what the stage keeps in the context. Accepts NULL. */
void persistence_free(struct persistence *persistence);
