/* known_hosts_edit.h - adding nodes to Railyard's own known_hosts, and taking them out, without a
 * connection. The user's and the system's files are only read. */
#pragma once

#include "engine/job/targets.h"
#include "engine/settings.h"

/* Adds the public host keys in that folder, which all nodes share, beside what is known of
 * each node. Returns how many there are; with none, nothing is written. */
int known_hosts_edit_add_shared(const struct settings *settings, const struct targets *targets,
                                const char *dir, struct error *err);

/* Appends to *elsewhere a line for each node that another file still knows. */
int known_hosts_edit_remove(const struct settings *settings, const struct targets *targets,
                            struct strlist *elsewhere, struct error *err);

/* These three work on Railyard's own file, which follows the definitions. A removed node's keys
 * stay, so that undo finds them and another machine cannot pass under its name. */

/* The keys that were known under the new name go. With "keeps_old", the keys are then known under
 * both. */
int known_hosts_edit_rename(const char *state_dir, const char *old, const char *new, bool keeps_old,
                            struct error *err);

int known_hosts_edit_export(const char *state_dir, struct strlist *lines, struct error *err);

/* Adds those of the lines whose node has no key yet. */
int known_hosts_edit_import(const char *state_dir, const struct strlist *lines, struct error *err);
