#include "db/addresses.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/utsname.h>

#include "common/text.h"
#include "db/formats/host.h"
#include "db/objects/cache.h"
#include "db/objects/names.h"

static const struct attribute *attribute_for(enum holding_kind kind)
{
    static const char *const names[] = { "ip", "otherinterfaces", "nicips" };
    static const struct attribute *found[ARRAY_LENGTH(names)];

    if (!found[kind])
        found[kind] = attribute_named(TYPE_NODE, names[kind]);
    return found[kind];
}

static void report(const struct holdings *holdings, const struct holding *holding,
                   const char *cause)
{
    if (cause && holdings->malformed)
        holdings->malformed(holding_attribute(holding).text, cause, holdings->context);
}

static void add(struct holdings *holdings, struct holding *holding, const char *text)
{
    struct error err;

    if (!text_is_set(text))
        return;
    if (address_parse(text, &holding->address, &err) == 0)
        *APPEND(holdings) = *holding;
    else
        report(holdings, holding, err.text);
}

static void add_other_interfaces(struct object *node, struct holdings *holdings)
{
    struct holding holding = { .kind = HELD_AS_OTHER_INTERFACE, .node = node->name };
    struct value value = object_value(node, attribute_for(holding.kind));
    struct strlist entries = { 0 };
    struct error err;
    size_t length;

    report(holdings, &holding, value.fault);
    strlist_split(&entries, value.text, ",");
    FOR_EACH (entry, &entries) {
        if (other_interface_parse(*entry, &length, &holding.address, &err) < 0) {
            report(holdings, &holding, err.text);
        } else {
            holding.name = pool_bytes(&node->pool, *entry, length);
            *APPEND(holdings) = holding;
        }
    }
    strlist_free(&entries);
}

static void add_nics(struct object *node, struct holdings *holdings)
{
    struct holding holding = { .kind = HELD_BY_NIC, .node = node->name, .name = "" };
    struct value column = object_value(node, attribute_for(holding.kind));
    struct nic_values nics = object_nics(node, &column);

    report(holdings, &holding, column.fault);
    FOR_EACH (nic, &nics) {
        struct strlist addresses = { 0 };

        holding.name = nic->nic;
        report(holdings, &holding, nic->fault);
        strlist_split_fields(&addresses, nic->fault ? NULL : nic->source.text, "|");
        for (holding.nth = 0; holding.nth < addresses.count; holding.nth++)
            add(holdings, &holding, addresses.items[holding.nth]);
        strlist_free(&addresses);
    }
}

void node_holdings(struct object *node, struct holdings *holdings)
{
    struct holding own = { .kind = HELD_AS_IP, .node = node->name, .name = "" };
    struct value ip = object_value(node, attribute_for(own.kind));

    report(holdings, &own, ip.fault);
    add(holdings, &own, ip.text);
    add_other_interfaces(node, holdings);
    add_nics(node, holdings);
}

struct holding_text holding_attribute(const struct holding *holding)
{
    bool by_nic = holding->kind == HELD_BY_NIC && *holding->name;
    struct holding_text out;

    if (holding->kind == HELD_AS_MASTER)
        return (struct holding_text){ "the address (site.master)" };
    snprintf(out.text, sizeof(out.text), "%s%s%.60s", attribute_for(holding->kind)->name,
             by_nic ? "." : "", by_nic ? holding->name : "");
    return out;
}

static int compare_holdings(const void *left, const void *right)
{
    const struct holding *a = left, *b = right;
    int order = memcmp(&a->address, &b->address, sizeof(a->address));

    if (!order)
        order = strcmp(a->node, b->node);
    return order ? order : (int)a->kind - (int)b->kind;
}

bool node_is_management_node(struct db *db, const char *name)
{
    const struct row *row = db_enabled_row(db, type_table(TYPE_NODE), name);
    size_t length = strcspn(name, ".");
    struct utsname here;

    return text_equal(name, site_value(db, "master")) ||
           (uname(&here) == 0 && strcspn(here.nodename, ".") == length &&
            strncasecmp(here.nodename, name, length) == 0) ||
           (row && strlist_has(&cached_lineage(db, row->now.cells[NODELIST_GROUPS])->groups,
                               "__mgmtnode"));
}

const struct holding *address_book_from(const struct address_book *book,
                                        const struct address *address)
{
    size_t low = 0, high = book->holdings.count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (memcmp(&book->holdings.items[middle].address, address, sizeof(*address)) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low < book->holdings.count ? &book->holdings.items[low] : NULL;
}

void address_book_add_master(struct db *db, struct address_book *book, const struct address *master)
{
    struct holdings *all = &book->holdings;
    const struct holding *first = address_book_from(book, master);
    size_t place = first ? (size_t)(first - all->items) : all->count;

    for (size_t i = place; i < all->count && address_equal(&all->items[i].address, master); i++)
        if (node_is_management_node(db, all->items[i].node))
            return;
    (void)APPEND(all);
    memmove(&all->items[place + 1], &all->items[place],
            (all->count - 1 - place) * sizeof(*all->items));
    all->items[place] = (struct holding){ *master, HELD_AS_MASTER, "the management node", "" };
}

void address_book_read(struct db *db, struct address_book *book)
{
    const struct rows *nodes = db_rows(db, type_table(TYPE_NODE));
    struct holdings *all = &book->holdings;
    const char *master = site_value(db, "master");
    struct address address;
    struct error a_name;

    FOR_EACH (row, nodes) {
        size_t first = all->count;
        struct object node;

        if (row_is_disabled(*row))
            continue;
        object_open(&node, db, TYPE_NODE, row_name(*row));
        node_holdings(&node, all);
        for (size_t i = first; i < all->count; i++)
            all->items[i].name = pool_text(&book->pool, all->items[i].name);
        object_close(&node);
    }
    if (all->count)
        qsort(all->items, all->count, sizeof(*all->items), compare_holdings);
    if (master && address_parse(master, &address, &a_name) == 0)
        address_book_add_master(db, book, &address);
}

void address_book_free(struct address_book *book)
{
    free(book->holdings.items);
    pool_free(&book->pool);
    *book = (struct address_book){ 0 };
}

/* Sites list a BMC in its node's otherinterfaces and also define it as a node: that is one host. */
static bool names_the_node(const struct holding *other, const struct holding *main)
{
    size_t length = strlen(other->node);

    if (other->kind != HELD_AS_OTHER_INTERFACE || main->kind != HELD_AS_IP)
        return false;
    if (*other->name != '-')
        return text_equal(other->name, main->node);
    return strncmp(main->node, other->node, length) == 0 &&
           text_equal(main->node + length, other->name);
}

const struct holding *address_book_rival(const struct address_book *book,
                                         const struct holding *holding)
{
    const struct holding *other = address_book_from(book, &holding->address);

    for (; other && other < book->holdings.items + book->holdings.count &&
           address_equal(&other->address, &holding->address);
         other++)
        if (!text_equal(other->node, holding->node) && !names_the_node(other, holding) &&
            !names_the_node(holding, other))
            return other;
    return NULL;
}
