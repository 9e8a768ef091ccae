/* routable_address.h - the address at which other machines reach a named host. */
#pragma once

#include "engine/resolve/hosts_index.h"

/* Its first IPv4 address outside loopback, where Debian puts a host's own name; version 0 if there
 * is none. It waits for the name service. "index" may be NULL, for a few names. */
struct address routable_address(struct hosts_index *index, const char *name);

/* The first such address among those that a look-up found. */
struct address routable_address_among(const struct lookup_result *found);
