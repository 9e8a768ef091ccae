/* hosts.c - builds the nodes' DHCP entries from their definitions, and refuses entries that would
 * share a MAC or an address. The functions are declared in model.h. */
#include <string.h>

#include "common/hash.h"
#include "common/text.h"
#include "engine/boot/dhcp/model.h"
#include "engine/node_buckets.h"

#define NO_NETWORK "no network holds its address; see makenetworks"

void dhcp_host_free(struct dhcp_host *host)
{
    free(host->node);
    free(host->name);
    free(host->netboot);
    strlist_free(&host->macs);
}

void dhcp_hosts_free(struct dhcp_hosts *hosts)
{
    FOR_EACH (host, hosts)
        dhcp_host_free(host);
    free(hosts->items);
    *hosts = (struct dhcp_hosts){ 0 };
}

void dhcp_hosts_remove(struct dhcp_hosts *hosts, struct db *db, const struct strlist *nodes)
{
    struct dhcp_hosts kept = { 0 };

    FOR_EACH (host, hosts) {
        if (nodes && !strlist_sorted_has(nodes, host->node) &&
            object_exists(db, TYPE_NODE, host->node))
            *APPEND(&kept) = *host;
        else
            dhcp_host_free(host);
    }
    free(hosts->items);
    *hosts = kept;
}

/* Ports with the same address share an entry, as the members of a bond do. */
static void add_port(const struct object *node, const struct boot_host *facts,
                     const struct boot_port *port, struct dhcp_hosts *own)
{
    struct dhcp_host *host;

    FOR_EACH (same, own) {
        if (address_equal(&same->address, &port->address)) {
            strlist_add(&same->macs, port->mac);
            return;
        }
    }
    host = APPEND(own);
    host->node = xstrdup(node->name);
    strlist_add(&host->macs, port->mac);
    if (!port->address.version)
        return;
    host->name = xstrdup(port->name ? port->name : node->name);
    host->address = port->address;
    host->next_server = facts->tftp_server;
    host->netboot = facts->loader && !port->name ? xstrdup(facts->netboot) : NULL;
}

/* A port whose name has no address does not keep the node's other ports from booting. */
static int add_ports(struct netboot_config *config, const struct object *node,
                     const struct boot_host *facts, struct dhcp_hosts *own,
                     struct node_bucket **warnings, struct error *err)
{
    const char *fault = NULL;
    bool has_address = false;

    FOR_EACH (port, &facts->ports) {
        if (!port->name && !networks_containing(&config->networks, &port->address))
            return error_set(err, ERR_INPUT, NO_NETWORK);
        if (port->fault)
            fault = port->fault;
        else
            add_port(node, facts, port, own);
        has_address = has_address || (!port->fault && port->address.version);
    }
    if (fault && !has_address)
        return error_set(err, ERR_INPUT, "%s", fault);
    FOR_EACH (port, &facts->ports)
        if (port->fault)
            node_buckets_add(warnings, port->fault, node->name);
    if (facts->has_infiniband_port)
        node_buckets_add(
            warnings, "mac: an InfiniBand address gets no DHCP entry; use nicips and confignetwork",
            node->name);
    return 0;
}

/* Fails with ERR_NOT_FOUND if the node has no MAC. After a failure, "also_missing" holds whatever
 * else the node lacks, unless it is NULL. */
static int read_node(struct netboot_config *config, const char *name, struct dhcp_hosts *own,
                     struct node_bucket **warnings, struct strlist *also_missing, struct error *err)
{
    struct boot_host facts;
    struct object node;
    struct error other;
    int result;

    object_open(&node, config->db, TYPE_NODE, name);
    result = boot_host_read(&node, &facts, err);
    if (result == 0 && !facts.ports.count) {
        result = error_set(err, ERR_NOT_FOUND, "mac has no Ethernet address; set it with chdef");
        if (also_missing && boot_host_locate(config, &node, &facts, &other) < 0)
            strlist_add(also_missing, other.text);
    } else if (result == 0) {
        result = boot_host_locate(config, &node, &facts, err);
    }
    if (result < 0 && also_missing && facts.address.version == 4 &&
        !networks_containing(&config->networks, &facts.address))
        strlist_add(also_missing, NO_NETWORK);
    if (result == 0)
        result = add_ports(config, &node, &facts, own, warnings, err);
    if (result == 0 && facts.netboot && !facts.loader)
        node_buckets_add(
            warnings,
            pool_printf(
                &node.pool,
                "Railyard does not support netboot=%.100s, so the DHCP entry names no boot file",
                facts.netboot),
            name);
    free(facts.ports.items);
    object_close(&node);
    return result;
}

struct claim {
    const char *what, *node;
    UT_hash_handle hh;
};

struct claims {
    struct claim *by_text;
    struct pool pool;
    struct node_bucket **faults; /* NULL: duplicate claims are ignored */
    struct strlist conflicting;  /* nodes whose new entries are refused */
};

static struct claim *find_claim(const struct claims *claims, const char *what)
{
    struct claim *claim;

    HASH_FIND_STR(claims->by_text, what, claim);
    return claim;
}

static void claim(struct claims *claims, const char *what, const char *node)
{
    struct claim *first = find_claim(claims, what);

    if (first && claims->faults) {
        node_buckets_add(
            claims->faults,
            pool_printf(&claims->pool,
                        "this node and %s both have %s; change one, then run makedhcp on both",
                        first->node, what),
            node);
        strlist_add(&claims->conflicting, first->node);
        strlist_add(&claims->conflicting, node);
    }
    if (first)
        return;
    first = pool_alloc(&claims->pool, sizeof(*first));
    first->what = pool_text(&claims->pool, what);
    first->node = node;
    HASH_ADD_KEYPTR(hh, claims->by_text, first->what, strlen(what), first);
}

static void claim_host(struct claims *claims, const struct dhcp_host *host)
{
    FOR_EACH (mac, &host->macs)
        claim(claims, *mac, host->node);
    if (host->name)
        claim(claims, address_text(&host->address).text, host->node);
}

static void claims_free(struct claims *claims)
{
    HASH_CLEAR(hh, claims->by_text);
    pool_free(&claims->pool);
    strlist_free(&claims->conflicting);
}

/* Removes from "fresh" the nodes that would share a MAC or an address with another node, and
 * returns true if it removed any. *replaced gets the nodes that "fresh" had on entry. */
static bool drop_conflicts(const struct dhcp_hosts *old, struct dhcp_hosts *fresh, struct db *db,
                           struct strlist *replaced, struct node_bucket **faults)
{
    struct claims claims = { .faults = faults };
    size_t before = fresh->count;

    strlist_free(replaced);
    dhcp_hosts_nodes(fresh, replaced);
    FOR_EACH (host, old)
        if (!strlist_sorted_has(replaced, host->node))
            claim_host(&claims, host);
    FOR_EACH (host, fresh)
        claim_host(&claims, host);
    strlist_sort_unique(&claims.conflicting);
    dhcp_hosts_remove(fresh, db, &claims.conflicting);
    claims_free(&claims);
    return fresh->count < before;
}

static int by_node(const void *one, const void *other)
{
    const struct dhcp_host *a = one, *b = other;
    int order = strcmp(a->node, b->node);

    return order ? order : strcmp(a->macs.items[0], b->macs.items[0]);
}

static bool hosts_equal(const struct dhcp_host *a, const struct dhcp_host *b)
{
    bool equal = a->macs.count == b->macs.count && text_equal(a->name, b->name) &&
                 text_equal(a->netboot, b->netboot) && address_equal(&a->address, &b->address) &&
                 address_equal(&a->next_server, &b->next_server);

    for (size_t i = 0; equal && i < a->macs.count; i++)
        equal = text_equal(a->macs.items[i], b->macs.items[i]);
    return equal;
}

void dhcp_hosts_compare(const struct dhcp_hosts *one, const struct dhcp_hosts *other,
                        struct strlist *nodes)
{
    for (size_t i = 0, j = 0; i < one->count || j < other->count;) {
        int order = i == one->count     ? 1
                    : j == other->count ? -1
                                        : by_node(&one->items[i], &other->items[j]);

        if (order || !hosts_equal(&one->items[i], &other->items[j]))
            strlist_add(nodes, order > 0 ? other->items[j].node : one->items[i].node);
        i += order <= 0;
        j += order >= 0;
    }
    strlist_sort_unique(nodes);
}

struct refresh {
    struct netboot_config *config;
    struct dhcp_hosts fresh;
    struct strlist without_mac;
    struct node_bucket *warnings;
    struct claims read; /* the nodes that have been read */
};

/* Builds a node's new entries, and records the node as read so that it is not read again. */
static int refresh_node(struct refresh *refresh, const char *name, struct strlist *also_missing,
                        struct error *err)
{
    struct dhcp_hosts own = { 0 };
    int result;

    claim(&refresh->read, name, NULL);
    result = read_node(refresh->config, name, &own, &refresh->warnings, also_missing, err);
    if (result == 0) {
        FOR_EACH (host, &own)
            *APPEND(&refresh->fresh) = *host;
        own.count = 0;
    } else if (err->kind == ERR_NOT_FOUND) {
        strlist_add(&refresh->without_mac, name);
    }
    dhcp_hosts_free(&own);
    return result;
}

static void refresh_holder(struct refresh *refresh, const struct claims *old, const char *what)
{
    const struct claim *holder = find_claim(old, what);
    struct error keeps_its_entry;

    if (holder && !find_claim(&refresh->read, holder->node))
        (void)refresh_node(refresh, holder->node, NULL, &keeps_its_entry);
}

/* Also refreshes the nodes whose old entry has a MAC or an address that the definitions now give to
 * one of the refreshed nodes. */
static void refresh_former_holders(struct refresh *refresh, const struct dhcp_hosts *hosts)
{
    struct claims old = { 0 };

    FOR_EACH (host, hosts)
        claim_host(&old, host);
    for (size_t i = 0; i < refresh->fresh.count; i++) {
        const struct dhcp_host host = refresh->fresh.items[i]; /* a copy, as the list may grow */

        FOR_EACH (mac, &host.macs)
            refresh_holder(refresh, &old, *mac);
        if (host.name)
            refresh_holder(refresh, &old, address_text(&host.address).text);
    }
    claims_free(&old);
}

void dhcp_hosts_refresh(struct dhcp_hosts *hosts, struct netboot_config *config,
                        const struct strlist *nodes, bool all, struct node_bucket **faults)
{
    struct strlist replaced = { 0 }, served = { 0 };
    struct refresh refresh = { config };

    dhcp_hosts_remove(hosts, config->db, &replaced);
    dhcp_hosts_nodes(hosts, &served);
    FOR_EACH (name, nodes) {
        struct strlist also_missing = { 0 };
        struct error fault;

        /* Among all nodes, many that have no MAC are not meant to boot, such as switches. */
        if (refresh_node(&refresh, *name, all ? NULL : &also_missing, &fault) == 0)
            continue;
        if (fault.kind == ERR_NOT_FOUND && strlist_sorted_has(&served, *name)) {
            node_buckets_add(&refresh.warnings,
                             "mac has no Ethernet address any more, so the DHCP entry is removed",
                             *name);
        } else {
            node_buckets_add(all && fault.kind == ERR_NOT_FOUND ? &refresh.warnings : faults,
                             fault.text, *name);
            FOR_EACH (text, &also_missing)
                node_buckets_add(faults, *text, *name);
        }
        strlist_free(&also_missing);
    }
    refresh_former_holders(&refresh, hosts);
    node_buckets_note(&refresh.warnings, config->db, db_warn);
    strlist_sort(&refresh.without_mac);
    dhcp_hosts_remove(hosts, config->db, &refresh.without_mac);
    while (drop_conflicts(hosts, &refresh.fresh, config->db, &replaced, faults))
        continue; /* a refused node keeps its old entry, which may conflict too */
    dhcp_hosts_remove(hosts, config->db, &replaced);
    FOR_EACH (host, &refresh.fresh)
        *APPEND(hosts) = *host;
    if (hosts->count)
        qsort(hosts->items, hosts->count, sizeof(*hosts->items), by_node);
    free(refresh.fresh.items);
    claims_free(&refresh.read);
    strlist_free(&refresh.without_mac);
    strlist_free(&replaced);
    strlist_free(&served);
}
