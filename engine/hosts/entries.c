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

struct entry_builder {
    struct db *db;
    const struct hosts_style *style;
    struct host_entries *entries, of_nics;
    size_t node_start; /* index of the current node's first entry */
    struct networks networks;
    const char **domains; /* the domain of each network, or NULL */
    const char *site_domain;
    struct address_index addresses;
    const struct attribute *attributes[ATTRIBUTE_COUNT];
    struct strlist without_address, without_ip;
    struct host_names names; /* the host names of all nodes */
    bool only_lists_names;   /* true in the first pass, which only fills "names" */
    struct object node;
    /* The current node's NIC attributes, with expressions evaluated. */
    struct nic_column columns[ATTRIBUTE_COUNT];
};

#define add_fault(entry_builder, kind, ...)                                                        \
    (*APPEND(&(entry_builder)->entries->faults) =                                                  \
         (struct host_fault){ (entry_builder)->node.name,                                          \
                              pool_printf(&(entry_builder)->entries->pool, __VA_ARGS__), kind })

static const char *domain_for(const struct entry_builder *entry_builder,
                              const struct address *address, const char *network_name)
{
    const struct network *network = networks_containing(&entry_builder->networks, address);

    if (network_name &&
        (!network || !entry_builder->domains[network - entry_builder->networks.items]))
        network = networks_find(&entry_builder->networks, network_name);
    if (network && entry_builder->domains[network - entry_builder->networks.items])
        return entry_builder->domains[network - entry_builder->networks.items];
    return entry_builder->site_domain;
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
        /* xCAT ends the line with a space. */
        buffer_add_text(&line, others.length ? others.data : " ");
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

/* Makes the first qualified alias the long name, and drops aliases that repeat the host's own
 * names. Such aliases are emptied rather than removed, so that each leaves a space in the line, as
 * it does in xCAT's. */
static void promote_alias(struct pool *pool, struct host_entry *entry, const char *name,
                          struct strlist *aliases)
{
    const char *usual = entry->long_name;
    bool chosen = !text_equal(entry->short_name, name); /* a qualified name is kept */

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

/* Records the entry's name and aliases for conflict checks. An alias in the entry's own domain is
 * recorded by its short name, since it can conflict with the short names there. */
static void list_names(struct entry_builder *entry_builder, const struct address_claim *claim,
                       const struct host_entry *entry, const struct strlist *aliases,
                       const char *domain)
{
    struct name_use own = use_of(claim, false), alias = use_of(claim, true);

    host_names_add(&entry_builder->names, entry->short_name, &own);
    FOR_EACH (name, aliases) {
        struct host_entry named;

        name_entry(&entry_builder->node.pool, &named, *name, domain);
        host_names_add(&entry_builder->names, named.short_name, &alias);
    }
}

static bool is_loopback(const struct address *address)
{
    return address->version == 4 ? address->bytes[0] == 127
                                 : address_equal(address, &(struct address){ 6, { [15] = 1 } });
}

static bool may_have_name(struct entry_builder *entry_builder, const struct address_claim *claim,
                          const char *name, bool is_alias)
{
    struct name_use use = use_of(claim, is_alias);
    const struct name_use *rival = host_names_conflict(&entry_builder->names, name, &use);

    if (text_equal_nocase(name, "localhost") && !is_loopback(&claim->address)) {
        add_fault(entry_builder, HOST_FAULT_SHARED_NAME,
                  "%s: the name %s is reserved for each host's loopback address; change it",
                  address_claim_attribute(claim).text, name);
        return false;
    }
    if (rival)
        add_fault(entry_builder, HOST_FAULT_SHARED_NAME,
                  "%s: the %s %s would also stand for %s of %s; change one of them",
                  address_claim_attribute(claim).text, is_alias ? "alias" : "name", name,
                  address_text(&rival->address).text, rival->node);
    return !rival;
}

/* Returns true if the entry may have a line, and removes the aliases that conflict with other
 * names. Each problem is added to the list of errors. */
static bool check_entry(struct entry_builder *entry_builder, const struct address_claim *claim,
                        const struct host_entry *entry, struct strlist *aliases, const char *domain)
{
    const struct address_claim *rival = address_index_conflict(&entry_builder->addresses, claim);
    struct address_claim_text label = address_claim_attribute(claim);
    size_t kept = 0;
    struct error err;
    int result = host_name_validate(entry->long_name ? entry->long_name : entry->short_name, &err);

    for (size_t i = 0; result == 0 && i < aliases->count; i++)
        result = host_name_validate(aliases->items[i], &err);
    if (result < 0)
        add_fault(entry_builder, HOST_FAULT_NAME, "%s: %s", label.text, err.text);
    else if (rival)
        add_fault(entry_builder, HOST_FAULT_ADDRESS, "%s: %s is also %s of %s; change one of them",
                  label.text, address_text(&claim->address).text,
                  address_claim_attribute(rival).text, rival->node);
    if (result < 0 || rival || !may_have_name(entry_builder, claim, entry->short_name, false))
        return false;
    FOR_EACH (alias, aliases) {
        struct host_entry named;

        name_entry(&entry_builder->node.pool, &named, *alias, domain);
        if (may_have_name(entry_builder, claim, named.short_name, true))
            aliases->items[kept++] = *alias;
        else
            free(*alias);
    }
    aliases->count = kept;
    return true;
}

/* If the node already has a line for this address, adds the entry's names to that line and returns
 * true. This happens when the install NIC repeats the node's ip. */
static bool join_own_line(struct entry_builder *entry_builder, const struct host_entry *entry)
{
    for (size_t i = entry_builder->node_start; i < entry_builder->entries->count; i++) {
        struct host_entry *own = &entry_builder->entries->items[i];

        if (!address_equal(&own->address, &entry->address))
            continue;
        if (!text_equal(own->short_name, entry->short_name))
            own->line = pool_printf(&entry_builder->entries->pool, "%s%s", own->line,
                                    strchrnul(entry->line, ' ') + text_ends_with(own->line, " "));
        return true;
    }
    return false;
}

static void add_entry(struct entry_builder *entry_builder, const struct address_claim *claim,
                      const char *name, const char *alias_list, const char *network)
{
    const char *domain = domain_for(entry_builder, &claim->address, network);
    struct host_entry entry = { claim->address, .node = entry_builder->node.name };
    struct pool *pool =
        entry_builder->only_lists_names ? &entry_builder->node.pool : &entry_builder->entries->pool;
    struct strlist aliases = { 0 };

    domain = domain ? domain + strspn(domain, ".") : NULL;
    strlist_split(&aliases, alias_list, "," TEXT_BLANKS);
    name_entry(pool, &entry, name, domain);
    if (entry_builder->only_lists_names) {
        list_names(entry_builder, claim, &entry, &aliases, domain);
    } else if (entry_builder->style->removing ||
               check_entry(entry_builder, claim, &entry, &aliases, domain)) {
        struct host_entries *list =
            claim->kind == CLAIM_NIC ? &entry_builder->of_nics : entry_builder->entries;

        entry.shares_address = address_index_conflict(&entry_builder->addresses, claim) != NULL;
        promote_alias(pool, &entry, name, &aliases);
        entry.line = pool_take(pool, line_for(entry_builder->style, &entry, &aliases, domain));
        if (!join_own_line(entry_builder, &entry))
            *APPEND(list) = entry;
    }
    strlist_free(&aliases);
}

/* Returns the "|"-separated part of a NIC attribute that belongs to the claimed address, or
 * NULL. */
static const char *nth_part(struct entry_builder *entry_builder, int attribute,
                            const struct address_claim *claim)
{
    const char *text = nic_column_get(&entry_builder->columns[attribute], claim->name);
    size_t length;

    for (size_t i = 0; text && i < claim->nth; i++)
        text = strchr(text, '|') ? strchr(text, '|') + 1 : NULL;
    length = text ? strcspn(text, "|") : 0;
    return length ? pool_bytes(&entry_builder->node.pool, text, length) : NULL;
}

static void add_nic_entry(struct entry_builder *entry_builder, const struct address_claim *claim)
{
    const char *prefix = nth_part(entry_builder, PREFIXES, claim);
    const char *suffix = nth_part(entry_builder, SUFFIXES, claim);
    const char *node = entry_builder->node.name, *dot = strchrnul(node, '.');

    if (!prefix && !suffix && strpbrk(claim->name, ".:") && !entry_builder->style->removing) {
        if (!entry_builder->only_lists_names)
            add_fault(entry_builder, HOST_FAULT_NAME,
                      "%s cannot be part of a host name; set nichostnamesuffixes.%s", claim->name,
                      claim->name);
        return;
    }
    if (!prefix && !suffix)
        suffix = pool_printf(&entry_builder->node.pool, "-%s", claim->name);
    add_entry(entry_builder, claim,
              pool_printf(&entry_builder->node.pool, "%s%.*s%s%s", prefix ? prefix : "",
                          (int)(dot - node), node, suffix ? suffix : "", dot),
              nth_part(entry_builder, ALIASES, claim), nth_part(entry_builder, NETWORKS, claim));
}

static void add_claim(struct entry_builder *entry_builder, const struct address_claim *claim)
{
    struct object *node = &entry_builder->node;

    if (claim->kind == CLAIM_NIC)
        add_nic_entry(entry_builder, claim);
    else if (claim->kind == CLAIM_IP)
        add_entry(entry_builder, claim, node->name,
                  object_value(node, entry_builder->attributes[HOSTNAMES]).text, NULL);
    else if (*claim->name == '-')
        add_entry(entry_builder, claim, pool_printf(&node->pool, "%s%s", node->name, claim->name),
                  NULL, NULL);
    else if (*claim->name)
        add_entry(entry_builder, claim, claim->name, NULL, NULL);
}

/* Adds a line for the IPv6 link-local address that follows from the MAC (modified EUI-64). */
static void add_link_local(struct entry_builder *entry_builder)
{
    const char *macs = object_value(&entry_builder->node, entry_builder->attributes[MAC]).text;
    struct address_claim claim = { { 6, { 0xfe, 0x80, [11] = 0xff, 0xfe } },
                                   CLAIM_IP,
                                   entry_builder->node.name };
    struct error err;
    struct mac mac;

    if (!macs ||
        mac_parse(pool_bytes(&entry_builder->node.pool, macs, strcspn(macs, "|")), &mac, &err) <
            0 ||
        mac.length != 6)
        return;
    mac.bytes[0] ^= 2;
    memcpy(claim.address.bytes + 8, mac.bytes, 3);
    memcpy(claim.address.bytes + 13, mac.bytes + 3, 3);
    add_claim(entry_builder, &claim);
}

static void note_malformed(const char *label, const char *cause, void *context)
{
    struct entry_builder *entry_builder = context;

    if (!entry_builder->style->removing)
        add_fault(entry_builder, HOST_FAULT_ADDRESS, "%s: %s", label, cause);
}

static void open_node(struct entry_builder *entry_builder, const char *name)
{
    object_open(&entry_builder->node, entry_builder->db, TYPE_NODE, name);
    for (int i = PREFIXES; i < ATTRIBUTE_COUNT; i++) {
        struct value value = object_value(&entry_builder->node, entry_builder->attributes[i]);
        struct nic_values nics = object_nics(&entry_builder->node, &value);

        FOR_EACH (nic, &nics)
            if (!nic->fault)
                nic_column_set(&entry_builder->columns[i], nic->nic, nic->source.text);
    }
}

static void close_node(struct entry_builder *entry_builder)
{
    for (int i = PREFIXES; i < ATTRIBUTE_COUNT; i++)
        nic_column_free(&entry_builder->columns[i]);
    object_close(&entry_builder->node);
}

static void add_node(struct entry_builder *entry_builder)
{
    struct address_claims claims = { .malformed = note_malformed, .context = entry_builder };
    const char *name = entry_builder->node.name;
    bool has_ip;

    entry_builder->node_start = entry_builder->entries->count;
    node_address_claims(&entry_builder->node, &claims);
    has_ip = claims.count && claims.items[0].kind == CLAIM_IP;
    if (entry_builder->style->link_local)
        add_link_local(entry_builder);
    FOR_EACH (claim, &claims)
        if (claim->kind != CLAIM_IP || !entry_builder->style->link_local)
            add_claim(entry_builder, claim);
    if (!has_ip && entry_builder->style->removing) /* the node's old line is found by name */
        add_entry(entry_builder, &(struct address_claim){ .node = name }, name, NULL, NULL);
    else if (!claims.count && entry_builder->entries->count == entry_builder->node_start)
        strlist_add(&entry_builder->without_address, name);
    else if (!has_ip && !entry_builder->style->link_local &&
             object_value(&entry_builder->node, entry_builder->attributes[HOSTNAMES]).text)
        strlist_add(&entry_builder->without_ip, name);
    free(claims.items);
}

static int compare_nodes(const void *a, const void *b)
{
    return strcmp(((const struct address_claim *)a)->node, ((const struct address_claim *)b)->node);
}

/* Records the host names of every node in the cluster. The address index already has all their
 * addresses; they are sorted by node here so that each node is opened once. */
static void list_all_names(struct entry_builder *entry_builder)
{
    size_t count = entry_builder->addresses.claims.count;
    struct address_claim *all = xcalloc(count, sizeof(*all));

    for (size_t i = 0; i < count; i++)
        all[i] = entry_builder->addresses.claims.items[i];
    qsort(all, count, sizeof(*all), compare_nodes);
    entry_builder->only_lists_names = true;
    for (size_t i = 0; i < count;) {
        open_node(entry_builder, all[i].node);
        for (; i < count && text_equal(all[i].node, entry_builder->node.name); i++)
            if (all[i].kind != CLAIM_MASTER)
                add_claim(entry_builder, &all[i]);
        close_node(entry_builder);
    }
    entry_builder->only_lists_names = false;
    free(all);
}

/* If site.master is a host name, reserves the addresses that the hosts file gives it. Otherwise a
 * node with one of those addresses would replace the management node's line. */
static void add_named_master(struct entry_builder *entry_builder)
{
    const char *master = site_value(entry_builder->db, "master");
    struct hosts_index *index = hosts_index_create(entry_builder->style->file);
    struct lookup_result listed;

    /* Skip a master that is itself a node: its old line must not stop another node from taking over
     * its old address. */
    if (master && strpbrk(master, TEXT_LETTERS) &&
        !object_exists(entry_builder->db, TYPE_NODE, master) &&
        hosts_index_find(index, master, &listed))
        for (size_t i = 0; i < listed.count; i++)
            address_index_add_master(entry_builder->db, &entry_builder->addresses,
                                     &listed.addresses[i]);
    hosts_index_free(index);
}

static int prepare(struct entry_builder *entry_builder, struct error *err)
{
    static const char *const names[ATTRIBUTE_COUNT] = {
        "hostnames",           "mac",        "nichostnameprefixes",
        "nichostnamesuffixes", "nicaliases", "nicnetworks",
    };
    int result = cluster_networks(entry_builder->db, &entry_builder->networks, err);

    for (int i = 0; i < ATTRIBUTE_COUNT; i++)
        entry_builder->attributes[i] = attribute_named(TYPE_NODE, names[i]);
    entry_builder->site_domain = site_value(entry_builder->db, "domain");
    entry_builder->domains =
        xcalloc(entry_builder->networks.count, sizeof(*entry_builder->domains));
    for (size_t i = 0; i < entry_builder->networks.count; i++) {
        const struct row *row = db_enabled_row(entry_builder->db, type_table(TYPE_NETWORK),
                                               entry_builder->networks.items[i].name);

        entry_builder->domains[i] = row ? row_cell(row, "domain") : NULL;
    }
    address_index_read(entry_builder->db, &entry_builder->addresses);
    add_named_master(entry_builder);
    if (!entry_builder->style->removing)
        list_all_names(entry_builder);
    return result;
}

int host_entries_make(struct db *db, const struct strlist *nodes, const struct hosts_style *style,
                      struct host_entries *entries, struct error *err)
{
    struct entry_builder entry_builder = { db, style, entries };
    int result = prepare(&entry_builder, err);

    FOR_EACH (name, nodes) {
        open_node(&entry_builder, *name);
        add_node(&entry_builder);
        close_node(&entry_builder);
    }
    FOR_EACH (entry, &entry_builder.of_nics)
        *APPEND(entries) = *entry;
    if (entry_builder.without_address.count)
        db_warn(db, "%s: no address is defined, so no line is written to the hosts file",
                pool_take(&entries->pool, noderange_fold(&entry_builder.without_address)));
    if (entry_builder.without_ip.count)
        db_warn(db, "%s: ip is not set, so the hostnames are not written to the hosts file",
                pool_take(&entries->pool, noderange_fold(&entry_builder.without_ip)));
    strlist_free(&entry_builder.without_address);
    strlist_free(&entry_builder.without_ip);
    host_entries_free(&entry_builder.of_nics);
    host_names_free(&entry_builder.names);
    address_index_free(&entry_builder.addresses);
    networks_free(&entry_builder.networks);
    free(entry_builder.domains);
    return result < 0 ? -1 : db_status(db, err);
}

void host_entries_free(struct host_entries *entries)
{
    free(entries->items);
    free(entries->faults.items);
    pool_free(&entries->pool);
    *entries = (struct host_entries){ 0 };
}
