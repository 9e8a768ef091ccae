#include "engine/setup/site_defaults.h"

#include <net/if.h>
#include <netdb.h>
#include <resolv.h>
#include <unistd.h>

#include "common/file.h"
#include "common/text.h"
#include "db/input/host.h"
#include "engine/boot/init_state.h"
#include "engine/daemons/dnsmasq_config.h"
#include "engine/daemons/ports.h"
#include "engine/hosts/local_networks.h"

/* It is not this host's own domain, because makedns would then hide that domain's other names from
 * the nodes. */
#define USUAL_DOMAIN "cluster"

static const struct address loopback = { 4, { 127, 0, 0, 1 } };

static bool can_boot_nodes(const struct own_address *own)
{
    return own->subnet.address.bytes[0] != loopback.bytes[0] && own->subnet.prefix < 32 &&
           !(own->subnet.address.bytes[0] == 169 && own->subnet.address.bytes[1] == 254);
}

static const struct own_address *own_with(const struct netboot_config *config,
                                          const struct address *address)
{
    FOR_EACH (own, &config->own)
        if (can_boot_nodes(own) && address_equal(&own->subnet.address, address))
            return own;
    return NULL;
}

/* Fails with the cause, followed by the interfaces that there are to choose from. */
static int offer_interfaces(const struct netboot_config *config, enum error_kind kind,
                            const char *cause, const char *name, struct error *err)
{
    struct strlist choices = { 0 };
    char *list;

    FOR_EACH (own, &config->own)
        if (can_boot_nodes(own))
            strlist_addf(&choices, "%s (%s)", own->interface, subnet_text(&own->subnet).text);
    list = strlist_join(&choices, ", ");
    error_format(err, kind, "%s%.100s; this host has %s", cause, name,
                 choices.count ? list : "no interface with an IPv4 network");
    strlist_free(&choices);
    free(list);
    return -1;
}

/* Takes site.master if the interface has it, and otherwise its first address. */
static int add_interface(const struct netboot_config *config, const char *name,
                         const struct address *master, struct boot_addresses *addresses,
                         struct error *err)
{
    const struct address *found = NULL;

    FOR_EACH (own, &config->own)
        if (text_equal(own->interface, name) && can_boot_nodes(own) &&
            (!found || address_equal(&own->subnet.address, master)))
            found = &own->subnet.address;
    if (!found)
        return offer_interfaces(config, ERR_NOT_FOUND,
                                if_nametoindex(name) ? "there is no IPv4 network on "
                                                     : "there is no interface ",
                                name, err);
    FOR_EACH (address, addresses)
        if (address_equal(address, found))
            return 0;
    *APPEND(addresses) = *found;
    return 0;
}

/* An interface is never guessed, because a DHCP server on the wrong network does harm. */
static int choose_addresses(const struct netboot_config *config, const struct strlist *interfaces,
                            const struct address *master, struct boot_addresses *addresses,
                            struct error *err)
{
    if (interfaces->count) {
        free(addresses->items);
        *addresses = (struct boot_addresses){ 0 };
    }
    FOR_EACH (name, interfaces)
        if (add_interface(config, *name, master, addresses, err) < 0)
            return -1;
    if (!addresses->count && own_with(config, master))
        *APPEND(addresses) = *master;
    if (!addresses->count)
        return offer_interfaces(config, ERR_USAGE,
                                "give --interface with the interface on which the nodes boot", "",
                                err);
    FOR_EACH (address, addresses)
        if (!own_with(config, address))
            return offer_interfaces(config, ERR_NOT_FOUND,
                                    "give --interface, since no interface has the earlier address ",
                                    address_text(address).text, err);
    return 0;
}

static int set_site_key(struct db *db, const char *key, const char *value, struct strlist *defined,
                        struct error *err)
{
    struct attr_assignment assignment;

    if (site_value(db, key))
        return 0;
    strlist_addf(defined, "site.%s=%s", key, value);
    if (attr_assignment_make(&assignment, TYPE_SITE, key, value, err) < 0)
        return -1;
    return object_assign(&(struct object_ref){ db, TYPE_SITE, SITE_NAME }, &assignment, err);
}

static int set_domain(struct db *db, const char *domain, struct strlist *defined, struct error *err)
{
    const char *present = site_value(db, "domain");

    if (domain && host_name_validate(domain, err) < 0)
        return error_prefix(err, "--domain");
    if (domain && present && !text_equal(domain, present))
        return error_set(
            err, ERR_REFUSED,
            "site.domain is already %.100s; to change it, run: chdef -t site domain=%s", present,
            domain);
    return set_site_key(db, "domain", domain ? domain : USUAL_DOMAIN, defined, err);
}

static bool defines_subnet(const struct definition *definition, const struct subnet *subnet)
{
    const char *net = NULL, *mask = NULL;
    struct error of_another_kind;
    struct subnet its;

    FOR_EACH (assignment, &definition->assignments) {
        net = attr_assignment_is(assignment, "net") ? assignment->value : net;
        mask = attr_assignment_is(assignment, "mask") ? assignment->value : mask;
    }
    return net && subnet_parse(net, mask, &its, &of_another_kind) == 0 &&
           its.prefix == subnet->prefix && subnet_contains(&its, &subnet->address);
}

/* Defines the address's network as makenetworks would, but none of this host's others. */
static int define_network(const struct netboot_config *config, const struct own_address *own,
                          struct strlist *defined, struct error *err)
{
    struct definitions definitions = { 0 };
    size_t kept = 0;
    int result;

    if (networks_containing(&config->networks, &own->subnet.address))
        return 0;
    result = local_networks_define(config->db, &definitions, NULL, err);
    FOR_EACH (definition, &definitions)
        if (defines_subnet(definition, &own->subnet))
            definitions.items[kept++] = *definition;
    definitions.count = kept;
    if (result == 0 && !kept)
        result =
            error_set(err, ERR_INPUT,
                      "cannot define the network of %s: the interface is down, or the networks "
                      "table has a disabled row for it",
                      own->interface);
    if (result == 0) {
        definitions_apply(config->db, &definitions, DEFINE_NEW, ASSIGN_SET);
        strlist_addf(defined, "network %s", definitions.items[0].name);
    }
    definitions_free(&definitions);
    return result;
}

static void seed_xcatdefaults(struct db *db, struct strlist *defined)
{
    static const char *const cells[] = { "xcatdefaults", "syslog,remoteshell,syncfiles",
                                         "otherpkgs", NULL, NULL };

    if (db_row(db, table_named("postscripts"), cells[0]))
        return;
    (void)db_row_add_cells(db, table_named("postscripts"), cells);
    strlist_addf(defined, "%s with postscripts=%s postbootscripts=%s", cells[0], cells[1],
                 cells[2]);
}

/* Returns true if a question to the address goes to dnsmasq, whenever that runs. */
static bool reaches_dnsmasq(const struct netboot_config *config, const struct address *address)
{
    static const struct address loopback6 = { 6, { [15] = 1 } };
    bool is_loopback = address_equal(address, &loopback) || address_equal(address, &loopback6);
    struct error in_use;

    return (is_loopback || own_with(config, address)) &&
           port_require_free("udp", is_loopback ? &loopback : address, DNS_PORT, "dnsmasq",
                             &in_use) == 0;
}

/* Returns true if this host would lose its own name service were dnsmasq's switched off. Debian's
 * dnsmasq makes itself the host's name server whenever it starts, if resolvconf is installed. */
static bool host_asks_dnsmasq(const struct netboot_config *config)
{
    bool asks = access("/sbin/resolvconf", X_OK) == 0 &&
                access("/etc/default/dnsmasq", F_OK) == 0 && reaches_dnsmasq(config, &loopback);
    struct strlist lines = { 0 };
    struct buffer text = { 0 };
    struct error err;

    if (file_read(_PATH_RESCONF, FILE_INPUT_LIMIT, &text, &err) == 0)
        strlist_split(&lines, buffer_text(&text), "\r\n");
    FOR_EACH (line, &lines) {
        struct strlist words = { 0 };
        struct address server;

        strlist_split(&words, *line, TEXT_BLANKS);
        asks = asks || (words.count > 1 && text_equal(words.items[0], "nameserver") &&
                        address_parse(words.items[1], &server, &err) == 0 &&
                        reaches_dnsmasq(config, &server));
        strlist_free(&words);
    }
    strlist_free(&lines);
    buffer_free(&text);
    return asks;
}

static int add_all(struct netboot_config *config, const struct site_request *request,
                   struct init_state *state, struct strlist *defined, struct error *err)
{
    const char *given = site_value(config->db, "master");
    struct dnsmasq_usage usage = dnsmasq_read_usage();
    struct address master = { 0 };
    bool serves_master = false;

    if (given && netboot_config_resolve(config, given, &master, &master, err) < 0)
        return error_prefix(err, "site.master");
    if (choose_addresses(config, &request->interfaces, &master, &state->addresses, err) < 0 ||
        set_site_key(config->db, "master", address_text(state->addresses.items).text, defined,
                     err) < 0 ||
        set_domain(config->db, request->domain, defined, err) < 0)
        return -1;
    FOR_EACH (address, &state->addresses) {
        serves_master = serves_master || address_equal(address, &master);
        if (define_network(config, own_with(config, address), defined, err) < 0)
            return -1;
    }
    if (given && !serves_master)
        db_warn(config->db,
                "site.master stays %.100s; if that is wrong, run: chdef -t site master=%s", given,
                address_text(state->addresses.items).text);
    seed_xcatdefaults(config->db, defined);
    state->keeps_dns = *usage.site_dns || host_asks_dnsmasq(config);
    init_state_store(config->db, state);
    return db_status(config->db, err);
}

int site_defaults_add(struct db *db, const struct site_request *request, struct strlist *defined,
                      struct error *err)
{
    struct netboot_config config;
    struct init_state state;
    int result = netboot_config_open(&config, db, err);

    init_state_load(db, &state);
    if (result == 0)
        result = add_all(&config, request, &state, defined, err);
    free(state.addresses.items);
    netboot_config_close(&config);
    return result;
}
