/* nm_originals.h - what the profiles of others held before Railyard changed them, so that they can
 * be given back. The format is in railyard-node(8). */
#pragma once

#include "postscripts/network/persist/nm_properties.h"

/* Adds the edit that saves it, which must come before the change. What is saved already stays. One
 * that is not "taken" is only kept from coming up. */
int nm_original_save(const struct nm_connection *connection, const struct profile *profile,
                     bool taken, const struct backend_input *input, struct config_edits *edits,
                     struct error *err);

/* Adds the edits that give it back, if Railyard has let go of its link or has "replaced" it there.
 * Returns 1 if it has an original, else 0, or -1. It takes two rounds of edits. */
int nm_original_restore(const struct nm_connection *connection, bool replaced,
                        const struct backend_input *input, struct config_edits *edits,
                        struct error *err);

/* Removes the originals of profiles that somebody has deleted. */
int nm_originals_sweep(const struct nm_store *store, struct config_edits *edits, struct error *err);
