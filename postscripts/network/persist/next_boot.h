/* next_boot.h - what the node would lack at its next boot, judged before any edit is made. No I/O.
 */
#pragma once

#include "postscripts/network/context/net_context.h"
#include "postscripts/network/persist/backend.h"

/* The files must not leave the node without its way in: neither because the definition lacks a part
 * of it, nor because the ledger was lost. */
int next_boot_check_path(const struct net_context *net_ctx, const struct profiles *profiles,
                         const struct config_edits *edits, struct error *err);
/* Ours replace the settings that may have brought the addresses and routes of others, and the loss
 * would show only at boot. So each gets a warning in the edits. */
void next_boot_warn(const struct net_context *net_ctx, const struct profiles *profiles,
                    struct config_edits *edits);
