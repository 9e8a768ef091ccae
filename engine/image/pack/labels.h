/* labels.h - gives the files of a version the SELinux labels of the image's own policy.
 *
 * The image's matchpathcon says which label each file needs, so this host needs neither SELinux nor
 * any of its programs. */
#pragma once

#include "engine/image/pack/steps.h"

/* Returns true if the root has a policy, and its configuration does not turn SELinux off. */
bool labels_are_wanted(const char *root);

/* Fails if the view lacks a program that labelling or booting needs. It also removes /.autorelabel,
 * with which a node would relabel its memory and reboot, over and over. */
int labels_prepare(const char *view, struct error *err);

/* Labels every file of a view. It changes no file's time. */
int labels_apply(const char *view, const struct pack_progress *progress, struct error *err);
