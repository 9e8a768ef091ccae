/* prepare.h - the work of railyard prepare-image. It changes an image's unpacked root so that a
 * node booted from it notifies the boot server and accepts Railyard's SSH key. */
#pragma once

#include "common/agent_install/install.h"
#include "common/strlist.h"
#include "engine/settings.h"

/* Returns the real path of the image's root, which is "dir" or its subdirectory "rootimg". Returns
 * NULL if that is not a root file system, or is this host's own. The caller frees the path. */
char *prepare_find_root(const char *dir, struct error *err);

/* Adds to *changes the installation of the node program and its units, and of our public key in
 * root's authorized_keys. "server" may be NULL. */
int prepare_plan(const struct settings *settings, const char *root, const char *server,
                 struct install_changes *changes, struct error *err);

/* Appends "TYPE BASE64" for each host key of the image. */
int prepare_read_host_keys(const char *root, struct strlist *keys, struct error *err);

/* Returns true if the image needs a host key beyond these. Without one, every node would generate
 * its own at boot, and nobody could verify it. In FIPS mode an Ed25519 key is as good as none. */
bool prepare_lacks_host_key(const struct strlist *keys);

/* Generates an ECDSA host key in the image, and an Ed25519 key if it has none and this host allows
 * that type. */
int prepare_make_host_keys(const char *root, struct error *err);
