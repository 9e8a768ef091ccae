#include "engine/boot/netboot_config.h"

#include <netdb.h>
#include <stdio.h>
#include <string.h>

#include "common/hash.h"
#include "common/text.h"
#include "db/cluster/addresses.h"
#include "engine/install_dir.h"
#include "engine/resolve/routable_address.h"

#define USUAL_TFTPDIR "/tftpboot"

struct resolved_name {
    char *name;
    struct address address; /* version 0 if the name does not resolve */
    UT_hash_handle hh;
};

bool boot_word_is_plain(const char *text)
{
    return text_is_set(text) && !text[strspn(text, TEXT_LETTERS TEXT_DIGITS "_.+-/@~")] &&
           !strstr(text, "..");
}

bool boot_name_is_usable(const char *node)
{
    return boot_word_is_plain(node) && !strchr(node, '/') && *node != '.';
}

const char *boot_tftpdir(struct object *node, struct error *err)
{
    const char *tftpdir;

    if (node_value(node, "tftpdir", &tftpdir, err) < 0)
        return NULL;
    tftpdir = tftpdir ? tftpdir : site_value(node->db, "tftpdir");
    if (!tftpdir || *tftpdir == '/')
        return tftpdir ? tftpdir : USUAL_TFTPDIR;
    error_format(err, ERR_INPUT, "its tftpdir is not a full path");
    return NULL;
}

static int read_dir(struct db *db, const char *key, const char **dir, struct error *err)
{
    *dir = site_value(db, key) ? site_value(db, key) : *dir;
    if (**dir != '/' || !boot_word_is_plain(*dir))
        return error_set(err, ERR_INPUT,
                         "site.%s must be a full path of letters, digits and _.+-@~, not '%.200s'",
                         key, *dir);
    return 0;
}

static int read_port(struct db *db, const char *key, unsigned long *port, struct error *err)
{
    const char *text = site_value(db, key);

    if (text && !text_to_number(text, 1, 65535, port))
        return error_set(err, ERR_INPUT, "site.%s is '%.100s', which is not a port number", key,
                         text);
    return 0;
}

static void read_domains(struct netboot_config *config)
{
    const struct rows *rows = db_rows(config->db, type_table(TYPE_NETWORK));

    FOR_EACH (row, rows)
        if (!row_is_disabled(*row) && row_cell(*row, "domain"))
            strlist_add(&config->domains, row_cell(*row, "domain"));
    if (site_value(config->db, "domain"))
        strlist_add(&config->domains, site_value(config->db, "domain"));
    strlist_drop_repeats(&config->domains);
}

int netboot_config_open(struct netboot_config *config, struct db *db, struct error *err)
{
    *config = (struct netboot_config){ db, USUAL_TFTPDIR, site_install_dir(db), 80, 3001 };
    if (read_dir(db, "tftpdir", &config->tftpdir, err) < 0 ||
        read_dir(db, "installdir", &config->installdir, err) < 0 ||
        read_port(db, "httpport", &config->http_port, err) < 0 ||
        read_port(db, "xcatdport", &config->xcatd_port, err) < 0 ||
        own_addresses_read(&config->own, err) < 0)
        return -1;
    read_domains(config);
    return cluster_networks(db, &config->networks, err);
}

void netboot_config_close(struct netboot_config *config)
{
    struct resolved_name *name = config->names, *next;

    hosts_index_free(config->hosts);
    HASH_CLEAR(hh, config->names);
    for (; name; name = next) {
        next = name->hh.next;
        free(name->name);
        free(name);
    }
    networks_free(&config->networks);
    strlist_free(&config->domains);
    free(config->own.items);
    *config = (struct netboot_config){ 0 };
}

const struct own_address *netboot_own_address(const struct netboot_config *config,
                                              const struct address *address)
{
    FOR_EACH (own, &config->own)
        if (address_equal(&own->subnet.address, address))
            return own;
    return NULL;
}

const struct own_address *netboot_local_addr_for(const struct netboot_config *config,
                                                 const struct address *peer)
{
    FOR_EACH (own, &config->own)
        if (subnet_contains(&own->subnet, peer))
            return own;
    return NULL;
}

static struct address look_up(struct netboot_config *config, const char *name)
{
    struct resolved_name *known;

    HASH_FIND_STR(config->names, name, known);
    if (known)
        return known->address;
    known = xcalloc(1, sizeof(*known));
    known->name = xstrdup(name);
    config->hosts = config->hosts ? config->hosts : hosts_index_create(_PATH_HOSTS);
    known->address = routable_address(config->hosts, name);
    HASH_ADD_KEYPTR(hh, config->names, known->name, strlen(known->name), known);
    return known->address;
}

int netboot_config_resolve(struct netboot_config *config, const char *text,
                           const struct address *peer, struct address *address, struct error *err)
{
    if (!text || text_equal(text, "<xcatmaster>")) {
        const struct own_address *own = netboot_local_addr_for(config, peer);

        if (own) {
            *address = own->subnet.address;
            return 0;
        }
        text = site_value(config->db, "master");
        text = !text && config->is_any_host ? "0.0.0.0" : text;
        if (!text)
            return error_set(err, ERR_INPUT,
                             "this host has no address in that network; set site.master");
    }
    if (!strchr(text, ':') && strpbrk(text, TEXT_LETTERS))
        *address = look_up(config, text);
    else if (address_parse(text, address, err) < 0)
        return -1;
    if (address->version != 4)
        return error_set(err, ERR_INPUT, "'%.100s' has no IPv4 address that a node can reach",
                         text);
    return 0;
}

enum bootloader_kind bootloader_named(const char *netboot)
{
    if (text_equal(netboot, "xnba"))
        return BOOTLOADER_XNBA;
    if (text_equal(netboot, "pxe"))
        return BOOTLOADER_PXE;
    if (text_equal(netboot, "grub2") || text_equal(netboot, "grub2-tftp") ||
        text_equal(netboot, "grub2-http"))
        return BOOTLOADER_GRUB;
    return text_equal(netboot, "petitboot") ? BOOTLOADER_PETITBOOT : BOOTLOADER_NONE;
}

static int add_port(struct object *node, struct boot_host *host, const char *entry,
                    struct error *err)
{
    const char *name = strchr(entry, '!');
    struct boot_port port = { .name = NULL };
    struct mac mac;

    if (mac_parse(entry, &mac, err) < 0)
        return error_prefix(err, "mac");
    host->has_infiniband_port |= mac.length != 6;
    if (mac.length != 6)
        return 0;
    snprintf(port.mac, sizeof(port.mac), "%02x:%02x:%02x:%02x:%02x:%02x", mac.bytes[0],
             mac.bytes[1], mac.bytes[2], mac.bytes[3], mac.bytes[4], mac.bytes[5]);
    if (name && name[1] && !text_equal(name + 1, node->name))
        port.name = pool_text(&node->pool, name + 1);
    FOR_EACH (other, &host->ports)
        if (text_equal(other->mac, port.mac))
            return 0;
    *APPEND(&host->ports) = port;
    return 0;
}

int boot_host_read(struct object *node, struct boot_host *host, struct error *err)
{
    struct strlist entries = { 0 };
    const char *macs;
    int result = 0;

    *host = (struct boot_host){ 0 };
    if (!boot_name_is_usable(node->name))
        return error_set(err, ERR_INPUT,
                         "its name cannot be used as the name of a boot file; rename the node");
    if (node_value(node, "netboot", &host->netboot, err) < 0 ||
        node_value(node, "mac", &macs, err) < 0)
        return -1;
    host->loader = bootloader_named(host->netboot);
    strlist_split(&entries, macs, "|");
    for (size_t i = 0; result == 0 && i < entries.count; i++)
        result = add_port(node, host, entries.items[i], err);
    strlist_free(&entries);
    return result;
}

static bool has_masters_address(struct netboot_config *config, const char *node,
                                const struct address *address)
{
    const char *master = site_value(config->db, "master");
    struct address masters;
    struct error unknown;

    return master && netboot_config_resolve(config, master, address, &masters, &unknown) == 0 &&
           address_equal(&masters, address) && !node_is_management_node(config->db, node);
}

/* Returns true if the name is the node's or one of its hostnames, with or without a domain of the
 * cluster. */
static bool is_name_of_node(const struct netboot_config *config, struct object *node,
                            const char *name)
{
    struct strlist names = { 0 };
    bool is = false;

    strlist_add(&names, node->name);
    strlist_split(&names, object_text(node, attribute_named(TYPE_NODE, "hostnames"), NULL),
                  "," TEXT_BLANKS);
    FOR_EACH (own, &names) {
        size_t length = strlen(*own);

        is = is || (strncasecmp(name, *own, length) == 0 &&
                    (!name[length] ||
                     (name[length] == '.' && strlist_has(&config->domains, name + length + 1))));
    }
    strlist_free(&names);
    return is;
}

/* Returns the address of the node's other interface or NIC that has this name, or one of version
 * 0. */
static struct address address_of_interface(struct object *node, const char *name)
{
    struct address_claims claims = { 0 };
    struct address address = { 0 };

    node_address_claims(node, &claims);
    FOR_EACH (claim, &claims) {
        const char *joint = claim->kind == CLAIM_NIC ? "-" : "";

        if (!address.version && claim->address.version == 4 &&
            (text_equal(claim->name, name) ||
             text_equal(pool_printf(&node->pool, "%s%s%s", node->name, joint, claim->name), name)))
            address = claim->address;
    }
    free(claims.items);
    return address;
}

/* The definitions are asked before the name service, so makehosts need not have run. */
static int locate_port(struct netboot_config *config, struct object *node,
                       const struct address *own, struct boot_port *port, struct error *err)
{
    if (!port->name || is_name_of_node(config, node, port->name)) {
        port->address = *own;
        return 0;
    }
    if (host_name_validate(port->name, err) < 0)
        return -1;
    port->address = address_of_interface(node, port->name);
    if (!port->address.version &&
        netboot_config_resolve(config, port->name, own, &port->address, err) < 0)
        return -1;
    if (!address_equal(&port->address, own) &&
        !networks_containing(&config->networks, &port->address))
        return error_set(err, ERR_INPUT, "no network contains the address of %.100s", port->name);
    return 0;
}

static void locate_ports(struct netboot_config *config, struct object *node, struct boot_host *host)
{
    FOR_EACH (port, &host->ports) {
        struct error err;

        if (text_equal(port->name, PORT_WITHOUT_ADDRESS))
            continue;
        if (locate_port(config, node, &host->address, port, &err) < 0)
            port->fault =
                pool_printf(&node->pool, "mac: %s gets no DHCP entry: %s", port->mac, err.text);
        else if (address_equal(&port->address, &host->address))
            port->name = NULL;
    }
}

int boot_host_locate(struct netboot_config *config, struct object *node, struct boot_host *host,
                     struct error *err)
{
    const char *ip, *master, *tftp_server;
    const struct network *network;

    if (node_value(node, "ip", &ip, err) < 0 || node_value(node, "xcatmaster", &master, err) < 0 ||
        node_value(node, "tftpserver", &tftp_server, err) < 0)
        return -1;
    if (ip ? netboot_config_resolve(config, ip, &(struct address){ 0 }, &host->address, err) < 0
           : !(host->address = look_up(config, node->name)).version)
        return ip ? error_prefix(err, "ip")
                  : error_set(err, ERR_INPUT, "it has no ip, and its name does not resolve");
    locate_ports(config, node, host);
    if (has_masters_address(config, node->name, &host->address))
        return error_set(
            err, ERR_INPUT,
            "its ip is also the address (site.master) of the management node; change one of them");
    if (netboot_config_resolve(config, master, &host->address, &host->master, err) < 0)
        return error_prefix(err, "xcatmaster");
    network = networks_containing(&config->networks, &host->address);
    if (!tftp_server && !master && network)
        tftp_server = row_cell(db_enabled_row(config->db, type_table(TYPE_NETWORK), network->name),
                               "tftpserver");
    host->tftp_server = host->master;
    if (tftp_server && !text_equal(tftp_server, "<xcatmaster>") &&
        netboot_config_resolve(config, tftp_server, &host->address, &host->tftp_server, err) < 0)
        return error_prefix(err, "tftpserver");
    return 0;
}
