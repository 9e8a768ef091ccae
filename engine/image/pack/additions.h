/* additions.h - what a version holds beyond the image's root: all that prepare-image installs, but
 * in place of a host key, a unit that makes keys on the node before sshd starts. */
#pragma once

#include "common/content/digest.h"
#include "engine/settings.h"

/* Adds to *hasher whatever would be added to this root, without changing it. */
int additions_describe(const struct settings *settings, const char *root, struct hasher *hasher,
                       struct error *err);

/* Makes the additions in a view. */
int additions_install(const struct settings *settings, const char *view, struct error *err);
