/* nm_commands.h - changes to NetworkManager's profiles, as nmcli commands with their way back. */
#pragma once

#include "postscripts/network/persist/nm_properties.h"

/* Whether it is one of the properties that Railyard may set. */
bool nm_is_settable(const char *property);

/* Each adds an edit; the first only if something differs. */
void nm_ensure_properties(const struct nm_connection *connection, const struct pairs *wanted,
                          struct ifname link, struct config_edits *edits);
int nm_ensure_new(const struct profile *profile, const struct pairs *wanted,
                  struct config_edits *edits, struct error *err);
void nm_ensure_absent(const struct nm_connection *connection, struct config_edits *edits);
void nm_ensure_down(const struct nm_connection *connection, struct ifname link,
                    struct config_edits *edits);

/* Gives the running link the profile's addresses and routes, and nothing else of it. */
int nm_reapply_addresses(const struct nm_connection *connection, const char *link, double deadline,
                         struct error *err);
