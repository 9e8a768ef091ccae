/* nodes.c - implements check_nodes(), the checks of each node's values, addresses, NICs, MACs and
 * references to other objects. */
#include "common/nic/nic.h"
#include "common/pairs.h"
#include "common/suggest.h"
#include "common/text.h"
#include "common/wire/builtins.h"
#include "db/cluster/addresses.h"
#include "db/cluster/cluster.h"
#include "db/store/secrets.h"
#include "db/store/validate.h"
#include "engine/check/check.h"
#include "engine/resolve/routable_address.h"

enum nic_column_index {
    IPS,
    TYPES,
    NETWORKS,
    PARAMS,
    DEVICES,
    SCRIPTS,
    SUFFIXES,
    PREFIXES,
    ALIASES,
    NIC_COLUMNS
};

static const char *const nic_columns[NIC_COLUMNS] = {
    "nicips",     "nictypes",         "nicnetworks",         "nicextraparams",
    "nicdevices", "niccustomscripts", "nichostnamesuffixes", "nichostnameprefixes",
    "nicaliases",
};

/* The first two nodes that have a MAC. */
struct mac_holders {
    struct mac mac;
    const char *nodes[2];
    UT_hash_handle hh;
};

struct node_checker {
    struct db *db;
    struct check_issues *issues;
    unsigned scope;
    struct networks networks;
    struct address_index addresses;
    struct mac_holders *macs;
    bool macs_read;
    struct pool pool;
    const struct attribute *nic_attributes[NIC_COLUMNS], *mac, *routenames, *provmethod,
        *servicenode;
    struct pairs looked_up; /* "yes" for the names of service nodes that resolve */
    const char
        *last_valid[NIC_COLUMNS]; /* the stored values of the last node whose NICs were valid */
    struct object node;
};

#define found(checker, kind, ...)                                                                  \
    check_issues_add((checker)->issues,                                                            \
                     (struct issue_context){ kind, "node", (checker)->node.name }, __VA_ARGS__)

/* Reports a bad expression or result in one source of a value. "nic" may be NULL. */
static void check_source(struct node_checker *checker, const char *attribute, const char *nic,
                         struct field field, const struct value_origin *source, const char *fault)
{
    const char *origin_name =
        text_equal(source->origin_name, checker->node.name) ? NULL : source->origin_name;
    const char *label, *place;
    struct error err;

    if (!fault && !source->no_match &&
        (!source->evaluated || !*source->text || (field_is_per_nic(field) && !nic) ||
         result_validate(field, source->text, &err) == 0))
        return;
    label = pool_printf(&checker->node.pool, "%s%s%s", attribute, nic ? "." : "", nic ? nic : "");
    place = origin_name ? pool_printf(&checker->node.pool, "group %s", origin_name) : "the node";
    if (field_is_secret(field, source->origin_name))
        found(checker, fault ? "bad-expression" : "expression-mismatch",
              "%s: the value is read as an expression, whose pattern does not match the node's "
              "name; correct it on %s",
              label, place);
    else if (fault)
        found(checker, "bad-expression", "%s: %s; correct it on %s", label, fault, place);
    else if (source->no_match)
        found(checker, "expression-mismatch",
              "%s: the name does not match %.200s of %s; correct that, or give the node a value",
              label, source->stored, place);
    else
        found(checker, "bad-value", "%s: %s; correct %.200s on %s", label, err.text, source->stored,
              place);
}

static void check_attribute(struct node_checker *checker, const struct attribute *attribute)
{
    struct value value = object_value(&checker->node, attribute);
    struct nic_values nics = { 0 };

    if (!value.sources)
        return;
    if (attribute->per_nic && !value.sources->no_match &&
        !text_equal(attribute->name, "nicsadapter"))
        nics = object_nics(&checker->node, &value);
    for (const struct value_origin *source = value.sources; source; source = source->next)
        check_source(checker, attribute->name, NULL, value.field, source, value.fault);
    FOR_EACH (nic, &nics)
        check_source(checker, attribute->name, nic->nic, value.field, &nic->source, nic->fault);
}

static void check_values(struct node_checker *checker)
{
    const struct attributes *all = attributes_in_use(checker->db, TYPE_NODE);

    FOR_EACH (attribute, all)
        check_attribute(checker, attribute);
}

/* Checks an ip or otherinterfaces address against the networks. nics_resolve() does the same for
 * the addresses of NICs. */
static void check_plain_address(struct node_checker *checker, const struct address_claim *claim)
{
    const struct network *network = networks_containing(&checker->networks, &claim->address);
    const char *role = network ? network_reserved_role(network, &claim->address) : NULL;

    if (role)
        found(checker, "reserved-address", "%s: %s is the %s address of %s; choose another",
              address_claim_attribute(claim).text, address_text(&claim->address).text, role,
              network->name);
    else if (!network && checker->networks.count && checker->scope & CHECK_REFERENCES)
        found(checker, "no-network",
              "%s is outside every network; correct it, or define one with mkdef -t network",
              address_claim_attribute(claim).text);
}

static void check_addresses(struct node_checker *checker)
{
    struct address_claims claims = { 0 };

    node_address_claims(&checker->node, &claims);
    if (claims.count && !checker->addresses.claims.count)
        address_index_read(checker->db, &checker->addresses);
    FOR_EACH (claim, &claims) {
        const struct address_claim *conflicting =
            address_index_conflict(&checker->addresses, claim);

        /* A NIC may repeat the node's ip, as the install NIC does, or one of otherinterfaces. */
        for (const struct address_claim *own = claims.items;
             !conflicting && claim->kind != CLAIM_NIC && own < claim; own++)
            if (address_equal(&own->address, &claim->address))
                conflicting = own;
        if (conflicting)
            found(checker, "duplicate-address", "%s: %s is also %s of %s; change one of them%s",
                  address_claim_attribute(claim).text, address_text(&claim->address).text,
                  address_claim_attribute(conflicting).text, conflicting->node,
                  conflicting->kind == CLAIM_MASTER
                      ? ", or if this is the management node, add it to the group __mgmtnode"
                      : "");
        if (claim->kind != CLAIM_NIC)
            check_plain_address(checker, claim);
    }
    free(claims.items);
}

/* Looks for misspelled NIC names. It is normal for a group to describe a NIC for which a node has
 * no address, so that counts as a typo only if a NIC with a similar name has an address and lacks
 * this very attribute. */
static void check_spelling(struct node_checker *checker, const struct nic_values *columns,
                           const struct nics *nics)
{
    struct strlist names[NIC_COLUMNS] = { 0 }, stacked = { 0 };

    for (int i = 0; i < NIC_COLUMNS; i++) {
        FOR_EACH (nic, &columns[i])
            strlist_add(&names[i], nic->nic);
        strlist_sort(&names[i]);
    }
    FOR_EACH (nic, nics) {
        FOR_EACH (lower, &nic->lower)
            strlist_add(&stacked, *lower);
        if (nic->lower.count)
            strlist_add(&stacked, nic->name);
    }
    strlist_sort(&stacked);
    for (int i = IPS + 1; i < NIC_COLUMNS; i++) {
        FOR_EACH (stray, &columns[i]) {
            struct suggestion near = { .typed = stray->nic };

            if (strlist_sorted_has(&names[IPS], stray->nic) ||
                (i != DEVICES && strlist_sorted_has(&stacked, stray->nic)))
                continue;
            FOR_EACH (addressed, &columns[IPS])
                if (!strlist_sorted_has(&names[i], addressed->nic) &&
                    !strlist_sorted_has(&stacked, addressed->nic) &&
                    (i == TYPES || !strlist_sorted_has(&names[TYPES], stray->nic)))
                    suggestion_offer(&near, addressed->nic);
            if (near.best)
                found(
                    checker, "nic-typo",
                    "%s.%s is for a NIC with no address, and nicips.%s has no %s; if they are one "
                    "NIC, correct the name",
                    nic_columns[i], stray->nic, near.best, nic_columns[i]);
        }
    }
    for (int i = 0; i < NIC_COLUMNS; i++)
        strlist_free(&names[i]);
    strlist_free(&stacked);
}

static const char *kind_of(enum nic_fault_kind kind)
{
    switch (kind) {
    case NIC_FAULT_UNKNOWN_NETWORK:
        return "unknown-network";
    case NIC_FAULT_NO_NETWORK:
        return "no-network";
    case NIC_FAULT_OUTSIDE_NETWORK:
        return "outside-network";
    case NIC_FAULT_RESERVED_ADDRESS:
        return "reserved-address";
    case NIC_FAULT_DUPLICATE:
        return "duplicate-address";
    case NIC_FAULT_STACK:
        return "impossible-stack";
    default:
        return NULL; /* check_values() reports it, with the value's origin */
    }
}

/* Returns the value as stored in the database, or NULL if the NICs' names and types that follow
 * from it may differ between nodes. */
static const char *shared_text(const struct value *value, bool of_addresses)
{
    const struct value_origin *source = value->sources;

    if (!source)
        return "";
    if (source->next || source->evaluated || value->text != source->stored)
        return NULL;
    return !of_addresses && strpbrk(source->stored, "|/") ? NULL : source->stored;
}

static void check_nics(struct node_checker *checker)
{
    struct value values[NIC_COLUMNS];
    struct nic_values columns[NIC_COLUMNS];
    const char *texts[NIC_COLUMNS], *shared[NIC_COLUMNS];
    /* If addresses are not being checked, a node with the same stored values as the last valid node
     * is valid too. */
    bool known = !(checker->scope & CHECK_ADDRESSES);
    size_t reports = checker->issues->reports;
    struct nics nics;
    struct error err;

    for (int i = 0; i < NIC_COLUMNS; i++) {
        values[i] = object_value(&checker->node, checker->nic_attributes[i]);
        shared[i] = shared_text(&values[i], i == IPS);
        known = known && shared[i] && text_equal(shared[i], checker->last_valid[i]);
    }
    if (known)
        return;
    for (int i = 0; i < NIC_COLUMNS; i++) {
        columns[i] = object_nics(&checker->node, &values[i]);
        texts[i] = object_join_nics(&checker->node, &columns[i]);
    }
    if (nics_resolve(&(struct nic_attributes){ texts[IPS], texts[TYPES], texts[NETWORKS],
                                               texts[PARAMS], texts[DEVICES], texts[SCRIPTS] },
                     &checker->networks, &nics, &err) < 0)
        found(checker, "bad-value", "%s", err.text);
    FOR_EACH (nic, &nics)
        FOR_EACH (fault, &nic->faults)
            if (fault->kind ==
                NIC_FAULT_NO_NETWORK) /* omit the address, so a rack folds into one line */
                found(checker, kind_of(fault->kind),
                      "%s: no network holds its address, so the mask is unknown; correct "
                      "nicips.%s, or define one with mkdef -t network",
                      nic->name, nic->name);
            else if (kind_of(fault->kind))
                found(checker, kind_of(fault->kind), "%s: %s", nic->name, fault->text);
    check_spelling(checker, columns, &nics);
    nics_free(&nics);
    if (checker->issues->reports == reports)
        memcpy(checker->last_valid, shared, sizeof(shared));
}

/* Records the node's MACs. If "reports_duplicates" is set, also reports those that another node
 * has. */
static void for_each_mac(struct node_checker *checker, struct object *node, bool reports_duplicates)
{
    struct strlist entries = { 0 };

    strlist_split(&entries, object_value(node, checker->mac).text, "|");
    FOR_EACH (entry, &entries) {
        struct mac_holders *holders;
        struct error malformed;
        struct mac mac;

        if (mac_parse(*entry, &mac, &malformed) < 0)
            continue;
        HASH_FIND(hh, checker->macs, &mac, sizeof(mac), holders);
        if (!holders) {
            holders = pool_alloc(&checker->pool, sizeof(*holders));
            *holders = (struct mac_holders){ mac, { node->name } };
            HASH_ADD(hh, checker->macs, mac, sizeof(mac), holders);
        } else if (!holders->nodes[1] && !text_equal(holders->nodes[0], node->name)) {
            holders->nodes[1] = node->name;
        }
        if (reports_duplicates && holders->nodes[1])
            found(checker, "duplicate-mac", "mac: %.*s is also the MAC of %s; change one of them",
                  (int)strcspn(*entry, "!"), *entry,
                  holders->nodes[text_equal(holders->nodes[0], node->name)]);
    }
    strlist_free(&entries);
}

static void read_macs(struct node_checker *checker)
{
    const struct rows *nodes = db_rows(checker->db, type_table(TYPE_NODE));

    checker->macs_read = true;
    FOR_EACH (row, nodes) {
        struct object node;

        object_open(&node, checker->db, TYPE_NODE, row_name(*row));
        if (!row_is_disabled(*row))
            for_each_mac(checker, &node, false);
        object_close(&node);
    }
}

static void check_macs(struct node_checker *checker)
{
    if (!checker->macs_read && object_value(&checker->node, checker->mac).text)
        read_macs(checker);
    for_each_mac(checker, &checker->node, true);
}

static void check_routes(struct node_checker *checker)
{
    struct strlist routes = { 0 };

    strlist_split(&routes, object_value(&checker->node, checker->routenames).text, ",");
    FOR_EACH (route, &routes)
        if (!object_exists(checker->db, TYPE_ROUTE, *route))
            found(checker, "unknown-route",
                  "route %s is not defined; define it or correct routenames", *route);
    strlist_free(&routes);
}

static bool is_known_host(struct node_checker *checker, const char *name)
{
    struct address address;
    struct error a_name;

    if (object_exists(checker->db, TYPE_NODE, name) || node_is_management_node(checker->db, name) ||
        address_parse(name, &address, &a_name) == 0)
        return true;
    if (!pairs_get(&checker->looked_up, name))
        pairs_set(&checker->looked_up, name, routable_address(NULL, name).version ? "yes" : "");
    return *pairs_get(&checker->looked_up, name);
}

static void check_service_nodes(struct node_checker *checker)
{
    struct strlist names = { 0 };

    strlist_split(&names, object_value(&checker->node, checker->servicenode).text, ",");
    FOR_EACH (name, &names)
        if (!is_known_host(checker, *name))
            found(checker, "unknown-servicenode",
                  "servicenode '%.100s' is not a defined node, and its name does not resolve; "
                  "define it or correct servicenode",
                  *name);
    strlist_free(&names);
}

static bool runs_syncfiles(struct object *node)
{
    struct strlist scripts = { 0 };
    struct error found_by_check_values;
    bool runs = node_scripts(node, "postscripts", &scripts, &found_by_check_values) < 0 ||
                node_scripts(node, "postbootscripts", &scripts, &found_by_check_values) < 0;

    FOR_EACH (script, &scripts) {
        size_t prefix = text_starts_with(*script, BUILTIN_PREFIX) ? strlen(BUILTIN_PREFIX) : 0;
        const struct builtin *builtin;

        (*script)[strcspn(*script, TEXT_BLANKS)] = '\0';
        builtin = builtin_find(*script + prefix);
        runs = runs || (builtin && builtin->inputs & INPUT_SYNCED_FILES);
    }
    strlist_free(&scripts);
    return runs;
}

static void check_image(struct node_checker *checker)
{
    const char *name = object_value(&checker->node, checker->provmethod).text;
    const struct row *image =
        name ? db_enabled_row(checker->db, type_table(TYPE_OSIMAGE), name) : NULL;

    if (image && row_cell(image, "synclists") && !runs_syncfiles(&checker->node))
        found(checker, "no-syncfiles",
              "osimage %s has synclists, but the node does not run syncfiles at boot; add "
              "syncfiles to its postscripts",
              name);
}

void check_nodes(struct db *db, const struct strlist *nodes, unsigned scope,
                 struct check_issues *issues)
{
    static const struct {
        unsigned scope;
        void (*check)(struct node_checker *checker);
    } checks[] = {
        { CHECK_VALUES, check_values },
        { CHECK_ADDRESSES, check_addresses },
        { CHECK_NICS, check_nics },
        { CHECK_MACS, check_macs },
        { CHECK_REFERENCES, check_routes },
        { CHECK_REFERENCES, check_image },
        { CHECK_REFERENCES, check_service_nodes },
    };
    struct node_checker checker = { db, issues, scope };
    struct error kept_by_the_handle;

    if (cluster_networks(db, &checker.networks, &kept_by_the_handle) < 0)
        scope = 0;
    for (int i = 0; i < NIC_COLUMNS; i++)
        checker.nic_attributes[i] = attribute_named(TYPE_NODE, nic_columns[i]);
    checker.mac = attribute_named(TYPE_NODE, "mac");
    checker.provmethod = attribute_named(TYPE_NODE, "provmethod");
    checker.servicenode = attribute_named(TYPE_NODE, "servicenode");
    checker.routenames = attribute_named(TYPE_NODE, "routenames");
    FOR_EACH (name, nodes) {
        if (!object_exists(db, TYPE_NODE, *name))
            continue;
        object_open(&checker.node, db, TYPE_NODE, *name);
        for (size_t i = 0; i < ARRAY_LENGTH(checks); i++)
            if (scope & checks[i].scope)
                checks[i].check(&checker);
        object_close(&checker.node);
    }
    HASH_CLEAR(hh, checker.macs);
    pool_free(&checker.pool);
    pairs_free(&checker.looked_up);
    address_index_free(&checker.addresses);
    networks_free(&checker.networks);
}
