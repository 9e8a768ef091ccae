/* media.h - identifies installation media, and copies them into a package directory. */
#pragma once

#include "engine/rootfs/distro.h"
#include "engine/rootfs/staged_dir.h"

/* Reads an ISO file or a device. What the medium does not say of itself is NULL in *distro. */
int media_identify(const char *iso, struct distro *distro, struct pool *pool, struct error *err);

/* Returns true if Railyard's copycds made the directory. With a "disc" other than 0, that disc must
 * have been copied. */
bool media_was_copied(const char *dir, unsigned long disc);

/* Returns true if the directory holds installation media, whoever copied them. */
bool media_is_in(const char *dir);

/* Fills the staged directory with what it had and, over that, the files of the medium. */
int media_fill(const char *iso, const struct distro *distro, const struct staged_dir *dir,
               struct step_observer *observer, struct error *err);

/* Returns the text of a short package list for a compute node. */
const char *media_default_pkglist(enum distro_family family) NEVER_NULL;
