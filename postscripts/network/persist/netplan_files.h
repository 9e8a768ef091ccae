/* netplan_files.h - reads and edits, with libyaml, the netplan files that others wrote. */
#pragma once

#include "postscripts/network/persist/backend.h"

#define NETPLAN_DIR "/etc/netplan"
#define NETPLAN_OWN_FILE NETPLAN_DIR "/90-railyard.yaml"

struct netplan_files;

/* Release the result with netplan_files_free(), which accepts NULL. */
struct netplan_files *netplan_files_load(struct error *err);
void netplan_files_free(struct netplan_files *files);

/* Returns the section that defines the id, such as "ethernets", or NULL. */
const char *netplan_files_section(struct netplan_files *files, const char *id);

/* True if the definition may match several links. */
bool netplan_files_match_many(struct netplan_files *files, const char *id);

/* Removes the settings that netplan would merge with ours from the definitions of the id. Their
 * names, matches and name servers stay. */
int netplan_files_release(struct netplan_files *files, const char *id,
                          const struct profile *profile, struct error *err);

/* Adds an edit for each file that has changed. Such a file loses its comments. */
int netplan_files_store(struct netplan_files *files, struct config_edits *edits, struct error *err);
