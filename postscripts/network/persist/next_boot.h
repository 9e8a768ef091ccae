/* next_boot.h - checks, before any edit is made, what the node would lack after its next boot. It
 * does no I/O. */
#pragma once

#include "postscripts/network/context/net_context.h"
#include "postscripts/network/persist/backend.h"

/* Fails if the edits would leave the node unreachable after a reboot. That can happen if the
 * definition lacks a part of the path to the management node, or if the ledger was lost. */
int next_boot_check_path(const struct net_context *net_ctx, const struct profiles *profiles,
                         const struct config_edits *edits, struct error *err);
/* Adds a warning to the edits for each unmanaged address or route on a link that Railyard owns. Our
 * files replace the ones that may have provided it, and the loss would show only at the next
 * boot. */
void next_boot_warn(const struct net_context *net_ctx, const struct profiles *profiles,
                    struct config_edits *edits);
