/* routable_address.h - finds the address at which other machines can reach a named host. */
#pragma once

#include "engine/resolve/hosts_index.h"

/* Returns the host's first IPv4 address that is not a loopback address (Debian maps a host's own
 * name to 127.0.1.1), or an address of version 0 if there is none. This blocks on the name service.
 * "index" speeds up many lookups, and may be NULL. */
struct address routable_address(struct hosts_index *index, const char *name);

/* Like routable_address(), but chooses among the results of a finished lookup. */
struct address routable_address_among(const struct lookup_result *found);
