/* nm_unmanaged.h - finds the links that NetworkManager will leave unmanaged at the next boot. It
 * accepts a profile for such a link without complaint, and never uses it. */
#pragma once

#include "common/pairs.h"
#include "postscripts/network/context/net_context.h"
#include "postscripts/network/persist/backend.h"

/* Maps each such link that has settings of Railyard's to the reason and the remedy. */
int nm_list_unmanaged(const struct backend_input *input, struct pairs *reasons, struct error *err);

/* Reports those links, if this run has stored its settings with NetworkManager. Nothing is undone
 * for them, so the settings apply as soon as the cause is removed. */
void nm_report_unmanaged(const struct net_context *net_ctx, struct script_ctx *ctx);
