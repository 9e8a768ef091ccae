/* ssh_config_names.h - finds the port and the names under which the user's ssh_config has a node's
 * host key looked up, so that makeknownhosts edits the lines that a login consults. */
#pragma once

#include "engine/job/targets.h"
#include "engine/settings.h"

/* Sets each target's ssh_port, ssh_host_name and host_key_alias, by asking ssh. It does nothing
 * unless ssh.transport makes logins follow ssh_config. No node is contacted. */
int ssh_config_names_read(struct targets *targets, const struct settings *settings,
                          struct error *err);
