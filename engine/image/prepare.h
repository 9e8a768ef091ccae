/* prepare.h - makes an image's unpacked root call in when it boots, and let railyard in. */
#pragma once

#include "common/agent_install/install.h"
#include "common/strlist.h"
#include "engine/settings.h"

/* Fails unless the folder, or its "rootimg", is a system's root other than this host's. The caller
 * frees the result. */
char *prepare_find_root(const char *dir, struct error *err);

/* The kit, and root's key in authorized_keys. "server" may be NULL. */
int prepare_plan(const struct settings *settings, const char *root, const char *server,
                 struct install_changes *changes, struct error *err);

/* Appends "TYPE BASE64" for each host key of the image. */
int prepare_read_host_keys(const char *root, struct strlist *keys, struct error *err);

/* With no key, every node would make one of its own as it boots, which nobody could check. */
int prepare_make_host_key(const char *root, struct error *err);
