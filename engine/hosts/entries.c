#include "engine/hosts/entries.h"

#include <string.h>

#include "common/buffer.h"
#include "common/nic/column.h"
#include "common/text.h"
#include "db/cluster/addresses.h"
#include "db/cluster/cluster.h"
#include "db/store/validate.h"
#include "engine/hosts/names.h"
#include "engine/resolve/hosts_index.h"

enum { HOSTNAMES, MAC, PREFIXES, SUFFIXES, ALIASES, NETWORKS, ATTRIBUTE_COUNT };

struct maker {
    struct db *db;
    const struct hosts_style *style;
    struct host_entries *entries, of_nics;
    size_t node_start; /* the node's first entry */
    struct networks networks;
    const char **domains; /* of each network */
    const char *site_domain;
    struct address_index addresses;
    const struct attribute *attributes[ATTRIBUTE_COUNT];
    struct strlist without_address;
    struct host_names names; /* of all nodes */
    bool only_lists_names;   /* the first pass */
    struct object node;
    struct nic_column columns[ATTRIBUTE_COUNT]; /* of its NIC attributes, evaluated */
};

#define add_fault(maker, kind, ...)                                                                \
    (*APPEND(&(maker)->entries->faults) = (struct host_fault){                                     \
         (maker)->node.name, pool_printf(&(maker)->entries->pool, __VA_ARGS__), kind })

static const char *domain_for(const struct maker *maker, const struct address *address,
                              const char *network_name)
{
    const struct network *network = networks_containing(&maker->networks, address);

    if (network_name && (!network || !maker->domains[network - maker->networks.items]))
        network = networks_find(&maker->networks, network_name);
    if (network && maker->domains[network - maker->networks.items])
        return maker->domains[network - maker->networks.items];
    return maker->site_domain;
}

static void add_word(struct buffer *line, const char *word)
{
    if (word) {
        buffer_add_char(line, ' ');
        buffer_add_text(line, word);
    }
}

static char *line_for(const struct hosts_style *style, const struct host_entry *entry,
                      const struct strlist *aliases, const char *domain)
{
    bool long_first = style->long_name_first || style->aliases_first;
    struct buffer line = { 0 }, others = { 0 };

    for (size_t i = aliases->count; style->qualified_aliases && domain && i--;)
        if (*aliases->items[i] && !strchr(aliases->items[i], '.'))
            buffer_printf(&others, " %s.%s", aliases->items[i], domain);
    FOR_EACH (alias, aliases)
        add_word(&others, *alias);
    buffer_add_text(&line, address_text(&entry->address).text);
    if (style->aliases_first)
        buffer_add_text(&line, others.length ? others.data : " ");
    add_word(&line, long_first ? entry->long_name : entry->short_name);
    add_word(&line, long_first ? entry->short_name : entry->long_name);
    if (!style->aliases_first)
        buffer_add_text(&line, others.length ? others.data : " "); /* xCAT's trailing blank */
    buffer_free(&others);
    return buffer_take(&line);
}

static void name_entry(struct pool *pool, struct host_entry *entry, const char *name,
                       const char *domain)
{
    size_t length = strlen(name), tail = domain ? strlen(domain) + 1 : 0;

    if (tail && length > tail && name[length - tail] == '.' && text_ends_with(name, domain))
        length -= tail;
    entry->short_name = pool_bytes(pool, name, length);
    entry->long_name = domain ? pool_printf(pool, "%s.%s", entry->short_name, domain) : NULL;
}

/* The first qualified alias is the long name, and the host's own names are not repeated. Each
 * leaves its blank behind, so that the line equals xCAT's. */
static void promote_alias(struct pool *pool, struct host_entry *entry, const char *name,
                          struct strlist *aliases)
{
    const char *usual = entry->long_name;
    bool chosen = !text_equal(entry->short_name, name); /* a qualified name stands */

    FOR_EACH (alias, aliases) {
        if (text_equal(*alias, entry->short_name) || text_equal(*alias, usual)) {
            chosen = chosen || usual;
            **alias = '\0';
        } else if (!chosen && strchr(*alias, '.')) {
            entry->long_name = pool_text(pool, *alias);
            chosen = true;
            **alias = '\0';
        }
    }
}

static struct name_use use_of(const struct address_claim *claim, bool is_alias)
{
    return (struct name_use){ claim->address, claim->node,
                              claim->kind == CLAIM_NIC ? claim->name : NULL,
                              is_alias                  ? NAME_AS_ALIAS
                              : claim->kind == CLAIM_IP ? NAME_OF_NODE
                                                        : NAME_OF_INTERFACE };
}

/* An alias in the entry's own domain competes with the short names there. */
static void list_names(struct maker *maker, const struct address_claim *claim,
                       const struct host_entry *entry, const struct strlist *aliases,
                       const char *domain)
{
    struct name_use own = use_of(claim, false), alias = use_of(claim, true);

    host_names_add(&maker->names, entry->short_name, &own);
    FOR_EACH (name, aliases) {
        struct host_entry named;

        name_entry(&maker->node.pool, &named, *name, domain);
        host_names_add(&maker->names, named.short_name, &alias);
    }
}

static bool is_loopback(const struct address *address)
{
    return address->version == 4 ? address->bytes[0] == 127
                                 : address_equal(address, &(struct address){ 6, { [15] = 1 } });
}

static bool may_have_name(struct maker *maker, const struct address_claim *claim, const char *name,
                          bool is_alias)
{
    struct name_use use = use_of(claim, is_alias);
    const struct name_use *rival = host_names_conflict(&maker->names, name, &use);

    if (text_equal_nocase(name, "localhost") && !is_loopback(&claim->address)) {
        add_fault(maker, HOST_FAULT_SHARED_NAME,
                  "%s: the name %s stands for each host itself; change it",
                  address_claim_attribute(claim).text, name);
        return false;
    }
    if (rival)
        add_fault(maker, HOST_FAULT_SHARED_NAME,
                  "%s: the %s %s would also stand for %s of %s; change one of them",
                  address_claim_attribute(claim).text, is_alias ? "alias" : "name", name,
                  address_text(&rival->address).text, rival->node);
    return !rival;
}

/* Takes out the aliases that it may not have. Returns whether it may have a line. */
static bool check_entry(struct maker *maker, const struct address_claim *claim,
                        const struct host_entry *entry, struct strlist *aliases, const char *domain)
{
    const struct address_claim *rival = address_index_conflict(&maker->addresses, claim);
    struct address_claim_text label = address_claim_attribute(claim);
    size_t kept = 0;
    struct error err;
    int result = host_name_validate(entry->long_name ? entry->long_name : entry->short_name, &err);

    for (size_t i = 0; result == 0 && i < aliases->count; i++)
        result = host_name_validate(aliases->items[i], &err);
    if (result < 0)
        add_fault(maker, HOST_FAULT_NAME, "%s: %s", label.text, err.text);
    else if (rival)
        add_fault(maker, HOST_FAULT_ADDRESS, "%s: %s is also %s of %s; change one of them",
                  label.text, address_text(&claim->address).text,
                  address_claim_attribute(rival).text, rival->node);
    if (result < 0 || rival || !may_have_name(maker, claim, entry->short_name, false))
        return false;
    FOR_EACH (alias, aliases) {
        struct host_entry named;

        name_entry(&maker->node.pool, &named, *alias, domain);
        if (may_have_name(maker, claim, named.short_name, true))
            aliases->items[kept++] = *alias;
        else
            free(*alias);
    }
    aliases->count = kept;
    return true;
}

/* The install NIC repeats the node's ip; its names then join the node's line. */
static bool join_own_line(struct maker *maker, const struct host_entry *entry)
{
    for (size_t i = maker->node_start; i < maker->entries->count; i++) {
        struct host_entry *own = &maker->entries->items[i];

        if (!address_equal(&own->address, &entry->address))
            continue;
        if (!text_equal(own->short_name, entry->short_name))
            own->line = pool_printf(&maker->entries->pool, "%s%s", own->line,
                                    strchrnul(entry->line, ' ') + text_ends_with(own->line, " "));
        return true;
    }
    return false;
}

static void add_entry(struct maker *maker, const struct address_claim *claim, const char *name,
                      const char *alias_list, const char *network)
{
    const char *domain = domain_for(maker, &claim->address, network);
    struct host_entry entry = { claim->address, .node = maker->node.name };
    struct pool *pool = maker->only_lists_names ? &maker->node.pool : &maker->entries->pool;
    struct strlist aliases = { 0 };

    domain = domain ? domain + strspn(domain, ".") : NULL;
    strlist_split(&aliases, alias_list, "," TEXT_BLANKS);
    name_entry(pool, &entry, name, domain);
    if (maker->only_lists_names) {
        list_names(maker, claim, &entry, &aliases, domain);
    } else if (maker->style->removing || check_entry(maker, claim, &entry, &aliases, domain)) {
        struct host_entries *list = claim->kind == CLAIM_NIC ? &maker->of_nics : maker->entries;

        promote_alias(pool, &entry, name, &aliases);
        entry.line = pool_take(pool, line_for(maker->style, &entry, &aliases, domain));
        if (!join_own_line(maker, &entry))
            *APPEND(list) = entry;
    }
    strlist_free(&aliases);
}

/* The part of a NIC attribute that belongs to the holding's address, or NULL. */
static const char *nth_part(struct maker *maker, int attribute, const struct address_claim *claim)
{
    const char *text = nic_column_get(&maker->columns[attribute], claim->name);
    size_t length;

    for (size_t i = 0; text && i < claim->nth; i++)
        text = strchr(text, '|') ? strchr(text, '|') + 1 : NULL;
    length = text ? strcspn(text, "|") : 0;
    return length ? pool_bytes(&maker->node.pool, text, length) : NULL;
}

static void add_nic_entry(struct maker *maker, const struct address_claim *claim)
{
    const char *prefix = nth_part(maker, PREFIXES, claim);
    const char *suffix = nth_part(maker, SUFFIXES, claim);
    const char *node = maker->node.name, *dot = strchrnul(node, '.');

    if (!prefix && !suffix && strpbrk(claim->name, ".:") && !maker->style->removing) {
        if (!maker->only_lists_names)
            add_fault(maker, HOST_FAULT_NAME,
                      "%s cannot be part of a host name; set nichostnamesuffixes.%s", claim->name,
                      claim->name);
        return;
    }
    if (!prefix && !suffix)
        suffix = pool_printf(&maker->node.pool, "-%s", claim->name);
    add_entry(maker, claim,
              pool_printf(&maker->node.pool, "%s%.*s%s%s", prefix ? prefix : "", (int)(dot - node),
                          node, suffix ? suffix : "", dot),
              nth_part(maker, ALIASES, claim), nth_part(maker, NETWORKS, claim));
}

static void add_claim(struct maker *maker, const struct address_claim *claim)
{
    struct object *node = &maker->node;

    if (claim->kind == CLAIM_NIC)
        add_nic_entry(maker, claim);
    else if (claim->kind == CLAIM_IP)
        add_entry(maker, claim, node->name, object_value(node, maker->attributes[HOSTNAMES]).text,
                  NULL);
    else if (*claim->name == '-')
        add_entry(maker, claim, pool_printf(&node->pool, "%s%s", node->name, claim->name), NULL,
                  NULL);
    else if (*claim->name)
        add_entry(maker, claim, claim->name, NULL, NULL);
}

/* Modified EUI-64. */
static void add_link_local(struct maker *maker)
{
    const char *macs = object_value(&maker->node, maker->attributes[MAC]).text;
    struct address_claim claim = { { 6, { 0xfe, 0x80, [11] = 0xff, 0xfe } },
                                   CLAIM_IP,
                                   maker->node.name };
    struct error err;
    struct mac mac;

    if (!macs ||
        mac_parse(pool_bytes(&maker->node.pool, macs, strcspn(macs, "|")), &mac, &err) < 0 ||
        mac.length != 6)
        return;
    mac.bytes[0] ^= 2;
    memcpy(claim.address.bytes + 8, mac.bytes, 3);
    memcpy(claim.address.bytes + 13, mac.bytes + 3, 3);
    add_claim(maker, &claim);
}

static void note_malformed(const char *label, const char *cause, void *context)
{
    struct maker *maker = context;

    if (!maker->style->removing)
        add_fault(maker, HOST_FAULT_ADDRESS, "%s: %s", label, cause);
}

static void open_node(struct maker *maker, const char *name)
{
    object_open(&maker->node, maker->db, TYPE_NODE, name);
    for (int i = PREFIXES; i < ATTRIBUTE_COUNT; i++) {
        struct value value = object_value(&maker->node, maker->attributes[i]);
        struct nic_values nics = object_nics(&maker->node, &value);

        FOR_EACH (nic, &nics)
            if (!nic->fault)
                nic_column_set(&maker->columns[i], nic->nic, nic->source.text);
    }
}

static void close_node(struct maker *maker)
{
    for (int i = PREFIXES; i < ATTRIBUTE_COUNT; i++)
        nic_column_free(&maker->columns[i]);
    object_close(&maker->node);
}

static void add_node(struct maker *maker)
{
    struct address_claims claims = { .malformed = note_malformed, .context = maker };
    const char *name = maker->node.name;
    bool has_ip;

    maker->node_start = maker->entries->count;
    node_address_claims(&maker->node, &claims);
    has_ip = claims.count && claims.items[0].kind == CLAIM_IP;
    if (maker->style->link_local)
        add_link_local(maker);
    FOR_EACH (claim, &claims)
        if (claim->kind != CLAIM_IP || !maker->style->link_local)
            add_claim(maker, claim);
    if (!has_ip && maker->style->removing) /* its old line is found by name */
        add_entry(maker, &(struct address_claim){ .node = name }, name, NULL, NULL);
    else if (!claims.count && maker->entries->count == maker->node_start)
        strlist_add(&maker->without_address, name);
    free(claims.items);
}

static int compare_nodes(const void *a, const void *b)
{
    return strcmp(((const struct address_claim *)a)->node, ((const struct address_claim *)b)->node);
}

/* The address book has every node's addresses already, though in another order. */
static void list_all_names(struct maker *maker)
{
    size_t count = maker->addresses.claims.count;
    struct address_claim *all = xcalloc(count, sizeof(*all));

    for (size_t i = 0; i < count; i++)
        all[i] = maker->addresses.claims.items[i];
    qsort(all, count, sizeof(*all), compare_nodes);
    maker->only_lists_names = true;
    for (size_t i = 0; i < count;) {
        open_node(maker, all[i].node);
        for (; i < count && text_equal(all[i].node, maker->node.name); i++)
            if (all[i].kind != CLAIM_MASTER)
                add_claim(maker, &all[i]);
        close_node(maker);
    }
    maker->only_lists_names = false;
    free(all);
}

/* A node with that address would take the management node's line. */
static void add_named_master(struct maker *maker)
{
    const char *master = site_value(maker->db, "master");
    struct hosts_index *index = hosts_index_create(maker->style->file);
    struct lookup_result listed;

    /* If it is a node's name, that node's old line must not keep its old address from another. */
    if (master && strpbrk(master, TEXT_LETTERS) && !object_exists(maker->db, TYPE_NODE, master) &&
        hosts_index_find(index, master, &listed))
        for (size_t i = 0; i < listed.count; i++)
            address_index_add_master(maker->db, &maker->addresses, &listed.addresses[i]);
    hosts_index_free(index);
}

static int prepare(struct maker *maker, struct error *err)
{
    static const char *const names[ATTRIBUTE_COUNT] = {
        "hostnames",           "mac",        "nichostnameprefixes",
        "nichostnamesuffixes", "nicaliases", "nicnetworks",
    };
    int result = cluster_networks(maker->db, &maker->networks, err);

    for (int i = 0; i < ATTRIBUTE_COUNT; i++)
        maker->attributes[i] = attribute_named(TYPE_NODE, names[i]);
    maker->site_domain = site_value(maker->db, "domain");
    maker->domains = xcalloc(maker->networks.count, sizeof(*maker->domains));
    for (size_t i = 0; i < maker->networks.count; i++) {
        const struct row *row =
            db_enabled_row(maker->db, type_table(TYPE_NETWORK), maker->networks.items[i].name);

        maker->domains[i] = row ? row_cell(row, "domain") : NULL;
    }
    if (!maker->style->removing) {
        address_index_read(maker->db, &maker->addresses);
        add_named_master(maker);
        list_all_names(maker);
    }
    return result;
}

int host_entries_make(struct db *db, const struct strlist *nodes, const struct hosts_style *style,
                      struct host_entries *entries, struct error *err)
{
    struct maker maker = { db, style, entries };
    int result = prepare(&maker, err);

    FOR_EACH (name, nodes) {
        open_node(&maker, *name);
        add_node(&maker);
        close_node(&maker);
    }
    FOR_EACH (entry, &maker.of_nics)
        *APPEND(entries) = *entry;
    if (maker.without_address.count)
        db_warn(db, "%s: no address is defined, so there is no line",
                pool_take(&entries->pool, noderange_fold(&maker.without_address)));
    strlist_free(&maker.without_address);
    host_entries_free(&maker.of_nics);
    host_names_free(&maker.names);
    address_index_free(&maker.addresses);
    networks_free(&maker.networks);
    free(maker.domains);
    return result < 0 ? -1 : db_status(db, err);
}

void host_entries_free(struct host_entries *entries)
{
    free(entries->items);
    free(entries->faults.items);
    pool_free(&entries->pool);
    *entries = (struct host_entries){ 0 };
}
