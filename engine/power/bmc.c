#include "engine/power/bmc.h"

#include <ifaddrs.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "common/text.h"
#include "db/cluster/cluster.h"
#include "db/store/state.h"
#include "engine/resolve/resolver.h"

enum {
    IPMI_PORT = 623,
    HTTPS_PORT = 443,
    IPMI_LONGEST_USERNAME = 16,
    IPMI_LONGEST_PASSWORD = 20,
    REDFISH_LONGEST_CREDENTIAL = 1024,
};

/* This says that a node, selected or not, is defined with a BMC. */
struct bmc_claim {
    char *place; /* This is the address, or else the name, with the port. */
    char *node, *system;
    struct bmc *bmc; /* This is NULL if the node is not selected. */
};

struct bmc_loader {
    struct bmcs *bmcs;
    enum bmc_use use;
    struct ev_loop *loop;
    struct resolver *resolver;
    char hostname[HOST_NAME_MAX + 1];
    struct ifaddrs *interfaces;
    struct {
        struct bmc_claim *items;
        size_t count;
    } claims;
};

#define bad_definition(err, ...) error_named(err, ERR_INPUT, FAIL_BMC_DEFINITION, __VA_ARGS__)

static char *copy_if_set(const char *text)
{
    return text_is_set(text) ? xstrdup(text) : NULL;
}

char *bmc_endpoint_text(const struct bmc *bmc)
{
    const struct endpoint *endpoint = &bmc->endpoint;

    return xasprintf(endpoint->address.version == 6 ? "[%s]:%d" : "%s:%d",
                     address_text(&endpoint->address).text, endpoint->port);
}

static int read_cell(struct object *node, const char *table, const char *column, const char **text,
                     struct error *err)
{
    struct value value = object_field(node, field_named(table, column));

    *text = text_is_set(value.text) ? value.text : NULL;
    return value.fault ? bad_definition(err, "%s.%s cannot be evaluated", table, column) : 0;
}

/* Reads mgt, and the method for this use, which "power" or "cons" may override. */
static int read_method(struct object *node, enum bmc_use use, struct bmc *bmc, const char **mgt,
                       const char **method)
{
    const char *column = use == BMC_FOR_CONSOLE ? "cons" : "power";
    struct error *err = &bmc->fault;

    if (read_cell(node, "nodehm", "mgt", mgt, err) < 0 ||
        read_cell(node, "nodehm", column, method, err) < 0)
        return -1;
    if (!*method) {
        *method = *mgt;
        column = "mgt";
    }
    if (!*method)
        return bad_definition(err, "it has no BMC; set mgt to ipmi or redfish, and set bmc");
    if (text_equal(*method, "ipmi"))
        return 0;
    if (!text_equal(*method, "redfish") && !text_equal(*method, "openbmc"))
        return bad_definition(err, "%s=%.50s is not supported; only ipmi, redfish and openbmc are",
                              column, *method);
    bmc->protocol = BMC_REDFISH;
    return use == BMC_FOR_CONSOLE
               ? bad_definition(err, "Redfish has no serial console; if the BMC also offers IPMI, "
                                     "set cons=ipmi, and otherwise use ssh to the BMC")
               : 0;
}

/* Returns the table behind the node's attributes bmc, bmcusername and bmcpassword. */
static const char *table_for(const char *mgt, const char *method)
{
    if (text_equal(mgt, "redfish") || text_equal(mgt, "openbmc"))
        return "openbmc";
    return text_equal(mgt, "ipmi") || text_equal(method, "ipmi") ? "ipmi" : "openbmc";
}

/* ::ffff:10.0.0.1 reaches the same BMC as 10.0.0.1, so the two must compare as equal. */
static void unmap_ipv4(struct address *address)
{
    static const unsigned char prefix[12] = { [10] = 0xff, [11] = 0xff };
    struct address plain = { .version = 4 };

    if (address->version != 6 || memcmp(address->bytes, prefix, sizeof(prefix)) != 0)
        return;
    memcpy(plain.bytes, address->bytes + sizeof(prefix), sizeof(address->bytes) - sizeof(prefix));
    *address = plain;
}

static int parse_host(const char *text, struct bmc *bmc, struct error *err)
{
    unsigned long port = bmc->protocol == BMC_IPMI ? IPMI_PORT : HTTPS_PORT;
    size_t length = strspn(text, TEXT_LETTERS TEXT_DIGITS "._-");
    struct error not_an_address;

    if (strchr(text, ','))
        return bad_definition(err, "its bmc is a list, and only one BMC for a node is supported");
    if (endpoint_parse(text, (int)port, &bmc->endpoint, &not_an_address) == 0) {
        struct address *address = &bmc->endpoint.address;

        unmap_ipv4(address);
        /* An unconfigured BMC shows this address, and the kernel takes it to mean this host. */
        if (address_equal(address, &(struct address){ .version = address->version }))
            return bad_definition(err, "its bmc is %s, which is no host's address",
                                  address_text(address).text);
        bmc->host = xstrdup(address_text(address).text);
        return 0;
    }
    if (strspn(text, TEXT_DIGITS ".") >= length ||
        (text[length] &&
         (text[length] != ':' || !text_to_number(text + length + 1, 1, 65535, &port))))
        return bad_definition(err,
                              "its bmc is not a host name or an address, with an optional :PORT");
    bmc->host = text_lower(xstrndup(text, length));
    bmc->endpoint = (struct endpoint){ .port = (int)port };
    return 0;
}

/* Fills in the protocol and the address as far as that needs no name server. */
static int read_place(struct bmc_loader *loader, struct object *node, struct bmc *bmc,
                      const char **table, const char **method)
{
    struct error *err = &bmc->fault;
    const char *mgt, *host, *system = NULL;
    struct lookup_result listed;

    if (read_method(node, loader->use, bmc, &mgt, method) < 0)
        return -1;
    *table = table_for(mgt, *method);
    if (read_cell(node, *table, "bmc", &host, err) < 0 ||
        (bmc->protocol == BMC_REDFISH && read_cell(node, "mp", "id", &system, err) < 0))
        return -1;
    if (!host)
        return bad_definition(err, "its bmc attribute is not set");
    bmc->system = copy_if_set(system);
    if (parse_host(host, bmc, err) < 0)
        return -1;
    if (!bmc->endpoint.address.version &&
        resolver_find_listed(loader->resolver, bmc->host, &listed))
        bmc->endpoint.address = listed.addresses[0];
    return 0;
}

/* Takes what the node lacks from the passwd table. Of several rows with the key, that of the node's
 * own user is preferred. No row is used for another user, since that would be a guess. */
static void read_passwd(struct db *db, const char *key, struct bmc *bmc)
{
    const struct rows *rows = db_rows(db, table_named("passwd"));

    FOR_EACH (row, rows) {
        const char *username = row_cell(*row, "username");

        if (row_is_disabled(*row) || !text_equal(row_cell(*row, "key"), key) ||
            (bmc->username && text_is_set(username) && !text_equal(username, bmc->username)))
            continue;
        if (!bmc->username)
            bmc->username = copy_if_set(username);
        if (!bmc->password)
            bmc->password = copy_if_set(row_cell(*row, "password"));
    }
}

static bool is_usable(const char *credential, size_t longest)
{
    for (const char *c = credential; *c; c++)
        if ((unsigned char)*c < ' ')
            return false;
    return strlen(credential) <= longest && text_is_utf8(credential, strlen(credential));
}

static int read_credentials(struct object *node, const char *table, const char *method,
                            struct bmc *bmc)
{
    const bool is_ipmi = bmc->protocol == BMC_IPMI;
    const size_t longest_name = is_ipmi ? IPMI_LONGEST_USERNAME : REDFISH_LONGEST_CREDENTIAL;
    const size_t longest_password = is_ipmi ? IPMI_LONGEST_PASSWORD : REDFISH_LONGEST_CREDENTIAL;
    struct error *err = &bmc->fault;
    const char *username, *password;

    if (read_cell(node, table, "username", &username, err) < 0 ||
        read_cell(node, table, "password", &password, err) < 0)
        return -1;
    bmc->username = copy_if_set(username);
    bmc->password = copy_if_set(password);
    read_passwd(node->db, method, bmc);
    read_passwd(node->db, table, bmc);
    if (!bmc->username || !bmc->password)
        return bad_definition(err,
                              "its BMC has no %s; set bmcusername and bmcpassword, or add a row "
                              "with key=%s to the passwd table",
                              bmc->username ? "password" : "user name", method);
    if (!is_usable(bmc->username, longest_name) || !is_usable(bmc->password, longest_password))
        return bad_definition(err,
                              "its BMC's user name and password must be text without control "
                              "characters, of at most %zu and %zu bytes",
                              longest_name, longest_password);
    return 0;
}

static void read_node_address(struct bmc_loader *loader, struct object *node, struct bmc *bmc)
{
    struct lookup_result listed;
    struct error unknown;
    const char *ip;

    if (node_value(node, "ip", &ip, &unknown) == 0 && ip &&
        address_parse(ip, &bmc->node_address, &unknown) == 0)
        return;
    bmc->node_address = resolver_find_listed(loader->resolver, bmc->node, &listed)
                            ? listed.addresses[0]
                            : (struct address){ 0 };
}

static bool is_own_address(const struct bmc_loader *loader, const struct address *address)
{
    for (const struct ifaddrs *each = loader->interfaces; each; each = each->ifa_next) {
        int family = each->ifa_addr ? each->ifa_addr->sa_family : AF_UNSPEC;
        struct address own;

        if (family != AF_INET && family != AF_INET6)
            continue;
        own = address_from_socket(each->ifa_addr, NULL);
        if (address_equal(&own, address))
            return true;
    }
    return false;
}

static bool is_management_node(const struct bmc_loader *loader, struct object *node,
                               const struct bmc *bmc)
{
    size_t length = strcspn(bmc->node, ".");
    struct strlist groups = { 0 };
    bool is_marked;

    strlist_split(&groups, object_field(node, field_named("nodelist", "groups")).text, ",");
    is_marked = strlist_has(&groups, "__mgmtnode");
    strlist_free(&groups);
    return is_marked || is_own_address(loader, &bmc->node_address) ||
           (length == strcspn(loader->hostname, ".") &&
            strncasecmp(bmc->node, loader->hostname, length) == 0);
}

static void read_learnt(struct db *db, struct bmc *bmc)
{
    json_t *learnt = state_get(db, STATE_BMCS, bmc->node);

    bmc->cipher_suite = (int)json_integer_value(json_object_get(learnt, "cipher_suite"));
    bmc->public_key = json_to_text(json_object_get(learnt, "public_key"));
    bmc->has_refused_login = json_is_true(json_object_get(learnt, "refused_login"));
    json_decref(learnt);
}

void bmc_store(struct db *db, const struct bmc *bmc)
{
    json_t *learnt = state_get(db, STATE_BMCS, bmc->node);

    if (!json_is_object(learnt)) {
        json_decref(learnt);
        learnt = json_must(json_object());
    }
    if (bmc->cipher_suite)
        json_put(learnt, "cipher_suite", json_integer(bmc->cipher_suite));
    if (!json_object_get(learnt, "public_key"))
        json_put_if_set(learnt, "public_key", bmc->public_key);
    json_put(learnt, "refused_login", json_boolean(bmc->has_refused_login));
    state_set(db, STATE_BMCS, bmc->node, learnt);
    json_decref(learnt);
}

bool bmc_forget(struct db *db, const char *node)
{
    struct bmc bmc = { .node = node };
    bool had_key;

    read_learnt(db, &bmc);
    had_key = bmc.public_key != NULL;
    free(bmc.public_key);
    state_set(db, STATE_BMCS, node, NULL);
    return had_key;
}

static void read_selected(struct bmc_loader *loader, struct db *db, struct bmc *bmc)
{
    const char *table, *method;
    struct object node;

    object_open(&node, db, TYPE_NODE, bmc->node);
    read_node_address(loader, &node, bmc);
    if (read_place(loader, &node, bmc, &table, &method) == 0)
        (void)read_credentials(&node, table, method, bmc);
    if (loader->use == BMC_FOR_CHANGE && is_management_node(loader, &node, bmc))
        error_named(&bmc->fault, ERR_REFUSED, FAIL_MANAGEMENT_NODE,
                    "this is the management node, which could not undo the change; use its BMC "
                    "directly");
    read_learnt(db, bmc);
    object_close(&node);
}

static void free_bmc(struct bmc *bmc)
{
    free(bmc->host);
    free(bmc->username);
    free(bmc->password);
    free(bmc->system);
    free(bmc->public_key);
}

static struct bmc_claim *add_claim(struct bmc_loader *loader, const struct bmc *bmc)
{
    struct bmc_claim *claim = APPEND(&loader->claims);
    const struct address *address = &bmc->endpoint.address;
    const int port = bmc->endpoint.port;

    /* One BMC answers at the usual ports of both protocols. */
    claim->place = xasprintf("%s %d", address->version ? address_text(address).text : bmc->host,
                             port == IPMI_PORT || port == HTTPS_PORT ? 0 : port);
    claim->node = xstrdup(bmc->node);
    claim->system = copy_if_set(bmc->system);
    return claim;
}

/* A command for one node must not reach the BMC of another, whether or not that is selected. The
 * nodes that xCAT's discovery defines for the BMCs themselves do not count. */
static void read_other_claims(struct bmc_loader *loader, struct db *db, const struct strlist *nodes)
{
    struct strlist all = { 0 };

    object_names(db, TYPE_NODE, &all);
    FOR_EACH (name, &all) {
        struct bmc other = { .node = *name };
        const char *table, *method;
        struct object node;

        if (strlist_sorted_has(nodes, *name))
            continue;
        object_open(&node, db, TYPE_NODE, *name);
        if (read_place(loader, &node, &other, &table, &method) == 0 &&
            !text_equal(object_field(&node, field_named("mp", "nodetype")).text, "bmc"))
            add_claim(loader, &other);
        object_close(&node);
        free_bmc(&other);
    }
    strlist_free(&all);
}

static void read_stagger(struct bmcs *bmcs, struct db *db)
{
    const char *nodes = site_value(db, "syspowermaxnodes");
    const char *seconds = site_value(db, "syspowerinterval");

    if (text_is_set(seconds) && !text_to_number(seconds, 0, 3600, &bmcs->stagger_seconds))
        error_format(&bmcs->stagger_fault, ERR_INPUT,
                     "site.syspowerinterval must be a number of seconds from 0 to 3600");
    else if (bmcs->stagger_seconds &&
             (!nodes || !text_to_number(nodes, 1, INT_MAX, &bmcs->stagger_nodes)))
        error_format(&bmcs->stagger_fault, ERR_INPUT,
                     "site.syspowerinterval is set, so site.syspowermaxnodes must say how many "
                     "nodes to switch on in each interval");
}

struct bmc_lookup {
    struct bmc *bmc;
    struct lookup *running;
    size_t *pending;
};

static void fail_lookup(struct bmc *bmc, const char *reason)
{
    error_named(&bmc->fault, ERR_NOT_FOUND, FAIL_BMC_DEFINITION,
                "cannot look up its BMC %.300s: %s", bmc->host, reason);
}

static void on_lookup(void *context, const struct lookup_result *result)
{
    struct bmc_lookup *lookup = context;

    if (result->count)
        lookup->bmc->endpoint.address = result->addresses[0];
    else
        fail_lookup(lookup->bmc, result->failure);
    lookup->running = NULL;
    --*lookup->pending;
}

static void on_silence(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)events;
    ev_timer_stop(loop, timer);
}

/* Gives up once the name service has been silent for that many seconds. */
static void look_up_names(struct bmc_loader *loader, int seconds)
{
    struct bmc_lookup *lookups = xcalloc(loader->bmcs->count + 1, sizeof(*lookups));
    size_t pending = 0, count = 0;
    ev_timer silence;

    FOR_EACH (bmc, loader->bmcs) {
        struct bmc_lookup *lookup = &lookups[count];

        if (bmc->fault.kind || bmc->endpoint.address.version)
            continue;
        *lookup = (struct bmc_lookup){ .bmc = bmc, .pending = &pending };
        lookup->running =
            resolver_start(loader->resolver, bmc->host, on_lookup, lookup, &bmc->fault);
        pending += lookup->running != NULL;
        count++;
    }
    ev_now_update(loader->loop);
    ev_timer_init(&silence, on_silence, seconds, seconds);
    ev_timer_start(loader->loop, &silence);
    while (pending && ev_is_active(&silence)) {
        size_t before = pending;

        ev_run(loader->loop, EVRUN_ONCE);
        if (pending < before)
            ev_timer_again(loader->loop, &silence);
    }
    ev_timer_stop(loader->loop, &silence);
    for (size_t i = 0; i < count; i++) {
        if (!lookups[i].running)
            continue;
        resolver_cancel(lookups[i].running);
        fail_lookup(lookups[i].bmc, "the name service does not answer");
    }
    free(lookups);
}

static int by_place(const void *a, const void *b)
{
    const struct bmc_claim *x = a, *y = b;
    int order = strcmp(x->place, y->place);

    return order ? order : strcmp(x->node, y->node);
}

/* Nodes may share a Redfish service if each names another of its systems. */
static void refuse_if_shared(const struct bmc_claim *claim, const struct bmc_claim *first,
                             const struct bmc_claim *end)
{
    for (const struct bmc_claim *other = first; other < end; other++) {
        if (other == claim || text_equal(other->node, claim->node) ||
            (claim->system && other->system && !text_equal(claim->system, other->system)))
            continue;
        error_named(&claim->bmc->fault, ERR_REFUSED, FAIL_BMC_SHARED,
                    "its BMC %.300s is also that of %s; correct the bmc attribute of one of them",
                    claim->bmc->host, other->node);
        return;
    }
}

static void refuse_shared(struct bmc_loader *loader)
{
    const struct bmc_claim *first, *end, *last;

    FOR_EACH (bmc, loader->bmcs) {
        struct bmc by_name = *bmc;

        if (!bmc->host)
            continue;
        add_claim(loader, bmc)->bmc = bmc;
        /* The names of the nodes that are not selected were not sent to the name service. */
        by_name.endpoint.address.version = 0;
        add_claim(loader, &by_name)->bmc = bmc;
    }
    if (!loader->claims.count)
        return;
    qsort(loader->claims.items, loader->claims.count, sizeof(*loader->claims.items), by_place);
    last = loader->claims.items + loader->claims.count;
    for (first = loader->claims.items; first < last; first = end) {
        for (end = first; end < last && text_equal(end->place, first->place);)
            end++;
        for (const struct bmc_claim *claim = first; claim < end; claim++)
            if (claim->bmc && !claim->bmc->fault.kind)
                refuse_if_shared(claim, first, end);
    }
}

static int read_definitions(struct bmc_loader *loader, const struct settings *settings,
                            const struct strlist *nodes, struct error *err)
{
    struct db *db = db_open(settings->state_dir, DB_READ, err);
    int result;

    if (!db)
        return -1;
    FOR_EACH (node, nodes) {
        struct bmc *bmc = APPEND(loader->bmcs);

        bmc->node = *node;
        read_selected(loader, db, bmc);
    }
    read_other_claims(loader, db, nodes);
    read_stagger(loader->bmcs, db);
    result = db_status(db, err);
    db_close(db);
    return result;
}

int bmcs_load(struct bmcs *bmcs, const struct settings *settings, const struct strlist *nodes,
              enum bmc_use use, struct error *err)
{
    struct bmc_loader loader = { .bmcs = bmcs, .use = use, .loop = ev_loop_new(EVFLAG_NOENV) };
    int result;

    *bmcs = (struct bmcs){ 0 };
    if (!loader.loop)
        return error_errno(err, "cannot make an event loop");
    loader.resolver = resolver_create(loader.loop);
    if (gethostname(loader.hostname, sizeof(loader.hostname) - 1) < 0 ||
        getifaddrs(&loader.interfaces) < 0)
        result = error_errno(err, "cannot read this host's name and addresses");
    else
        result = read_definitions(&loader, settings, nodes, err);
    if (result == 0) {
        look_up_names(&loader, settings->power.timeout);
        refuse_shared(&loader);
    }
    FOR_EACH (claim, &loader.claims) {
        free(claim->place);
        free(claim->node);
        free(claim->system);
    }
    free(loader.claims.items);
    if (loader.interfaces)
        freeifaddrs(loader.interfaces);
    resolver_free(loader.resolver);
    ev_loop_destroy(loader.loop);
    return result;
}

void bmcs_free(struct bmcs *bmcs)
{
    FOR_EACH (bmc, bmcs)
        free_bmc(bmc);
    free(bmcs->items);
    *bmcs = (struct bmcs){ 0 };
}
