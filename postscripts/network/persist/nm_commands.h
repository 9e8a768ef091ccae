/* nm_commands.h - builds the nmcli commands that change NetworkManager's profiles, each with the
 * command that undoes it. */
#pragma once

#include "postscripts/network/persist/nm_properties.h"

/* True if this is one of the properties that Railyard may set. */
bool nm_is_settable(const char *property);

/* These add an edit that modifies, creates, deletes or deactivates a profile.
 * nm_ensure_properties() adds none if the profile already has the values. */
void nm_ensure_properties(const struct nm_connection *connection, const struct pairs *wanted,
                          struct ifname link, struct config_edits *edits);
int nm_ensure_new(const struct nm_store *store, const struct profile *profile,
                  const struct pairs *wanted, struct config_edits *edits, struct error *err);
void nm_ensure_absent(const struct nm_connection *connection, struct config_edits *edits);
void nm_ensure_down(const struct nm_connection *connection, struct ifname link,
                    struct config_edits *edits);

/* Applies the profile's IP settings to the running link, and none of its other settings. */
int nm_reapply_addresses(const struct nm_connection *connection, const char *link, double deadline,
                         struct error *err);
