#include "db/cluster/addresses.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/utsname.h>

#include "common/text.h"
#include "db/input/host.h"
#include "db/objects/cache.h"
#include "db/objects/names.h"

static const struct attribute *attribute_for(enum address_claim_kind kind)
{
    static const char *const names[] = { "ip", "otherinterfaces", "nicips" };
    static const struct attribute *found[ARRAY_LENGTH(names)];

    if (!found[kind])
        found[kind] = attribute_named(TYPE_NODE, names[kind]);
    return found[kind];
}

static void report(const struct address_claims *claims, const struct address_claim *claim,
                   const char *cause)
{
    if (cause && claims->malformed)
        claims->malformed(address_claim_attribute(claim).text, cause, claims->context);
}

static void add(struct address_claims *claims, struct address_claim *claim, const char *text)
{
    struct error err;

    if (!text_is_set(text))
        return;
    if (address_parse(text, &claim->address, &err) == 0)
        *APPEND(claims) = *claim;
    else
        report(claims, claim, err.text);
}

static void add_other_interfaces(struct object *node, struct address_claims *claims)
{
    struct address_claim claim = { .kind = CLAIM_OTHER_INTERFACE, .node = node->name };
    struct value value = object_value(node, attribute_for(claim.kind));
    struct strlist entries = { 0 };
    struct error err;
    size_t length;

    report(claims, &claim, value.fault);
    strlist_split(&entries, value.text, ",");
    FOR_EACH (entry, &entries) {
        if (other_interface_parse(*entry, &length, &claim.address, &err) < 0) {
            report(claims, &claim, err.text);
        } else {
            claim.name = pool_bytes(&node->pool, *entry, length);
            *APPEND(claims) = claim;
        }
    }
    strlist_free(&entries);
}

static void add_nics(struct object *node, struct address_claims *claims)
{
    struct address_claim claim = { .kind = CLAIM_NIC, .node = node->name, .name = "" };
    struct value column = object_value(node, attribute_for(claim.kind));
    struct nic_values nics = object_nics(node, &column);

    report(claims, &claim, column.fault);
    FOR_EACH (nic, &nics) {
        struct strlist addresses = { 0 };

        claim.name = nic->nic;
        report(claims, &claim, nic->fault);
        strlist_split_fields(&addresses, nic->fault ? NULL : nic->source.text, "|");
        for (claim.nth = 0; claim.nth < addresses.count; claim.nth++)
            add(claims, &claim, addresses.items[claim.nth]);
        strlist_free(&addresses);
    }
}

void node_address_claims(struct object *node, struct address_claims *claims)
{
    struct address_claim own = { .kind = CLAIM_IP, .node = node->name, .name = "" };
    struct value ip = object_value(node, attribute_for(own.kind));

    report(claims, &own, ip.fault);
    add(claims, &own, ip.text);
    add_other_interfaces(node, claims);
    add_nics(node, claims);
}

struct address_claim_text address_claim_attribute(const struct address_claim *claim)
{
    bool by_nic = claim->kind == CLAIM_NIC && *claim->name;
    struct address_claim_text out;

    if (claim->kind == CLAIM_MASTER)
        return (struct address_claim_text){ "the address (site.master)" };
    snprintf(out.text, sizeof(out.text), "%s%s%.60s", attribute_for(claim->kind)->name,
             by_nic ? "." : "", by_nic ? claim->name : "");
    return out;
}

static int compare_claims(const void *left, const void *right)
{
    const struct address_claim *a = left, *b = right;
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
           (row && strlist_has(&cached_group_chain(db, row->now.cells[NODELIST_GROUPS])->groups,
                               "__mgmtnode"));
}

const struct address_claim *address_index_from(const struct address_index *index,
                                               const struct address *address)
{
    size_t low = 0, high = index->claims.count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (memcmp(&index->claims.items[middle].address, address, sizeof(*address)) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low < index->claims.count ? &index->claims.items[low] : NULL;
}

void address_index_add_master(struct db *db, struct address_index *index,
                              const struct address *master)
{
    struct address_claims *all = &index->claims;
    const struct address_claim *first = address_index_from(index, master);
    size_t place = first ? (size_t)(first - all->items) : all->count;

    for (size_t i = place; i < all->count && address_equal(&all->items[i].address, master); i++)
        if (node_is_management_node(db, all->items[i].node))
            return;
    (void)APPEND(all);
    memmove(&all->items[place + 1], &all->items[place],
            (all->count - 1 - place) * sizeof(*all->items));
    all->items[place] = (struct address_claim){ *master, CLAIM_MASTER, "the management node", "" };
}

void address_index_read(struct db *db, struct address_index *index)
{
    const struct rows *nodes = db_rows(db, type_table(TYPE_NODE));
    struct address_claims *all = &index->claims;
    const char *master = site_value(db, "master");
    struct address address;
    struct error a_name;

    FOR_EACH (row, nodes) {
        size_t first = all->count;
        struct object node;

        if (row_is_disabled(*row))
            continue;
        object_open(&node, db, TYPE_NODE, row_name(*row));
        node_address_claims(&node, all);
        for (size_t i = first; i < all->count; i++)
            all->items[i].name = pool_text(&index->pool, all->items[i].name);
        object_close(&node);
    }
    if (all->count)
        qsort(all->items, all->count, sizeof(*all->items), compare_claims);
    if (master && address_parse(master, &address, &a_name) == 0)
        address_index_add_master(db, index, &address);
}

void address_index_free(struct address_index *index)
{
    free(index->claims.items);
    pool_free(&index->pool);
    *index = (struct address_index){ 0 };
}

/* True if an entry in one node's otherinterfaces names the other node. Sites often list a BMC there
 * and also define it as a node; that is one host, so the shared address is no conflict. */
static bool names_the_node(const struct address_claim *other, const struct address_claim *main)
{
    size_t length = strlen(other->node);

    if (other->kind != CLAIM_OTHER_INTERFACE || main->kind != CLAIM_IP)
        return false;
    if (*other->name != '-')
        return text_equal(other->name, main->node);
    return strncmp(main->node, other->node, length) == 0 &&
           text_equal(main->node + length, other->name);
}

const struct address_claim *address_index_conflict(const struct address_index *index,
                                                   const struct address_claim *claim)
{
    const struct address_claim *other = address_index_from(index, &claim->address);

    for (; other && other < index->claims.items + index->claims.count &&
           address_equal(&other->address, &claim->address);
         other++)
        if (!text_equal(other->node, claim->node) && !names_the_node(other, claim) &&
            !names_the_node(claim, other))
            return other;
    return NULL;
}
