/* peer_index.h - which node an address belongs to, by the definitions of a moment ago. */
#pragma once

#include <ev.h>

#include "common/address.h"

struct peer_index;

/* Release the result with peer_index_free(), which accepts NULL. */
struct peer_index *peer_index_create(struct ev_loop *loop, const char *state_dir);
void peer_index_free(struct peer_index *peers);

/* The one node that has it as ip, in nicips, or by its name; valid until the next call. Else NULL
 * with ERR_REFUSED, or with another kind if it cannot tell yet. However often it is asked, it reads
 * the definitions at most once a second, and it never waits for a name service. */
const char *peer_index_identify(struct peer_index *peers, const struct address *address,
                                struct error *err);
