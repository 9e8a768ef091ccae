/* peer_index.h - maps a caller's address to a node, using a cached copy of the node definitions. */
#pragma once

#include <ev.h>

#include "common/address.h"

struct peer_index;

/* Returns an empty index. Free it with peer_index_free(), which accepts NULL. */
struct peer_index *peer_index_create(struct ev_loop *loop, const char *state_dir);
void peer_index_free(struct peer_index *peers);

/* Returns the one node that has the address as its ip, in its nicips or, if it has no ip,
 * through its name. The string is valid until the next call. Returns NULL with ERR_REFUSED if no
 * node or several have the address, and with another kind of error if the answer is not known
 * yet. The definitions are read at most once per second, and the call never waits for a name
 * service. */
const char *peer_index_identify(struct peer_index *peers, const struct address *address,
                                struct error *err);
