/* foreign_objects.h - mends what a network manager's reload does to the addresses, rules and routes
 * that are not Railyard's. The last stage restores Railyard's own. */
#pragma once

#include "postscripts/network/context/net_context.h"
#include "postscripts/network/persist/backend.h"

/* Call this after each activation, and before the watchdog checks the change. "before" is the
 * network before the first activation. With "undoing", it also takes away what the undone files
 * have brought, and fails if it cannot. */
int foreign_objects_restore(struct net_context *net_ctx, struct script_ctx *ctx,
                            const struct net_state *before, const struct net_backend *backend,
                            bool undoing, struct error *err);
