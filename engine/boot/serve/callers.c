#include "engine/boot/serve/callers.h"

#include <netdb.h>
#include <string.h>

#include "common/clock.h"
#include "common/hash.h"
#include "common/text.h"
#include "db/addresses.h"

/* A name service can be slow, so it is asked less often. */
enum { DEFINITIONS_SECONDS = 1, NAMES_SECONDS = 30 };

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

struct callers {
    char *state_folder;
    struct holders defined, named;
    struct strlist without_ip; /* sorted */
    struct error trouble;      /* of the last reading */
};

struct callers *callers_create(const char *state_folder)
{
    struct callers *callers = xcalloc(1, sizeof(*callers));

    callers->state_folder = xstrdup(state_folder);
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
    forget(&callers->defined);
    forget(&callers->named);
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

static void read_definitions(struct callers *callers)
{
    struct db *db = db_open(callers->state_folder, DB_READ, &callers->trouble);
    struct strlist names = { 0 };

    forget(&callers->defined);
    strlist_free(&callers->without_ip);
    if (db) {
        object_names(db, TYPE_NODE, &names);
        FOR_EACH (name, &names)
            read_node(callers, db, *name);
        if (db_status(db, &callers->trouble) == 0)
            callers->trouble.kind = ERR_NONE;
    }
    strlist_free(&names);
    db_close(db);
    callers->defined.good_until = clock_now() + DEFINITIONS_SECONDS;
}

static void read_names(struct callers *callers)
{
    forget(&callers->named);
    FOR_EACH (name, &callers->without_ip) {
        struct addrinfo wanted = { .ai_socktype = SOCK_STREAM }, *found;

        if (getaddrinfo(*name, NULL, &wanted, &found) != 0)
            continue;
        for (const struct addrinfo *each = found; each; each = each->ai_next) {
            struct address address = address_from_socket(each->ai_addr, NULL);

            hold(&callers->named, &address, *name);
        }
        freeaddrinfo(found);
    }
    callers->named.good_until = clock_now() + NAMES_SECONDS;
}

const char *callers_identify(struct callers *callers, const struct address *address,
                             struct error *err)
{
    const struct holder *holder;

    if (clock_now() >= callers->defined.good_until)
        read_definitions(callers);
    if (callers->trouble.kind) {
        *err = callers->trouble;
        err->kind = ERR_DB;
        return NULL;
    }
    holder = find(&callers->defined, address);
    if (!holder && clock_now() >= callers->named.good_until)
        read_names(callers);
    if (!holder && (holder = find(&callers->named, address)) &&
        !strlist_sorted_has(&callers->without_ip, holder->node))
        holder = NULL;
    if (!holder)
        error_format(err, ERR_REFUSED, "no node has that address");
    else if (holder->rival)
        error_format(err, ERR_REFUSED, "both %s and %s have that address", holder->node,
                     holder->rival);
    return holder && !holder->rival ? holder->node : NULL;
}
