/* known_hosts_edit.h - edits Railyard's own known_hosts file without connecting to the nodes. It
 * serves makeknownhosts, and keeps the file in step when nodes are renamed, dumped or restored.
 *
 * user_host_keys.h edits the user's file. */
#pragma once

#include "engine/job/targets.h"
#include "engine/settings.h"
#include "engine/ssh/hostkeys/trust.h"

/* Records the public host keys in "dir", which all nodes share, for each target, and keeps the keys
 * already known for it. Appends the shared keys to *shared as "TYPE BASE64"; if there are none,
 * nothing is written. A key that is revoked or is that of an image is left out, with a message in
 * *notes. It is an error if that leaves none. */
int known_hosts_edit_add_shared(const struct settings *settings, const struct targets *targets,
                                const char *dir, struct strlist *shared, struct strlist *notes,
                                struct error *err);

/* Removes the targets' keys from Railyard's file. Appends a message to *elsewhere for each node
 * that still has a key in another known_hosts file, and returns the number of those nodes or -1. */
int known_hosts_edit_remove(const struct settings *settings, const struct targets *targets,
                            struct strlist *elsewhere, struct error *err);

/* Appends the keys that the known_hosts files list for the target at index "node". */
void known_hosts_edit_find(const struct trust *trust, const struct targets *targets, size_t node,
                           struct known_host_keys *known);

/* Returns false for a key that is damaged, revoked, or that of an image. */
bool known_hosts_edit_may_record(const struct trust *trust, struct ssh_buf key);

/* The next three functions keep Railyard's file in step with the definitions. A removed node's keys
 * stay in the file, so that undo finds them and no other machine can take its name. */

/* Moves the keys of node "old" to node "new", and drops any that "new" had. With "keeps_old", the
 * keys are copied instead, so both names have them. */
int known_hosts_edit_rename(const char *state_dir, const char *old, const char *new, bool keeps_old,
                            struct error *err);

/* Appends the file's lines to *lines. A missing file has none. */
int known_hosts_edit_export(const char *state_dir, struct strlist *lines, struct error *err);

/* Adds each of the lines to the file, unless its node already has a key there. */
int known_hosts_edit_import(const char *state_dir, const struct strlist *lines, struct error *err);
