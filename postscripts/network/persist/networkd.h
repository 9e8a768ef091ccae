/* networkd.h - the parts of the systemd-networkd backend that the netplan backend uses too. */
#pragma once

#include "postscripts/network/persist/backend.h"

#define NETWORKD_DIR "/etc/systemd/network"
#define NETWORKD_RUN_DIR "/run/systemd/network"
#define NETWORKD_OURS "05-railyard-"

bool networkd_runs(void);

/* Returns the value of a key, such as "ADMIN_STATE=", in networkd's state file for the link with
 * this index, or NULL. The caller frees it. */
char *networkd_state_of(int index, const char *key);

/* Returns the name of the .network file that now applies to the link, or NULL. The caller frees
 * it. */
char *networkd_file_of(const struct profile *profile);

/* Starts the [Network] section, with the settings that keep networkd from removing what the link
 * already has. */
void networkd_add_basics(struct buffer *text, const struct profile *profile);

/* Ensures a drop-in with this text for a .network file that Railyard did not write. */
int networkd_ensure_addition(const struct profile *profile, const char *file, const char *text,
                             struct config_edits *edits, struct error *err);

/* Ensures the udev rules for IPoIB modes and partitions, and removes those of our files that are no
 * longer needed. */
int networkd_finish(const struct backend_input *input, struct config_edits *edits,
                    struct error *err);

/* Makes networkd load its files, and waits until it has configured the links. A link's .netdev file
 * is named by the prefix and the link's name. */
int networkd_reload(const struct backend_input *input, const char *prefix, struct error *err);

/* Before a reload, lists the virtual links that networkd may not know as its own. After it, the
 * second function makes the next reload take them over (networkd_netdevs.c). */
int networkd_list_new_netdevs(const struct backend_input *input, struct strlist *names,
                              struct error *err);
int networkd_hand_over_netdevs(const struct backend_input *input, const struct strlist *names,
                               const char *prefix, struct error *err);

/* Marks as unmanaged each port whose subnet Railyard has moved to another link
 * (networkd_released.c). */
int networkd_ensure_released(const struct backend_input *input, struct config_edits *edits,
                             struct error *err);
