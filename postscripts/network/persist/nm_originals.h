/* nm_originals.h - saves the settings of a NetworkManager profile before Railyard changes it, so
 * that the profile can be restored later. railyard-node(8) describes the format. */
#pragma once

#include "postscripts/network/persist/nm_properties.h"

/* Adds the edit that saves the profile, which must come before any edit that changes it. Settings
 * that were saved earlier are kept. "taken" is true if Railyard takes the profile over, and false
 * if it only turns off autoconnect. */
int nm_original_save(const struct nm_connection *connection, const struct profile *profile,
                     bool taken, const struct backend_input *input, struct config_edits *edits,
                     struct error *err);

/* Adds the edits that restore the profile, if Railyard no longer manages its link, or has
 * "replaced" the profile on that link. Restoring takes two rounds of edits. Returns 1 if the
 * profile has saved settings, 0 if it has none, and -1 on failure. */
int nm_original_restore(const struct nm_connection *connection, bool replaced,
                        const struct backend_input *input, struct config_edits *edits,
                        struct error *err);

/* Removes the saved settings of profiles that no longer exist. */
int nm_originals_sweep(const struct nm_store *store, struct config_edits *edits, struct error *err);
