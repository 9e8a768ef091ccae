#include "engine/bootserver/peer_index.h"

#include <string.h>

#include "common/clock.h"
#include "common/hash.h"
#include "common/text.h"
#include "db/cluster/addresses.h"
#include "db/store/history.h"
#include "engine/resolve/resolver.h"

enum {
    /* The history is checked this often, and the definitions are reread if it shows a change. */
    HISTORY_SECONDS = 1,
    /* They are also reread this often, because a restored database may have the same change
     * number. */
    DEFINITIONS_SECONDS = 30,
    NAMES_SECONDS = 30,
};

struct peer_entry {
    struct address address;
    const char *node, *other_node;
    UT_hash_handle hh;
};

struct peer_table {
    struct peer_entry *by_address;
    struct pool pool;
    double good_until;
};

struct peer_lookup {
    struct peer_index *peers;
    const char *node;
};

struct peer_index {
    char *state_dir;
    struct resolver *resolver;
    struct peer_table defined, named;
    int64_t last_change;          /* This is the last change when "defined" was read. */
    double next_check;            /* This is when to check the history next. */
    struct peer_table next_named; /* This replaces "named" once all lookups have finished. */
    size_t open_lookups;
    struct strlist without_ip; /* This list is sorted. */
    struct error read_error;   /* This is the error from the last read, if any. */
};

struct peer_index *peer_index_create(struct ev_loop *loop, const char *state_dir)
{
    struct peer_index *peers = xcalloc(1, sizeof(*peers));

    peers->state_dir = xstrdup(state_dir);
    peers->resolver = resolver_create(loop);
    return peers;
}

static void forget(struct peer_table *table)
{
    HASH_CLEAR(hh, table->by_address);
    pool_free(&table->pool);
}

void peer_index_free(struct peer_index *peers)
{
    if (!peers)
        return;
    resolver_free(peers->resolver);
    forget(&peers->defined);
    forget(&peers->named);
    forget(&peers->next_named);
    strlist_free(&peers->without_ip);
    free(peers->state_dir);
    free(peers);
}

static struct peer_entry *find(const struct peer_table *table, const struct address *address)
{
    struct peer_entry *entry;

    HASH_FIND(hh, table->by_address, address, sizeof(*address), entry);
    return entry;
}

static void add_peer(struct peer_table *table, const struct address *address, const char *node)
{
    struct peer_entry *entry = find(table, address);

    if (entry && !text_equal(entry->node, node))
        entry->other_node = pool_text(&table->pool, node);
    if (entry)
        return;
    entry = pool_alloc(&table->pool, sizeof(*entry));
    entry->address = *address;
    entry->node = pool_text(&table->pool, node);
    HASH_ADD(hh, table->by_address, address, sizeof(entry->address), entry);
}

/* Indexes one node. Its otherinterfaces are skipped, because they belong to other devices such
 * as the BMC. */
static void read_node(struct peer_index *peers, struct db *db, const char *name)
{
    struct address_claims claims = { 0 };
    struct object node;
    bool has_ip = false;

    object_open(&node, db, TYPE_NODE, name);
    node_address_claims(&node, &claims);
    FOR_EACH (claim, &claims) {
        if (claim->kind != CLAIM_OTHER_INTERFACE)
            add_peer(&peers->defined, &claim->address, name);
        has_ip = has_ip || claim->kind == CLAIM_IP;
    }
    if (!has_ip)
        strlist_add(&peers->without_ip, name);
    free(claims.items);
    object_close(&node);
}

static void read_definitions(struct peer_index *peers, struct db *db)
{
    struct strlist names = { 0 };

    forget(&peers->defined);
    strlist_free(&peers->without_ip);
    object_names(db, TYPE_NODE, &names);
    FOR_EACH (name, &names)
        read_node(peers, db, *name);
    strlist_free(&names);
    if (db_status(db, &peers->read_error) == 0)
        peers->read_error.kind = ERR_NONE;
    peers->last_change = history_last_change(db);
    peers->defined.good_until = clock_now() + DEFINITIONS_SECONDS;
}

static void refresh_definitions(struct peer_index *peers)
{
    struct db *db = db_open(peers->state_dir, DB_READ, &peers->read_error);

    if (db && (peers->read_error.kind || history_last_change(db) != peers->last_change ||
               clock_now() >= peers->defined.good_until))
        read_definitions(peers, db);
    db_close(db);
    peers->next_check = clock_now() + HISTORY_SECONDS;
}

static void add_found_peer(struct peer_index *peers, const char *node,
                           const struct lookup_result *found)
{
    for (size_t i = 0; i < found->count; i++)
        add_peer(&peers->next_named, &found->addresses[i], node);
}

static void close_lookup(struct peer_index *peers)
{
    if (--peers->open_lookups)
        return;
    forget(&peers->named);
    peers->named = peers->next_named;
    peers->named.good_until = clock_now() + NAMES_SECONDS;
    peers->next_named = (struct peer_table){ 0 };
}

static void on_found(void *context, const struct lookup_result *found)
{
    const struct peer_lookup *pending = context;

    add_found_peer(pending->peers, pending->node, found);
    close_lookup(pending->peers);
}

static void ask_for_name(struct peer_index *peers, const char *node)
{
    struct peer_lookup *pending = pool_alloc(&peers->next_named.pool, sizeof(*pending));
    struct error asked_again_later;

    *pending = (struct peer_lookup){ peers, pool_text(&peers->next_named.pool, node) };
    if (resolver_start(peers->resolver, node, on_found, pending, &asked_again_later))
        peers->open_lookups++;
}

static void read_names(struct peer_index *peers)
{
    peers->open_lookups = 1;
    FOR_EACH (name, &peers->without_ip) {
        struct lookup_result listed;

        if (resolver_find_listed(peers->resolver, *name, &listed))
            add_found_peer(peers, *name, &listed);
        else
            ask_for_name(peers, *name);
    }
    close_lookup(peers);
}

const char *peer_index_identify(struct peer_index *peers, const struct address *address,
                                struct error *err)
{
    const struct peer_entry *entry;

    if (clock_now() >= peers->next_check)
        refresh_definitions(peers);
    if (peers->read_error.kind) {
        *err = peers->read_error;
        err->kind = ERR_DB;
        return NULL;
    }
    entry = find(&peers->defined, address);
    if (!entry && !peers->open_lookups && clock_now() >= peers->named.good_until)
        read_names(peers);
    if (!entry && (entry = find(&peers->named, address)) &&
        !strlist_sorted_has(&peers->without_ip, entry->node))
        entry = NULL;
    if (!entry && peers->open_lookups)
        error_format(err, ERR_TIMEOUT, "the names of nodes without ip are being looked up");
    else if (!entry)
        error_format(err, ERR_REFUSED, "no node has that address");
    else if (entry->other_node)
        error_format(err, ERR_REFUSED, "both %s and %s have that address", entry->node,
                     entry->other_node);
    return entry && !entry->other_node ? entry->node : NULL;
}
