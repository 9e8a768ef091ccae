/* address_cache.h - caches the addresses of a few named servers, for an event loop that must not
 * block on the name service. An answer, or a failure, is reused for 30 seconds. */
#pragma once

#include "engine/resolve/resolver.h"

struct address_cache;

/* Release the result with address_cache_free(), which accepts NULL. */
struct address_cache *address_cache_create(struct ev_loop *loop) NEVER_NULL;
void address_cache_free(struct address_cache *cache);

/* Returns true if address_cache_get() may be called now: the name was looked up recently, with or
 * without success, or a refresh is slow and an older address is known. Starts a lookup in the
 * background when one is due; after false, the caller should try again later. */
bool address_cache_is_ready(struct address_cache *cache, const char *name);

/* Returns the routable address (see routable_address.h) from the last successful lookup of the
 * name, or an address of version 0 if there has been none. */
struct address address_cache_get(const struct address_cache *cache, const char *name);
