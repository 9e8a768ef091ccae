#include "engine/resolve/address_cache.h"

#include "common/clock.h"
#include "common/hash.h"
#include "common/pool.h"
#include "engine/resolve/routable_address.h"

enum { GOOD_FOR_SECONDS = 30, SECONDS_TO_REFRESH = 1 };

struct cached_address {
    struct address address;
    double good_until, asked_at;
    bool is_asked;
    UT_hash_handle hh;
};

struct address_cache {
    struct resolver *resolver;
    struct cached_address *by_name;
    struct pool pool;
};

struct address_cache *address_cache_create(struct ev_loop *loop)
{
    struct address_cache *cache = xcalloc(1, sizeof(*cache));

    cache->resolver = resolver_create(loop);
    return cache;
}

void address_cache_free(struct address_cache *cache)
{
    if (!cache)
        return;
    resolver_free(cache->resolver);
    HASH_CLEAR(hh, cache->by_name);
    pool_free(&cache->pool);
    free(cache);
}

static void on_found(void *context, const struct lookup_result *found)
{
    struct cached_address *cached = context;

    if (routable_address_among(found).version)
        cached->address = routable_address_among(found);
    cached->good_until = clock_now() + GOOD_FOR_SECONDS;
    cached->is_asked = false;
}

bool address_cache_is_ready(struct address_cache *cache, const char *name)
{
    struct cached_address *cached;
    struct error asked_again_later;
    struct lookup_result listed;

    HASH_FIND_STR(cache->by_name, name, cached);
    if (!cached) {
        name = pool_text(&cache->pool, name);
        cached = pool_alloc(&cache->pool, sizeof(*cached));
        HASH_ADD_KEYPTR(hh, cache->by_name, name, strlen(name), cached);
    }
    if (!cached->is_asked && resolver_find_listed(cache->resolver, name, &listed))
        on_found(cached, &listed);
    if (clock_now() < cached->good_until)
        return true;
    if (!cached->is_asked) {
        cached->asked_at = clock_now();
        cached->is_asked =
            resolver_start(cache->resolver, name, on_found, cached, &asked_again_later);
    }
    /* If the name server has not answered within a second, keep using the previous address. */
    return cached->address.version && clock_now() >= cached->asked_at + SECONDS_TO_REFRESH;
}

struct address address_cache_get(const struct address_cache *cache, const char *name)
{
    const struct cached_address *cached;

    HASH_FIND_STR(cache->by_name, name, cached);
    return cached ? cached->address : (struct address){ 0 };
}
