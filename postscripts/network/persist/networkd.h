/* networkd.h - the parts of systemd-networkd's configuration that netplan needs too. */
#pragma once

#include "postscripts/network/persist/backend.h"

#define NETWORKD_DIR "/etc/systemd/network"
#define NETWORKD_OURS "05-railyard-"

bool networkd_runs(void);

/* The name of the .network file that the live link follows, or NULL. The caller frees it. */
char *networkd_file_of(const struct profile *profile);

/* Opens the [Network] section with what keeps networkd from undoing what is already there. */
void networkd_add_basics(struct buffer *text, const struct profile *profile);

/* A drop-in for a .network file of others. */
int networkd_ensure_addition(const struct profile *profile, const char *file, const char *text,
                             struct config_edits *edits, struct error *err);

/* Sees to IPoIB modes and partitions, and removes our files that are no longer wanted. */
int networkd_finish(const struct backend_input *input, struct config_edits *edits,
                    struct error *err);

int networkd_reload(const struct backend_input *input, const struct strlist *links,
                    struct error *err);

/* Keeps networkd away from the ports whose subnet Railyard has moved to another link. */
int networkd_ensure_released(const struct backend_input *input, struct config_edits *edits,
                             struct error *err);
