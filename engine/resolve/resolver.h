/* resolver.h - asynchronous name lookups for an event loop.
 *
 * getaddrinfo() blocks and has no timeout, so it runs on up to 16 threads. Call these functions
 * from the loop's thread; the results are delivered there too. */
#pragma once

#include <ev.h>

#include "common/address.h"
#include "common/alloc.h"

struct resolver;
struct lookup;

struct lookup_result {
    struct address addresses[4];
    size_t count;
    const char *failure; /* the reason, if count is 0 */
    bool is_unanswered;  /* The name service has failed, so the name may well exist. */
};

typedef void lookup_done_f(void *context, const struct lookup_result *result);

/* Release the result with resolver_free(), which accepts NULL and does not wait for the threads. */
struct resolver *resolver_create(struct ev_loop *loop) NEVER_NULL;
void resolver_free(struct resolver *resolver);

/* Fills *result and returns true if /etc/hosts has the name. This never asks a name server. */
bool resolver_find_listed(struct resolver *resolver, const char *name,
                          struct lookup_result *result);

/* Starts a lookup; returns NULL if no thread can be started. "done" is called from the loop, unless
 * resolver_cancel() is called first. After either, the lookup must not be used again; the resolver
 * frees it. */
struct lookup *resolver_start(struct resolver *resolver, const char *name, lookup_done_f *done,
                              void *context, struct error *err);
void resolver_cancel(struct lookup *lookup);
