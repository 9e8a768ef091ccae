/* model.c - builds the subnets, options and interface list of the DHCP model from the site and
 * networks tables. */
#include "engine/boot/dhcp/model.h"

#include <string.h>
#include <sys/utsname.h>

#include "common/nic/column.h"
#include "common/text.h"
#include "db/cluster/addresses.h"
#include "engine/boot/init_state.h"

#define REMOTE                                                                                     \
    "!remote!" /* marks a network behind a relay, in place of an interface or before one */

enum { OPTION_LOG_SERVERS = 7, OPTION_TIME_SERVERS = 42, LONGEST_OPTION = 255, LONGEST_LABEL = 63 };

static void add_option(struct dhcp_subnet *subnet, int code, char *value)
{
    *APPEND(&subnet->options) = (struct dhcp_option){ code, value };
}

/* Adds an option that lists servers, from a column of the network or else from the site table. A
 * name that does not resolve is left out with a warning, since the nodes can boot without it. */
static void add_servers(struct netboot_config *config, struct dhcp_subnet *subnet, int code,
                        const struct row *row, const char *column)
{
    const char *text = row_cell(row, column);
    struct strlist names = { 0 }, addresses = { 0 };

    strlist_split(&names, text ? text : site_value(config->db, column), ", ");
    FOR_EACH (name, &names) {
        struct address address;
        struct error unknown;

        if (netboot_config_resolve(config, *name, &subnet->network->subnet.address, &address,
                                   &unknown) < 0) {
            db_warn(config->db, "network %s: %s: %s", row_name(row), column, unknown.text);
            continue;
        }
        if (code == OPTION_ROUTER && !subnet_contains(&subnet->network->subnet, &address))
            db_warn(config->db,
                    "network %s: its gateway, %s, lies outside it, so nodes may refuse the route",
                    row_name(row), address_text(&address).text);
        strlist_add_once(&addresses, address_text(&address).text);
    }
    if (addresses.count)
        add_option(subnet, code, strlist_join(&addresses, ","));
    strlist_free(&names);
    strlist_free(&addresses);
}

static int add_range(struct dhcp_subnet *subnet, const char *text, struct error *err)
{
    struct dhcp_range *range = APPEND(&subnet->ranges);
    struct strlist ends = { 0 };
    bool valid;

    strlist_split(&ends, text, "-, ");
    valid = ends.count == 2 && address_parse(ends.items[0], &range->first, err) == 0 &&
            address_parse(ends.items[1], &range->last, err) == 0 &&
            subnet_contains(&subnet->network->subnet, &range->first) &&
            subnet_contains(&subnet->network->subnet, &range->last) &&
            memcmp(&range->first, &range->last, sizeof(range->last)) <= 0;
    strlist_free(&ends);
    return valid ? 0
                 : error_set(err, ERR_INPUT,
                             "dynamicrange '%.100s' is not FIRST-LAST within the network", text);
}

/* Returns true if this host hands out the network's dynamic range. If the network names a
 * dhcpserver, only that host does. */
static bool owns_range(struct netboot_config *config, const struct dhcp_subnet *subnet,
                       const char *server)
{
    struct address address;
    struct error unknown;

    if (!server || text_equal(server, "<xcatmaster>"))
        return true;
    if (netboot_config_resolve(config, server, &subnet->network->subnet.address, &address,
                               &unknown) == 0 &&
        netboot_own_address(config, &address))
        return true;
    db_warn(config->db,
            "network %s: its dynamicrange is not served here, because its dhcpserver is %.100s",
            subnet->network->name, server);
    return false;
}

/* Returns the domain without empty labels, or NULL if it is not valid. The caller frees it. */
static char *searchable(const char *domain)
{
    struct strlist labels = { 0 };
    bool valid = !domain[strspn(domain, TEXT_LETTERS TEXT_DIGITS "_.-")];
    char *joined;

    strlist_split(&labels, domain, ".");
    FOR_EACH (label, &labels)
        valid = valid && strlen(*label) <= LONGEST_LABEL;
    joined = valid && labels.count ? strlist_join(&labels, ".") : NULL;
    strlist_free(&labels);
    return joined;
}

/* The list has the network's own domain and then all others, as far as one option holds them. */
static void add_domain_search(struct netboot_config *config, struct dhcp_subnet *subnet,
                              const char *own)
{
    struct strlist search = { 0 };
    size_t length = 0;

    for (size_t i = 0; i <= config->domains.count && length <= LONGEST_OPTION; i++) {
        const char *domain = i ? config->domains.items[i - 1] : own;
        char *name = searchable(domain);

        if (!name)
            db_warn(config->db,
                    "'%.100s' is not a valid domain, so it is left out of the search list", domain);
        else if (!strlist_has(&search, name) && (length += strlen(name) + 2) <= LONGEST_OPTION)
            strlist_add(&search, name);
        if (length > LONGEST_OPTION)
            db_warn(config->db,
                    "network %s: the search list is full, so it lacks %.100s and later domains",
                    subnet->network->name, name);
        free(name);
    }
    if (search.count)
        add_option(subnet, OPTION_DOMAIN_SEARCH, strlist_join(&search, ","));
    strlist_free(&search);
}

int dhcp_subnet_add_options(struct netboot_config *config, struct dhcp_subnet *subnet,
                            struct error *err)
{
    const struct row *row =
        db_enabled_row(config->db, type_table(TYPE_NETWORK), subnet->network->name);
    const char *domain = row_cell(row, "domain");

    domain = domain ? domain : site_value(config->db, "domain");
    if (domain && domain[strspn(domain, TEXT_LETTERS TEXT_DIGITS "_.-")])
        return error_set(err, ERR_INPUT, "'%.100s' is not a valid domain", domain);
    /* dnsmasq fills a packet from the last option to the first, so a long list that comes first
     * cannot displace the router. */
    if (domain)
        add_domain_search(config, subnet, domain);
    add_servers(config, subnet, OPTION_ROUTER, row, "gateway");
    add_servers(config, subnet, OPTION_NAME_SERVERS, row, "nameservers");
    add_servers(config, subnet, OPTION_LOG_SERVERS, row, "logservers");
    add_servers(config, subnet, OPTION_TIME_SERVERS, row, "ntpservers");
    if (domain)
        add_option(subnet, OPTION_DOMAIN, xstrdup(domain));
    if (subnet->network->mtu)
        add_option(subnet, OPTION_MTU, xasprintf("%u", subnet->network->mtu));
    return 0;
}

static int fill_subnet(struct netboot_config *config, struct dhcp_subnet *subnet,
                       const struct row *row, struct error *err)
{
    const char *dynamic = row_cell(row, "dynamicrange");
    struct strlist ranges = { 0 };
    int result = dhcp_subnet_add_options(config, subnet, err);

    if (result == 0 && dynamic && owns_range(config, subnet, row_cell(row, "dhcpserver")))
        strlist_split(&ranges, dynamic, ";");
    for (size_t i = 0; result == 0 && i < ranges.count; i++)
        result = add_range(subnet, ranges.items[i], err);
    strlist_free(&ranges);
    return result;
}

static void warn_of_overlap(struct db *db, const struct dhcp_subnet *subnet,
                            const struct address_index *index)
{
    FOR_EACH (range, &subnet->ranges) {
        const struct address_claim *claim = address_index_from(index, &range->first);

        if (claim && memcmp(&claim->address, &range->last, sizeof(range->last)) <= 0)
            db_warn(db, "network %s: its dynamicrange contains fixed addresses, such as %s of %s",
                    subnet->network->name, address_text(&claim->address).text, claim->node);
    }
}

/* Returns an array with one subnet per network, which the caller frees. The hosts are sorted into
 * them, and "network" is set in those that contain a node's address or that init has set up. */
static struct dhcp_subnet *sort_clients(const struct dhcp_model *model,
                                        const struct init_state *init,
                                        const struct address_index *index)
{
    const struct networks *networks = &model->config->networks;
    struct dhcp_subnet *all = xcalloc(networks->count, sizeof(*all));
    const struct network *network;

    FOR_EACH (address, &init->addresses)
        if ((network = networks_containing(networks, address)))
            all[network - networks->items].network = network;
    FOR_EACH (host, model->hosts) {
        if (host->name && (network = networks_containing(networks, &host->address))) {
            all[network - networks->items].network = network;
            *APPEND(&all[network - networks->items].hosts) = host;
        }
    }
    FOR_EACH (claim, &index->claims)
        if (claim->kind == CLAIM_IP && (network = networks_containing(networks, &claim->address)))
            all[network - networks->items].network = network;
    return all;
}

/* Returns true if the node's ip, or else the address of the name, is one of this host's. */
static bool has_own_address(struct netboot_config *config, const char *name, bool may_look_up)
{
    const char *ip = NULL;
    struct address address;
    struct error unknown;
    struct object node;
    bool has;

    object_open(&node, config->db, TYPE_NODE, name);
    if (object_exists(config->db, TYPE_NODE, name))
        ip = object_text(&node, attribute_named(TYPE_NODE, "ip"), NULL);
    has = (ip || may_look_up) &&
          netboot_config_resolve(config, ip ? ip : name, &(struct address){ 0 }, &address,
                                 &unknown) == 0 &&
          netboot_own_address(config, &address);
    object_close(&node);
    return has;
}

/* Only a single name is looked up, since a group of thousands could take hours. */
static bool means_this_host(struct netboot_config *config, const char *range)
{
    struct strlist names = { 0 };
    struct utsname machine;
    struct error unknown;
    bool found = text_equal(range, "all") || text_equal(range, site_value(config->db, "master"));

    if (!found && uname(&machine) == 0 &&
        noderange_names(config->db, range, RANGE_UNKNOWN_TOO | RANGE_STORED, &names, &unknown) ==
            0) {
        found = strlist_has(&names, machine.nodename);
        *strchrnul(machine.nodename, '.') = '\0';
        found = found || strlist_has(&names, machine.nodename);
    }
    FOR_EACH (name, &names)
        found = found || has_own_address(config, *name, names.count == 1);
    strlist_free(&names);
    return found;
}

/* Adds the device that a word names, if any. ":noboot" withholds xCAT's discovery image from
 * unknown clients, which get no boot file here anyway. ":1" is the label of a further address. */
static bool add_device(struct strlist *interfaces, const char *word)
{
    char *name = xstrdup(word + (text_starts_with(word, REMOTE) ? strlen(REMOTE) : 0));
    char *colon;
    bool is_named;

    while ((colon = strrchr(name, ':')) &&
           (text_equal(colon, ":noboot") || !colon[1 + strspn(colon + 1, TEXT_DIGITS)]))
        *colon = '\0';
    is_named = *name;
    if (is_named)
        strlist_add(interfaces, name);
    free(name);
    return is_named;
}

bool dhcp_site_interfaces(struct netboot_config *config, struct strlist *interfaces)
{
    const char *value = site_value(config->db, "dhcpinterfaces");
    struct strlist parts = { 0 }, words = { 0 };

    value = value ? value : site_value(config->db, "dhcpinterface"); /* its name in early xCAT */
    strlist_split(&parts, value, ";'\"");
    FOR_EACH (part, &parts) {
        char *bar = strchr(*part, '|');
        char *hosts = bar ? text_trimmed(*part, (size_t)(bar - *part)) : NULL;

        if (!bar || means_this_host(config, hosts))
            strlist_split(&words, bar ? bar + 1 : *part, "," TEXT_BLANKS);
        free(hosts);
    }
    FOR_EACH (word, &words)
        (void)add_device(interfaces, *word);
    strlist_free(&parts);
    strlist_free(&words);
    return value;
}

char *dhcp_petitboot_url(const struct dhcp_model *model, const struct dhcp_host *host)
{
    return xasprintf("http://%s:%lu" TFTP_URL_PATH "/" PETITBOOT_DIR "/%s",
                     address_text(&host->next_server).text, model->config->http_port, host->node);
}

static void add_own_interface(struct dhcp_model *model, const struct network *network,
                              const char *named)
{
    bool is_local = false;

    if (named && !text_starts_with(named, REMOTE) && add_device(&model->interfaces, named))
        return;
    FOR_EACH (own, &model->config->own) {
        if (subnet_contains(&network->subnet, &own->subnet.address)) {
            strlist_add(&model->interfaces, own->interface);
            is_local = true;
        }
    }
    /* The interface after the mark may be that of a service node. */
    FOR_EACH (own, &model->config->own)
        if (!is_local && named && text_starts_with(named, REMOTE) &&
            text_equal(own->interface, named + strlen(REMOTE)))
            strlist_add(&model->interfaces, own->interface);
}

/* Returns true for a network on an interface that init was not given. That may well be the public
 * one, in which a login node has its address. */
static bool leave_out(struct dhcp_model *model, const struct init_state *init,
                      const struct dhcp_subnet *subnet)
{
    const struct network *network = subnet->network;

    if (!init->addresses.count || init_state_covers(init, &network->subnet))
        return false;
    FOR_EACH (own, &model->config->own) {
        if (!subnet_contains(&network->subnet, &own->subnet.address))
            continue;
        model->leaves_out_entries |= subnet->hosts.count > 0;
        if (subnet->hosts.count)
            db_warn(model->config->db,
                    "network %s gets no DHCP, although nodes such as %s have entries in it; if "
                    "they boot from this host, run railyard init with --interface %s as well",
                    network->name, subnet->hosts.items[0]->node, own->interface);
        return true;
    }
    return false;
}

static int check_interfaces(struct dhcp_model *model, struct error *err)
{
    strlist_sort_unique(&model->interfaces);
    FOR_EACH (name, &model->interfaces)
        if (!nic_name_is_valid(*name) || !boot_word_is_plain(*name))
            return error_set(
                err, ERR_INPUT,
                "'%.100s' in site.dhcpinterfaces or mgtifname is not a valid interface name",
                *name);
    if (!model->interfaces.count)
        return error_set(err, ERR_NOT_FOUND,
                         "this host has no interface in the nodes' networks; set "
                         "site.dhcpinterfaces");
    return 0;
}

static int compare_addresses(const void *a, const void *b)
{
    return memcmp(&((const struct dhcp_host *)a)->address, &((const struct dhcp_host *)b)->address,
                  sizeof(struct address));
}

/* Fails if two entries have the same address. No server would start with such a file. */
static int check_addresses(const struct dhcp_hosts *hosts, struct error *err)
{
    struct dhcp_hosts sorted = { 0 }; /* shallow copies */
    int result = 0;

    FOR_EACH (host, hosts)
        if (host->name)
            *APPEND(&sorted) = *host;
    if (sorted.count)
        qsort(sorted.items, sorted.count, sizeof(*sorted.items), compare_addresses);
    for (size_t i = 1; result == 0 && i < sorted.count; i++)
        if (compare_addresses(&sorted.items[i - 1], &sorted.items[i]) == 0)
            result = error_set(
                err, ERR_INPUT,
                "the DHCP entries of %s and %s both have %s; take one out with makedhcp -d",
                sorted.items[i - 1].node, sorted.items[i].node,
                address_text(&sorted.items[i].address).text);
    free(sorted.items);
    return result;
}

int dhcp_model_make(struct dhcp_model *model, struct netboot_config *config,
                    const struct dhcp_hosts *hosts, struct error *err)
{
    const char *lease = site_value(config->db, "dhcplease");
    struct address_index index = { 0 };
    struct dhcp_subnet *by_network;
    struct init_state init;
    bool interfaces_given;
    int result = 0;

    *model = (struct dhcp_model){ config, hosts, .lease = 43200 };
    if (lease && !text_to_number(lease, 120, INT32_MAX, &model->lease))
        return error_set(err, ERR_INPUT, "site.dhcplease must be 120 seconds or more");
    if (site_value(config->db, "externaldhcpservers"))
        return error_set(
            err, ERR_REFUSED,
            "site.externaldhcpservers is set, but Railyard configures only the DHCP server "
            "of this host; if that is to answer the nodes, clear the key");
    if (check_addresses(hosts, err) < 0)
        return -1;
    if (dhcp_site_interfaces(config, &model->interfaces) && !model->interfaces.count)
        db_warn(config->db, "site.dhcpinterfaces names no interface of this host, so the networks "
                            "decide where DHCP is served");
    interfaces_given = model->interfaces.count;
    address_index_read(config->db, &index);
    init_state_load(config->db, &init);
    by_network = sort_clients(model, &init, &index);
    FOR_EACH (network, &config->networks) {
        const struct row *row = db_enabled_row(config->db, type_table(TYPE_NETWORK), network->name);
        struct dhcp_subnet *subnet = &by_network[network - config->networks.items];

        if (result < 0 || !row || network->fault || network->subnet.address.version != 4 ||
            (!row_cell(row, "dynamicrange") &&
             (!subnet->network || (!interfaces_given && leave_out(model, &init, subnet))))) {
            free(subnet->hosts.items);
            continue;
        }
        subnet->network = network;
        if (fill_subnet(config, subnet, row, err) < 0)
            result = error_prefix(err, "network %s", network->name);
        warn_of_overlap(config->db, subnet, &index);
        /* An imported mgtifname names an interface of the former management node. */
        if (!interfaces_given)
            add_own_interface(
                model, network,
                init_state_covers(&init, &network->subnet) ? NULL : row_cell(row, "mgtifname"));
        *APPEND(&model->subnets) = *subnet;
    }
    free(by_network);
    free(init.addresses.items);
    address_index_free(&index);
    if (result == 0 && !model->subnets.count)
        return error_set(
            err, ERR_NOT_FOUND,
            "no IPv4 network contains a node's ip or has a dynamicrange; see makenetworks");
    return result < 0 ? -1 : check_interfaces(model, err);
}

void dhcp_model_free(struct dhcp_model *model)
{
    FOR_EACH (subnet, &model->subnets) {
        FOR_EACH (option, &subnet->options)
            free(option->value);
        free(subnet->options.items);
        free(subnet->ranges.items);
        free(subnet->hosts.items);
    }
    free(model->subnets.items);
    strlist_free(&model->interfaces);
    *model = (struct dhcp_model){ 0 };
}
