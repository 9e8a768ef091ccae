/* address_cache.h - the addresses of a few named servers, for an event loop that must not wait for
 * the name service. */
#pragma once

#include "engine/resolve/resolver.h"

struct address_cache;

/* Release the result with address_cache_free(), which accepts NULL. */
struct address_cache *address_cache_create(struct ev_loop *loop) NEVER_NULL;
void address_cache_free(struct address_cache *cache);

/* Whether the name was looked up a moment ago, with or without success. If not, a look-up starts.
 */
bool address_cache_is_ready(struct address_cache *cache, const char *name);

/* As routable_address gives it, from the last look-up that succeeded; else version 0. */
struct address address_cache_get(const struct address_cache *cache, const char *name);
