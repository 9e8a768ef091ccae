#include "engine/resolve/name_lookups.h"

#include <string.h>

#include "common/debug.h"
#include "common/hash.h"
#include "common/pool.h"

struct asked_name {
    struct name_answer answer;
    struct name_lookups *lookups;
    struct lookup *lookup;
    ev_timer deadline;
    UT_hash_handle hh;
};

struct name_lookups {
    struct ev_loop *loop;
    int seconds;
    struct resolver *resolver;
    struct asked_name *by_name;
    struct pool pool;
};

struct name_lookups *name_lookups_create(struct ev_loop *loop, int seconds)
{
    struct name_lookups *lookups = xmalloc(sizeof(*lookups));

    *lookups = (struct name_lookups){ loop, seconds, resolver_create(loop) };
    return lookups;
}

void name_lookups_free(struct name_lookups *lookups)
{
    for (struct asked_name *asked = lookups->by_name; asked; asked = asked->hh.next)
        ev_timer_stop(lookups->loop, &asked->deadline);
    resolver_free(lookups->resolver);
    HASH_CLEAR(hh, lookups->by_name);
    pool_free(&lookups->pool);
    free(lookups);
}

static void on_found(void *context, const struct lookup_result *result)
{
    struct asked_name *asked = context;

    ev_timer_stop(asked->lookups->loop, &asked->deadline);
    asked->answer = (struct name_answer){ true, *result };
    for (size_t i = 0; debug_is_on() && i < result->count; i++)
        debug_log("%s: the name resolves to %s", (const char *)asked->hh.key,
                  address_text(&result->addresses[i]).text);
}

static void give_up(struct asked_name *asked, const char *why)
{
    on_found(asked, &(struct lookup_result){ .failure = why, .is_unanswered = true });
}

static void on_deadline(struct ev_loop *loop, ev_timer *timer, int events)
{
    struct asked_name *asked = timer->data;

    (void)loop, (void)events;
    resolver_cancel(asked->lookup);
    give_up(asked,
            pool_printf(&asked->lookups->pool, "no answer in %d s", asked->lookups->seconds));
}

static void start(struct name_lookups *lookups, struct asked_name *asked, const char *name)
{
    struct lookup_result listed;
    struct error err;

    asked->lookups = lookups;
    ev_timer_init(&asked->deadline, on_deadline, lookups->seconds, 0);
    asked->deadline.data = asked;
    if (resolver_find_listed(lookups->resolver, name, &listed)) {
        on_found(asked, &listed);
        return;
    }
    debug_log("%s: asking the name service", name);
    asked->lookup = resolver_start(lookups->resolver, name, on_found, asked, &err);
    if (asked->lookup)
        ev_timer_start(lookups->loop, &asked->deadline);
    else
        give_up(asked, pool_text(&lookups->pool, err.text));
}

const struct name_answer *name_lookups_ask(struct name_lookups *lookups, const char *name)
{
    struct asked_name *asked;

    HASH_FIND_STR(lookups->by_name, name, asked);
    if (!asked) {
        name = pool_text(&lookups->pool, name);
        asked = pool_alloc(&lookups->pool, sizeof(*asked));
        HASH_ADD_KEYPTR(hh, lookups->by_name, name, strlen(name), asked);
        start(lookups, asked, name);
    }
    return &asked->answer;
}

void name_lookups_list_unanswered(const struct name_lookups *lookups, struct strlist *names)
{
    for (const struct asked_name *asked = lookups->by_name; asked; asked = asked->hh.next)
        if (asked->answer.result.is_unanswered)
            strlist_add(names, asked->hh.key);
}
