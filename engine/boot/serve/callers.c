#include "engine/boot/serve/callers.h"

#include <string.h>

#include "common/clock.h"
#include "common/hash.h"
#include "common/text.h"
#include "db/addresses.h"
#include "db/store/history.h"
#include "engine/names/resolver.h"

enum {
    HISTORY_SECONDS = 1,      /* the definitions are read anew once it shows a change */
    DEFINITIONS_SECONDS = 30, /* and without one, as a restored file may have as many */
    NAMES_SECONDS = 30,
};

struct holder {
    struct address address;
    const char *node, *rival;
    UT_hash_handle hh;
};

struct holders {
    struct holder *by_address;
    struct pool pool;
    double good_until;
};

struct peer_lookup {
    struct callers *callers;
    const char *node;
};

struct callers {
    char *state_folder;
    struct resolver *resolver;
    struct holders defined, named;
    int64_t last_change;   /* when "defined" was read */
    double next_look;      /* at history */
    struct holders coming; /* replaces "named" once no look-up is open */
    size_t open_lookups;
    struct strlist without_ip; /* sorted */
    struct error trouble;      /* of the last reading */
};

struct callers *callers_create(struct ev_loop *loop, const char *state_folder)
{
    struct callers *callers = xcalloc(1, sizeof(*callers));

    callers->state_folder = xstrdup(state_folder);
    callers->resolver = resolver_create(loop);
    return callers;
}

static void forget(struct holders *holders)
{
    HASH_CLEAR(hh, holders->by_address);
    pool_free(&holders->pool);
}

void callers_free(struct callers *callers)
{
    if (!callers)
        return;
    resolver_free(callers->resolver);
    forget(&callers->defined);
    forget(&callers->named);
    forget(&callers->coming);
    strlist_free(&callers->without_ip);
    free(callers->state_folder);
    free(callers);
}

static struct holder *find(const struct holders *holders, const struct address *address)
{
    struct holder *holder;

    HASH_FIND(hh, holders->by_address, address, sizeof(*address), holder);
    return holder;
}

static void hold(struct holders *holders, const struct address *address, const char *node)
{
    struct holder *holder = find(holders, address);

    if (holder && !text_equal(holder->node, node))
        holder->rival = pool_text(&holders->pool, node);
    if (holder)
        return;
    holder = pool_alloc(&holders->pool, sizeof(*holder));
    holder->address = *address;
    holder->node = pool_text(&holders->pool, node);
    HASH_ADD(hh, holders->by_address, address, sizeof(holder->address), holder);
}

/* otherinterfaces are those of other devices, such as the BMC. */
static void read_node(struct callers *callers, struct db *db, const char *name)
{
    struct holdings holdings = { 0 };
    struct object node;
    bool has_ip = false;

    object_open(&node, db, TYPE_NODE, name);
    node_holdings(&node, &holdings);
    FOR_EACH (holding, &holdings) {
        if (holding->kind != HELD_AS_OTHER_INTERFACE)
            hold(&callers->defined, &holding->address, name);
        has_ip = has_ip || holding->kind == HELD_AS_IP;
    }
    if (!has_ip)
        strlist_add(&callers->without_ip, name);
    free(holdings.items);
    object_close(&node);
}

static void read_definitions(struct callers *callers, struct db *db)
{
    struct strlist names = { 0 };

    forget(&callers->defined);
    strlist_free(&callers->without_ip);
    object_names(db, TYPE_NODE, &names);
    FOR_EACH (name, &names)
        read_node(callers, db, *name);
    strlist_free(&names);
    if (db_status(db, &callers->trouble) == 0)
        callers->trouble.kind = ERR_NONE;
    callers->last_change = history_last_change(db);
    callers->defined.good_until = clock_now() + DEFINITIONS_SECONDS;
}

static void refresh_definitions(struct callers *callers)
{
    struct db *db = db_open(callers->state_folder, DB_READ, &callers->trouble);

    if (db && (callers->trouble.kind || history_last_change(db) != callers->last_change ||
               clock_now() >= callers->defined.good_until))
        read_definitions(callers, db);
    db_close(db);
    callers->next_look = clock_now() + HISTORY_SECONDS;
}

static void hold_found(struct callers *callers, const char *node, const struct lookup_result *found)
{
    for (size_t i = 0; i < found->count; i++)
        hold(&callers->coming, &found->addresses[i], node);
}

static void close_lookup(struct callers *callers)
{
    if (--callers->open_lookups)
        return;
    forget(&callers->named);
    callers->named = callers->coming;
    callers->named.good_until = clock_now() + NAMES_SECONDS;
    callers->coming = (struct holders){ 0 };
}

static void on_found(void *context, const struct lookup_result *found)
{
    const struct peer_lookup *pending = context;

    hold_found(pending->callers, pending->node, found);
    close_lookup(pending->callers);
}

static void ask_for_name(struct callers *callers, const char *node)
{
    struct peer_lookup *pending = pool_alloc(&callers->coming.pool, sizeof(*pending));
    struct error asked_again_later;

    *pending = (struct peer_lookup){ callers, pool_text(&callers->coming.pool, node) };
    if (resolver_start(callers->resolver, node, on_found, pending, &asked_again_later))
        callers->open_lookups++;
}

static void read_names(struct callers *callers)
{
    callers->open_lookups = 1;
    FOR_EACH (name, &callers->without_ip) {
        struct lookup_result listed;

        if (resolver_find_listed(callers->resolver, *name, &listed))
            hold_found(callers, *name, &listed);
        else
            ask_for_name(callers, *name);
    }
    close_lookup(callers);
}

const char *callers_identify(struct callers *callers, const struct address *address,
                             struct error *err)
{
    const struct holder *holder;

    if (clock_now() >= callers->next_look)
        refresh_definitions(callers);
    if (callers->trouble.kind) {
        *err = callers->trouble;
        err->kind = ERR_DB;
        return NULL;
    }
    holder = find(&callers->defined, address);
    if (!holder && !callers->open_lookups && clock_now() >= callers->named.good_until)
        read_names(callers);
    if (!holder && (holder = find(&callers->named, address)) &&
        !strlist_sorted_has(&callers->without_ip, holder->node))
        holder = NULL;
    if (!holder && callers->open_lookups)
        error_format(err, ERR_TIMEOUT, "the names of nodes without ip are being looked up");
    else if (!holder)
        error_format(err, ERR_REFUSED, "no node has that address");
    else if (holder->rival)
        error_format(err, ERR_REFUSED, "both %s and %s have that address", holder->node,
                     holder->rival);
    return holder && !holder->rival ? holder->node : NULL;
}
