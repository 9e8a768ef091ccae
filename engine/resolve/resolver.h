/* resolver.h - name look-ups on a few threads, since getaddrinfo blocks and has no time limit. */
#pragma once

#include <ev.h>

#include "common/address.h"
#include "common/alloc.h"

struct resolver;
struct lookup;

struct lookup_result {
    struct address addresses[4];
    size_t count;
    const char *failure; /* if there are none */
};

typedef void lookup_done_f(void *context, const struct lookup_result *result);

/* Release the result with resolver_free(), which accepts NULL and waits for no thread. */
struct resolver *resolver_create(struct ev_loop *loop) NEVER_NULL;
void resolver_free(struct resolver *resolver);

/* The answer at once, if /etc/hosts gives it. */
bool resolver_find_listed(struct resolver *resolver, const char *name,
                          struct lookup_result *result);

/* "done" is called from the loop, unless the look-up is cancelled first. Either ends the look-up.
 */
struct lookup *resolver_start(struct resolver *resolver, const char *name, lookup_done_f *done,
                              void *context, struct error *err);
void resolver_cancel(struct lookup *lookup);
