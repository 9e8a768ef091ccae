#include "engine/boot/nodeset/cmdline.h"

#include <string.h>

#include "common/buffer.h"
#include "common/nic/column.h"
#include "common/text.h"
#include "common/wire/boot_notify.h"
#include "db/store/state.h"
#include "engine/boot/dhcp/model.h"

#define OWN_ADDRESS "!myipfn!" /* stands for this host's address in the node's network */

/* x86 and Arm kernels keep 2048 bytes and drop the rest; the boot loader adds a few words. */
enum { LONGEST_LINE = 1980 };

static bool is_red_hat(const char *os)
{
    static const char *const family[] = { "rh", "centos", "rocky", "alma", "fedora", "ol", "SL" };

    for (size_t i = 0; os && i < ARRAY_LENGTH(family); i++)
        if (text_starts_with(os, family[i]))
            return true;
    return false;
}

static bool is_suse(const char *os)
{
    return os && (text_starts_with(os, "sle") || strstr(os, "suse"));
}

static bool is_power(const struct cmdline_request *request)
{
    return request->arch && text_starts_with(request->arch, "ppc");
}

/* Returns NULL if the node has several MACs, since only the loader knows which of them boots. */
static const char *only_mac(const struct boot_host *host)
{
    const char *mac = NULL;
    size_t count = 0;

    FOR_EACH (port, &host->ports)
        if (!port->name && !count++)
            mac = port->mac;
    return count == 1 ? mac : NULL;
}

/* Adds the arguments that name the boot NIC. installnic is a MAC, a NIC's name, or "mac" for the
 * NIC that booted. The image's nodebootif is the name if installnic gives none. */
static int add_boot_nic(const struct cmdline_request *request, struct strlist *words,
                        struct error *err)
{
    const char *nic, *name = request->image->nodebootif, *mac = only_mac(request->host);
    struct error a_name;
    struct mac given;

    if (node_value(request->node, "installnic", &nic, err) < 0 ||
        (!nic && node_value(request->node, "primarynic", &nic, err) < 0))
        return -1;
    if (nic && mac_parse(nic, &given, &a_name) == 0 && given.length == 6 && !strchr(nic, '!'))
        mac = pool_printf(&request->node->pool, "%02x:%02x:%02x:%02x:%02x:%02x", given.bytes[0],
                          given.bytes[1], given.bytes[2], given.bytes[3], given.bytes[4],
                          given.bytes[5]);
    else if (nic && !nic_name_is_valid(nic))
        return error_set(err, ERR_INPUT, "installnic '%.100s' is neither a NIC nor a MAC", nic);
    else if (nic && !text_equal_nocase(nic, "mac") && !text_equal_nocase(nic, "bootif"))
        name = nic;
    if (name && !nic_name_is_valid(name))
        return error_set(err, ERR_INPUT, "nodebootif '%.100s' of %s is not the name of a NIC", name,
                         request->image->name);
    /* With this, the initrd of an xCAT image renames the NIC. */
    if (name && mac && !request->image->version)
        strlist_addf(words, "ifname=%s:%s", name, mac);
    if (name)
        strlist_addf(words, "netdev=%s", name);
    if (mac)
        strlist_addf(words, "BOOTIF=%s", mac);
    return 0;
}

static int add_console(const struct cmdline_request *request, struct strlist *words,
                       struct error *err)
{
    struct object *node = request->node;
    const char *port, *speed, *flow;
    unsigned long number, rate;

    if (node_value(node, "serialport", &port, err) < 0 ||
        node_value(node, "serialspeed", &speed, err) < 0 ||
        node_value(node, "serialflow", &flow, err) < 0)
        return -1;
    if (!port)
        return 0;
    if (!text_to_number(port, 0, 255, &number) || !speed ||
        !text_to_number(speed, 1, 100000000, &rate))
        return error_set(err, ERR_INPUT, "serialport and serialspeed must both be numbers");
    strlist_add(words, "console=tty0");
    strlist_addf(
        words, "console=%s%lu,%lu%s", is_power(request) ? "hvc" : "ttyS", number, rate,
        flow && (strstr(flow, "hard") || strstr(flow, "cts") || strstr(flow, "tcs")) ? "n8r" : "");
    return 0;
}

static bool is_one_word(const char *text)
{
    return !text || !text[strspn(text, TEXT_LETTERS TEXT_DIGITS "_.,:=+-/@~[]")];
}

/* Firmware-assisted dump. In "nfs:///PATH", the missing server is the node's master. */
static void add_fadump(const struct cmdline_request *request, const char *target,
                       struct strlist *words)
{
    const char *size = request->image->crashkernelsize;
    const char *path = text_starts_with(target, "nfs:///") ? target + strlen("nfs://") : NULL;
    struct address_text master = address_text(&request->host->master);
    struct pool *pool = &request->node->pool;

    strlist_add(words, "fadump=on");
    strlist_addf(words, "fadump_reserve_mem=%s", size ? size : "512M");
    strlist_addf(words, "fadump_target=%s",
                 path ? pool_printf(pool, "net,%s:%s", master.text, path) : target);
    strlist_add(words, "fadump_default=noreboot");
    strlist_addf(words, "dump=%s",
                 path ? pool_printf(pool, "nfs://%s%s", master.text, path) : target);
}

/* Reserves memory for a crash kernel, and says where the postscript enablekdump sends the dumps. */
static int add_dump(const struct cmdline_request *request, struct strlist *words, struct error *err)
{
    const struct image *image = request->image;
    const char *target = image->dump, *size = image->crashkernelsize;

    if (!target)
        return 0;
    if (!is_one_word(target) || !is_one_word(size))
        return error_set(err, ERR_INPUT,
                         "dump and crashkernelsize of %s must each be one word, such as "
                         "nfs://10.0.0.1/crash and 256M",
                         image->name);
    if (text_starts_with(target, "fadump:")) {
        target += strlen("fadump:");
        if (is_power(request)) {
            add_fadump(request, target, words);
            return 0;
        }
        db_warn(request->node->db, "dump of %s: only POWER has fadump, so kdump is used",
                image->name);
    }
    if (!size)
        size = text_equal(request->arch, "ppc64")             ? "256M@64M"
               : request->arch && strstr(request->arch, "86") ? "128M"
                                                              : "256M";
    strlist_addf(words, "crashkernel=%s", size);
    strlist_addf(words, "dump=%s", target);
    return 0;
}

/* These are read only by the initrd of an xCAT image. */
static void add_for_xcat_initrd(const struct cmdline_request *request, struct strlist *words)
{
    const char *debug = site_value(request->config->db, "xcatdebugmode");
    struct address_text master = address_text(&request->host->master);

    if (is_suse(request->image->os))
        strlist_add(words, "ip=dhcp");
    if (!text_equal(debug, "1") && !text_equal(debug, "2"))
        return;
    strlist_addf(words, "LOGSERVER=%s", master.text);
    strlist_addf(words, "syslog.server=%s", master.text);
    strlist_add(words, "syslog.type=rsyslogd");
    strlist_add(words, "syslog.filter=*.*");
    strlist_addf(words, "xcatdebugmode=%s", debug);
}

/* Expands one reference, NODEATTRIB:TABLE:COLUMN or TABLE:TABLE:$NODE:COLUMN, into *text. */
static int add_reference(struct object *node, const char *reference, struct buffer *text,
                         struct error *err)
{
    struct strlist parts = { 0 };
    struct value value = { 0 };
    struct field field;
    int result;

    strlist_split_fields(&parts, reference, ":");
    if (text_starts_with(reference, "TABLE:")
            ? parts.count != 4 ||
                  (!text_equal(parts.items[2], "$NODE") && !text_equal(parts.items[2], "THISNODE"))
            : parts.count != 3)
        result = error_set(err, ERR_INPUT, "write #NODEATTRIB:TABLE:COLUMN#");
    else
        result = node_field_find(
            pool_printf(&node->pool, "%s.%s", parts.items[1], parts.items[parts.count - 1]), &field,
            err);
    strlist_free(&parts);
    if (result == 0)
        value = object_field(node, field);
    if (value.fault)
        result = error_set(err, ERR_INPUT, "%s", value.fault);
    buffer_add_text(text, value.text ? value.text : "");
    return result < 0 ? error_prefix(err, "#%.100s#", reference) : 0;
}

static int add_own_address(const struct cmdline_request *request, struct buffer *text,
                           struct error *err)
{
    struct address own;

    if (netboot_config_resolve(request->config, NULL, &request->host->address, &own, err) < 0)
        return error_prefix(err, OWN_ADDRESS);
    buffer_add_text(text, address_text(&own).text);
    return 0;
}

static int expand(const struct cmdline_request *request, const char *from, struct buffer *text,
                  struct error *err)
{
    struct object *node = request->node;

    for (; *from; from++) {
        const char *end =
            text_starts_with(from, "#NODEATTRIB:") || text_starts_with(from, "#TABLE:")
                ? strchr(from + 1, '#')
                : NULL;

        if (text_starts_with(from, OWN_ADDRESS)) {
            if (add_own_address(request, text, err) < 0)
                return -1;
            from += strlen(OWN_ADDRESS) - 1;
            continue;
        }
        if (!end) {
            buffer_add_char(text, *from);
            continue;
        }
        if (add_reference(node, pool_bytes(&node->pool, from + 1, (size_t)(end - from) - 1), text,
                          err) < 0)
            return -1;
        from = end;
    }
    return 0;
}

static int split(struct db *db, const char *text, struct strlist *words, struct error *err)
{
    for (text += strspn(text, " \t"); *text; text += strspn(text, " \t")) {
        const char *start = text;
        bool quoted = false;

        for (; *text && (quoted || !strchr(" \t", *text)); text++) {
            if ((unsigned char)*text < ' ' || (unsigned char)*text > '~')
                return error_set(err, ERR_INPUT,
                                 "the value contains a byte that is not printable ASCII");
            quoted ^= *text == '"';
        }
        if (quoted)
            return error_set(err, ERR_INPUT, "a double quote is not closed");
        if (text_starts_with(start, "R::"))
            db_warn(db, "addkcmdline: %.*s is left out, since R:: is for a system on a disk",
                    (int)(text - start), start);
        else
            strlist_add_owned(words, xstrndup(start, (size_t)(text - start)));
    }
    return 0;
}

static int add_extras(const struct cmdline_request *request, const char *extras,
                      struct strlist *words, struct error *err)
{
    struct buffer text = { 0 };
    int result = 0;

    if (extras && (expand(request, extras, &text, err) < 0 ||
                   split(request->node->db, buffer_text(&text), words, err) < 0))
        result = error_prefix(err, "addkcmdline");
    buffer_free(&text);
    return result;
}

/* The root comes from the node's nfsserver. Without one, a version comes from its xcatmaster, which
 * may be a cache, even if it has a tftpserver. */
static int find_root_server(const struct cmdline_request *request, struct address *server,
                            struct error *err)
{
    const char *nfs, *master;

    *server = request->host->tftp_server;
    if (node_value(request->node, "nfsserver", &nfs, err) < 0 ||
        node_value(request->node, "xcatmaster", &master, err) < 0)
        return -1;
    if (request->image->version && (master || text_equal(nfs, "<xcatmaster>")))
        *server = request->host->master;
    if (!nfs || text_equal(nfs, "<xcatmaster>"))
        return 0;
    nfs = pool_take(&request->node->pool, text_trimmed(nfs, strcspn(nfs, ",")));
    return netboot_config_resolve(request->config, nfs, &request->host->address, server, err) < 0
               ? error_prefix(err, "nfsserver")
               : 0;
}

/* After makedns, dnsmasq offers itself as the name server where the site has named none. */
static int add_own_name_server(const struct cmdline_request *request, struct strlist *words,
                               struct error *err)
{
    struct address server;

    if (!state_has(request->config->db, STATE_SITE, STATE_SITE_DNS))
        return 0;
    if (netboot_config_resolve(request->config, NULL, &request->host->address, &server, err) < 0)
        return -1;
    strlist_addf(words, "railyard.dns=%s", address_text(&server).text);
    return 0;
}

/* The initramfs has no DHCP client, so it is told what makedhcp would have the server say. */
static int add_network(const struct cmdline_request *request, struct strlist *words,
                       struct error *err)
{
    static const struct {
        int code;
        const char *word;
    } passed[] = { { OPTION_ROUTER, "railyard.gateway" },
                   { OPTION_NAME_SERVERS, "railyard.dns" },
                   { OPTION_DOMAIN_SEARCH, "railyard.domain" },
                   { OPTION_MTU, "railyard.mtu" } };
    const struct address *address = &request->host->address;
    struct dhcp_subnet subnet = { networks_containing(&request->config->networks, address) };
    bool has_name_servers = false;
    int result;

    if (!subnet.network)
        return error_set(err, ERR_INPUT,
                         "no network contains its ip, so its netmask is not known; define one with "
                         "makenetworks or mkdef -t network");
    strlist_addf(words, "railyard.address=%s/%u", address_text(address).text,
                 subnet.network->subnet.prefix);
    result = dhcp_subnet_add_options(request->config, &subnet, err);
    FOR_EACH (option, &subnet.options) {
        for (size_t i = 0; i < ARRAY_LENGTH(passed); i++)
            if (passed[i].code == option->code)
                strlist_addf(words, "%s=%s", passed[i].word, option->value);
        has_name_servers = has_name_servers || option->code == OPTION_NAME_SERVERS;
        free(option->value);
    }
    free(subnet.options.items);
    if (result == 0 && !has_name_servers)
        result = add_own_name_server(request, words, err);
    return result < 0 ? error_prefix(err, "network %s", subnet.network->name) : 0;
}

static int add_version(const struct cmdline_request *request, struct strlist *words,
                       struct error *err)
{
    const struct image *image = request->image;

    strlist_addf(words, VERSION_WORD "%s@%s", image->name, image->version);
    if (image->is_pinned)
        strlist_add(words, VERSION_PINNED_WORD);
    strlist_addf(words, "railyard.size=%lld", image->root_size);
    strlist_addf(words, "railyard.sha256=%s", image->root_digest.text);
    return add_network(request, words, err);
}

int cmdline_make(const struct cmdline_request *request, struct strlist *words, size_t *own_count,
                 struct error *err)
{
    const struct netboot_config *config = request->config;
    const struct boot_host *host = request->host;
    const char *extras;
    struct address server;
    size_t length = 0;

    if (find_root_server(request, &server, err) < 0)
        return -1;
    strlist_addf(words, "imgurl=http://%s:%lu%s", address_text(&server).text, config->http_port,
                 request->image->root);
    strlist_addf(words, "XCAT=%s:%lu", address_text(&host->master).text, config->xcatd_port);
    strlist_addf(words, "NODE=%s", request->node->name);
    strlist_add(words, "FC=0");
    strlist_addf(words, "XCATHTTPPORT=%lu", config->http_port);
    strlist_add(words, "nonodestatus");
    if (add_boot_nic(request, words, err) < 0 || add_console(request, words, err) < 0 ||
        add_dump(request, words, err) < 0)
        return -1;
    if (!request->image->version)
        add_for_xcat_initrd(request, words);
    if (request->image->is_labelled)
        strlist_split(words, "security=selinux selinux=1", " ");
    else if (is_red_hat(request->image->os))
        strlist_add(words, "selinux=0");
    if (request->call_port != NOTIFY_PORT)
        strlist_addf(words, NOTIFY_KERNEL_ARGUMENT "%s:%d", address_text(&host->master).text,
                     request->call_port);
    if (request->image->version && add_version(request, words, err) < 0)
        return -1;
    *own_count = words->count;
    if (node_value(request->node, "addkcmdline", &extras, err) < 0 ||
        add_extras(request, extras, words, err) < 0 ||
        add_extras(request, request->image->addkcmdline, words, err) < 0)
        return -1;
    FOR_EACH (word, words)
        length += strlen(*word) + 1;
    if (length > LONGEST_LINE)
        return error_set(
            err, ERR_LIMIT,
            "the kernel command line has %zu bytes, and only %d fit; shorten addkcmdline", length,
            LONGEST_LINE);
    return 0;
}
