#include "engine/job/job_addresses.h"

#include <netinet/in.h>
#include <string.h>

#include "common/clock.h"
#include "common/text.h"
#include "engine/resolve/address_cache.h"
#include "engine/resolve/own_addresses.h"

enum { SILENT_SECONDS = 15 };

static void on_second(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)loop, (void)timer, (void)events;
}

/* Returns the name that the name service left unanswered for too long, or NULL. */
static const char *await_answers(struct ev_loop *loop, struct address_cache *cache,
                                 const struct strlist *names)
{
    const char *unanswered = NULL;
    ev_timer ticker;

    ev_timer_init(&ticker, on_second, 1, 1);
    ev_timer_start(loop, &ticker);
    FOR_EACH (name, names)
        (void)address_cache_is_ready(cache, *name); /* This starts the lookup. */
    for (size_t i = 0; !unanswered && i < names->count; i++) {
        double deadline = clock_now() + SILENT_SECONDS;

        while (!unanswered && !address_cache_is_ready(cache, names->items[i])) {
            ev_run(loop, EVRUN_ONCE);
            unanswered = clock_now() > deadline ? names->items[i] : NULL;
        }
    }
    ev_timer_stop(loop, &ticker);
    return unanswered;
}

static void copy_answers(struct job_addresses *addresses, const struct address_cache *cache)
{
    for (size_t i = 0; i < addresses->names.count; i++)
        addresses->found[i] = address_cache_get(cache, addresses->names.items[i]);
}

static int ask_name_service(struct job_addresses *addresses, struct strlist *notes,
                            struct error *err)
{
    struct ev_loop *loop = ev_loop_new(EVFLAG_NOENV);
    struct address_cache *cache;
    const char *unanswered;

    if (!loop)
        return error_set(err, ERR_SYSTEM, "cannot make an event loop");
    cache = address_cache_create(loop);
    unanswered = await_answers(loop, cache, &addresses->names);
    if (unanswered)
        strlist_addf(notes,
                     "the name service does not answer for %s, so scripts may lack IPADDR or "
                     "MASTER_IP",
                     unanswered);
    copy_answers(addresses, cache);
    address_cache_free(cache);
    ev_loop_destroy(loop);
    return 0;
}

int job_addresses_look_up(struct job_addresses *addresses, const struct address_cache *cache,
                          struct strlist *notes, struct error *err)
{
    strlist_sort_unique(&addresses->names);
    addresses->found = xcalloc(addresses->names.count + 1, sizeof(*addresses->found));
    if (cache)
        copy_answers(addresses, cache);
    else if (addresses->names.count && ask_name_service(addresses, notes, err) < 0)
        return -1;
    return own_addresses_read(&addresses->own, err);
}

static int compare_name(const void *name, const void *item)
{
    return strcmp(name, *(char *const *)item);
}

/* Returns the address that the text is or names, or one of version 0. */
static struct address address_of(const struct job_addresses *addresses, const char *text)
{
    const struct strlist *names = &addresses->names;
    struct address address;
    struct error a_name;
    char **name;

    if (address_parse(text, &address, &a_name) == 0)
        return address;
    name = addresses->found && names->count
               ? bsearch(text, names->items, names->count, sizeof(*names->items), compare_name)
               : NULL;
    return name ? addresses->found[name - names->items] : (struct address){ 0 };
}

/* Returns this host's address in the node's subnet, or one of version 0. Among several, site.master
 * is preferred, since it may be the one that moves with a failover. */
static struct address address_facing(const struct job_addresses *addresses,
                                     const struct address *node, const struct address *preferred)
{
    struct address facing = { 0 };

    FOR_EACH (own, &addresses->own)
        if (own->subnet.address.bytes[0] != IN_LOOPBACKNET && subnet_contains(&own->subnet, node) &&
            (!facing.version || address_equal(&own->subnet.address, preferred)))
            facing = own->subnet.address;
    return facing;
}

static const char *value_or(const struct pairs *variables, const char *name, const char *otherwise)
{
    const char *value = pairs_get(variables, name);

    return text_is_set(value) ? value : otherwise;
}

static void set_if_empty(struct pairs *variables, const char *name, const char *value)
{
    if (!value_or(variables, name, NULL))
        pairs_set(variables, name, value);
}

void job_addresses_complete(const struct job_addresses *addresses, struct pairs *variables)
{
    const char *site_master = value_or(variables, "SITEMASTER", ""), *master;
    struct address node =
        address_of(addresses, value_or(variables, "IPADDR", value_or(variables, "NODE", "")));
    struct address preferred = address_of(addresses, site_master);
    struct address facing = address_facing(addresses, &node, &preferred), master_address;
    char *server;

    set_if_empty(variables, "IPADDR", node.version ? address_text(&node).text : "");
    set_if_empty(variables, "MASTER", facing.version ? address_text(&facing).text : site_master);
    master = value_or(variables, "MASTER", "");
    master_address = address_of(addresses, master);
    server = xasprintf("%s:%s", master, value_or(variables, "XCATDPORT", "3001"));
    pairs_set(variables, "MASTER_IP",
              master_address.version ? address_text(&master_address).text : "");
    pairs_set(variables, "XCATSERVER", *master ? server : "");
    set_if_empty(variables, "NFSSERVER", master);
    set_if_empty(variables, "MONMASTER", master);
    free(server);
}

void job_addresses_free(struct job_addresses *addresses)
{
    strlist_free(&addresses->names);
    free(addresses->found);
    free(addresses->own.items);
    *addresses = (struct job_addresses){ 0 };
}
