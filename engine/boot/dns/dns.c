#include "engine/boot/dns/dns.h"

#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/content/digest.h"
#include "common/file.h"
#include "common/text.h"
#include "db/cluster/addresses.h"
#include "db/input/host.h"
#include "db/store/state.h"
#include "engine/boot/init_state.h"
#include "engine/daemons/ports.h"
#include "engine/daemons/requests.h"
#include "engine/daemons/units.h"

#define DNS_TMP_LIST "dns.drafts"

enum { SETTLE_SECONDS = 10, SETTLE_MICROSECONDS = 100000 };

static const struct address loopback = { 4, { 127, 0, 0, 1 } };

/* Splits a line of a hosts file. Returns false unless it has an address and at least one name, and
 * is about another host than the one that reads it. */
static bool read_line(char *line, struct address *address, struct strlist *words)
{
    struct error other_line;

    *strchrnul(line, '#') = '\0';
    strlist_split(words, line, TEXT_BLANKS);
    for (size_t i = 1; i < words->count; i++)
        if (host_name_validate(words->items[i], &other_line) < 0)
            return false;
    return words->count > 1 && address_parse(words->items[0], address, &other_line) == 0 &&
           (address->version != 4 || address->bytes[0] != loopback.bytes[0]);
}

static int read_lines(const char *path, struct strlist *lines, struct error *err)
{
    struct buffer text = { 0 };
    int result = file_read(path, FILE_INPUT_LIMIT, &text, err);

    strlist_split(lines, text_skip_bom(buffer_text(&text)), "\r\n");
    buffer_free(&text);
    return result;
}

static const char *domain_at(const struct netboot_config *config, const struct network *network)
{
    const struct row *row =
        network ? db_enabled_row(config->db, type_table(TYPE_NETWORK), network->name) : NULL;
    const char *domain = row ? row_cell(row, "domain") : NULL;

    domain = domain ? domain : site_value(config->db, "domain");
    return domain ? domain + strspn(domain, ".") : NULL;
}

/* Adds the record of a host that is not a node, unless a node has its address or one of its names.
 * The qualified name comes first, because that is the answer to a reverse question. */
static void add_other_host(struct dns_update *update, const struct netboot_config *config,
                           const struct strlist *taken, char *line)
{
    struct pool *pool = &update->records.pool;
    const struct network *network = NULL;
    struct host_entry entry = { .node = "" };
    struct strlist words = { 0 };

    if (read_line(line, &entry.address, &words))
        network = networks_containing(&config->networks, &entry.address);
    FOR_EACH (word, &words)
        network = strlist_sorted_has(taken, text_lower(*word)) ? NULL : network;
    if (network) {
        const char *domain = domain_at(config, network);
        struct strlist names = { 0 };

        entry.short_name = pool_text(pool, words.items[1]);
        if (domain && !strchr(entry.short_name, '.'))
            strlist_addf(&names, "%s.%s", entry.short_name, domain);
        for (size_t i = 1; i < words.count; i++)
            strlist_add_once(&names, words.items[i]);
        entry.line =
            pool_printf(pool, "%s %s", words.items[0], pool_take(pool, strlist_join(&names, " ")));
        *APPEND(&update->records) = entry;
        strlist_free(&names);
    }
    strlist_free(&words);
}

static int add_other_hosts(struct dns_update *update, const struct netboot_config *config,
                           struct error *err)
{
    struct strlist taken = { 0 }, lines = { 0 };
    struct utsname machine;
    int result = 0;

    FOR_EACH (record, &update->records)
        strlist_split(&taken, text_lower(pool_text(&update->records.pool, record->line)), " ");
    strlist_sort_unique(&taken);
    if (read_lines(update->settings->hosts_file, &lines, err) < 0 && err->kind != ERR_NOT_FOUND)
        result = -1;
    if (uname(&machine) == 0 && !text_starts_with(machine.nodename, "localhost"))
        strlist_addf(&lines, "%s %.*s", address_text(&update->server).text,
                     (int)strcspn(machine.nodename, "."), machine.nodename);
    FOR_EACH (line, &lines)
        add_other_host(update, config, &taken, *line);
    strlist_free(&taken);
    strlist_free(&lines);
    return result;
}

static int add_domain(struct strlist *zones, const char *domain, struct error *err)
{
    if (domain && host_name_validate(domain, err) < 0)
        return error_prefix(err, "domain");
    if (domain)
        strlist_add(zones, domain);
    return 0;
}

/* Reverse zones end at whole bytes, so a network of another size has several. One that is smaller
 * than /24 has none, since the rest of its zone belongs to others. */
static void add_reverse_zones(struct strlist *zones, const struct subnet *subnet)
{
    int last = (subnet->prefix + 7) / 8 - 1;

    if (subnet->address.version != 4 || subnet->prefix < 8 || subnet->prefix > 24)
        return;
    for (int step = 0; step < 1 << (8 * (last + 1) - subnet->prefix); step++) {
        struct buffer zone = { 0 };

        for (int i = last; i >= 0; i--)
            buffer_printf(&zone, "%d.", subnet->address.bytes[i] + (i == last ? step : 0));
        buffer_add_text(&zone, "in-addr.arpa");
        strlist_add_owned(zones, buffer_take(&zone));
    }
}

/* What dnsmasq serves: the networks in which nodes have addresses. */
struct dns_scope {
    struct strlist zones, interfaces;
};

static int read_scope(struct netboot_config *config, struct dns_scope *scope, struct error *err)
{
    enum { HAS_NODES = 1, BOOTS_NODES = 2 };
    const struct networks *networks = &config->networks;
    unsigned char *uses = xcalloc(networks->count, 1);
    const struct network *network;
    struct address_index index = { 0 };
    struct init_state init;
    bool interfaces_given;
    int result = add_domain(&scope->zones, domain_at(config, NULL), err);

    address_index_read(config->db, &index);
    init_state_load(config->db, &init);
    /* Once init has been given the interfaces, a node's address opens no other one. */
    FOR_EACH (claim, &index.claims)
        if (claim->kind != CLAIM_MASTER &&
            (network = networks_containing(networks, &claim->address)))
            uses[network - networks->items] |=
                HAS_NODES | (claim->kind == CLAIM_IP && !init.addresses.count ? BOOTS_NODES : 0);
    FOR_EACH (address, &init.addresses)
        if ((network = networks_containing(networks, address)))
            uses[network - networks->items] |= HAS_NODES | BOOTS_NODES;
    dhcp_site_interfaces(config, &scope->interfaces);
    interfaces_given = scope->interfaces.count;
    for (size_t i = 0; result == 0 && i < networks->count; i++) {
        if (!uses[i])
            continue;
        result = add_domain(&scope->zones, domain_at(config, &networks->items[i]), err);
        add_reverse_zones(&scope->zones, &networks->items[i].subnet);
        FOR_EACH (own, &config->own)
            if (!interfaces_given && uses[i] & BOOTS_NODES &&
                subnet_contains(&networks->items[i].subnet, &own->subnet.address))
                strlist_add(&scope->interfaces, own->interface);
    }
    strlist_sort_unique(&scope->zones);
    strlist_sort_unique(&scope->interfaces);
    address_index_free(&index);
    free(init.addresses.items);
    free(uses);
    return result;
}

/* Chooses site.master, or else the first address on one of the interfaces. */
static int choose_server(struct dns_update *update, struct netboot_config *config,
                         const struct strlist *interfaces, struct error *err)
{
    struct address master = { 0 };
    struct error unset;

    (void)netboot_config_resolve(config, NULL, &(struct address){ 0 }, &master, &unset);
    FOR_EACH (name, interfaces)
        if (!boot_word_is_plain(*name))
            return error_set(err, ERR_INPUT, "'%.100s' is not a valid interface name", *name);
    FOR_EACH (own, &config->own)
        if (strlist_has(interfaces, own->interface) &&
            (!update->server.version || address_equal(&own->subnet.address, &master)))
            update->server = own->subnet.address;
    if (!update->server.version)
        return error_set(err, ERR_NOT_FOUND,
                         "this host has no address in a defined network that has nodes; run "
                         "railyard init, or see makenetworks");
    return 0;
}

static int add_forwarders(struct db *db, struct buffer *text, struct error *err)
{
    struct strlist forwarders = { 0 };
    struct address address;
    int result = 0;

    strlist_split(&forwarders, site_value(db, "forwarders"), ", ");
    if (forwarders.count)
        buffer_add_text(text, "no-resolv\n");
    for (size_t i = 0; result == 0 && i < forwarders.count; i++)
        if (address_parse(forwarders.items[i], &address, err) < 0)
            result = error_prefix(err, "site.forwarders");
        else
            buffer_printf(text, "server=%s\n", address_text(&address).text);
    strlist_free(&forwarders);
    return result;
}

static int write_options(struct dns_update *update, struct db *db, const struct dns_scope *scope,
                         struct error *err)
{
    struct dnsmasq_usage usage = dnsmasq_read_usage();
    struct buffer *text = &update->options;

    buffer_add_text(text, DNSMASQ_OWN_HEADER "makedns, which replaces this file.\n");
    if (!update->shares_dhcp) {
        buffer_add_text(text, usage.binds_interfaces ? "" : "bind-dynamic\n");
        FOR_EACH (interface, &scope->interfaces)
            buffer_printf(text, "interface=%s\n", *interface);
    }
    /* The hosts file often gives this host's name a loopback address, which would mislead nodes. A
     * site that has its own DNS in dnsmasq keeps it as it is. */
    if (!update->settings->dhcp.keep_dns && !*usage.site_dns)
        buffer_add_text(text, "no-hosts\ndomain-needed\n");
    buffer_add_text(text, "addn-hosts=" DNS_RECORDS_FILE "\n");
    FOR_EACH (zone, &scope->zones)
        buffer_printf(text, "local=/%s/\n", *zone);
    return add_forwarders(db, text, err);
}

static int check_site(struct db *db, struct error *err)
{
    bool external = false;

    if (site_value(db, "externaldns"))
        (void)text_to_flag(site_value(db, "externaldns"), &external);
    if (external)
        return error_set(err, ERR_REFUSED,
                         "site.externaldns is set, but Railyard updates no other name server");
    if (site_value(db, "dnsinterfaces"))
        db_warn(db, "site.dnsinterfaces is not used; dnsmasq answers on the interfaces on which "
                    "makedhcp would have it serve DHCP");
    return 0;
}

static void set_state(struct db *db, const char *digest)
{
    json_t *state = json_must(json_pack("{ss}", "digest", digest));

    state_set(db, STATE_SITE, STATE_SITE_DNS, state);
    json_decref(state);
}

/* The state has the digest of the options with which dnsmasq was last started. */
static int plan_files(struct dns_update *update, struct netboot_config *config, struct error *err)
{
    json_t *state = state_get(config->db, STATE_SITE, STATE_SITE_DNS);

    file_txn_add(&update->txn, FILE_TXN_WRITE, xstrdup(DNS_OPTIONS_FILE), update->options.data);
    update->needs_restart =
        update->txn.count || !text_equal(json_string_value(json_object_get(state, "digest")),
                                         digest_of_text(update->options.data).text);
    json_decref(state);
    if (!update->shares_dhcp)
        return 0;
    set_state(config->db, ""); /* With it, makedhcp's file leaves DNS on. */
    return dhcp_update_adopt(&update->dhcp, config, NULL, err) < 0
               ? -1
               : dhcp_update_plan(&update->dhcp, config, err);
}

int dns_update_plan(struct dns_update *update, struct netboot_config *config,
                    const struct settings *settings, const struct strlist *nodes,
                    enum hosts_action action, struct error *err)
{
    const struct hosts_style style = { .long_name_first = true,
                                       .qualified_aliases = true,
                                       .removing = action == HOSTS_REMOVE,
                                       .file = settings->hosts_file };
    struct dns_scope scope = { 0 };
    int result = -1;

    *update = (struct dns_update){ settings, action };
    if (action == HOSTS_REMOVE && access(DNS_RECORDS_FILE, F_OK) < 0)
        return error_errno(err, "there are no records to remove: " DNS_RECORDS_FILE);
    dhcp_update_begin(&update->dhcp, settings, config->db);
    update->shares_dhcp = dhcp_update_is_part_of_dnsmasq(&update->dhcp) &&
                          (update->dhcp.is_set_up || access(update->dhcp.file, F_OK) == 0);
    if (check_site(config->db, err) == 0 && read_scope(config, &scope, err) == 0 &&
        choose_server(update, config, &scope.interfaces, err) == 0 &&
        write_options(update, config->db, &scope, err) == 0 &&
        host_entries_make(config->db, nodes, &style, &update->records, err) == 0 &&
        (action != HOSTS_START_ANEW || add_other_hosts(update, config, err) == 0) &&
        plan_files(update, config, err) == 0)
        result = db_status(config->db, err);
    strlist_free(&scope.zones);
    strlist_free(&scope.interfaces);
    return result;
}

int dns_update_describe(const struct dns_update *update, struct buffer *lines, struct error *err)
{
    file_txn_describe(&update->txn, lines);
    FOR_EACH (item, &update->dhcp.txn)
        buffer_printf(lines, "would update %s\n", item->path);
    return hosts_file_apply(DNS_RECORDS_FILE, &update->records, update->action, lines, err);
}

/* dnsmasq would not start again if it could not have the port, and DHCP would end with it. */
static int check_host(const struct dns_update *update, struct error *err)
{
    struct pairs files = { 0 };
    int result;

    if (settings_xcat_is_active(update->settings))
        return error_set(err, ERR_REFUSED,
                         "xCAT is installed and runs DNS here; set take_over = true in "
                         "railyard.conf");
    if (!daemon_is_installed("dnsmasq"))
        return error_set(err, ERR_NOT_FOUND, "dnsmasq is missing; install the package dnsmasq");
    if (port_require_free("udp", &update->server, DNS_PORT, "dnsmasq", err) < 0 ||
        port_require_free("udp", &loopback, DNS_PORT, "dnsmasq", err) < 0)
        return error_prefix(err, "another name server is in the way");
    if (dnsmasq_require_named_interfaces(err) < 0)
        return -1;
    pairs_set(&files, DNS_OPTIONS_FILE, update->options.data);
    FOR_EACH (item, &update->dhcp.txn)
        if (item->action == FILE_TXN_WRITE)
            pairs_set(&files, item->path, item->text);
    result = dnsmasq_test_with(&files, err);
    pairs_free(&files);
    return result;
}

static int store(const struct dns_update *update, bool has_started, struct error *err)
{
    struct db *db = db_open(update->settings->state_dir, DB_UPDATE, err);
    int result;

    if (!db)
        return -1;
    set_state(db, has_started ? digest_of_text(update->options.data).text : "");
    result = db_commit(db, NULL, err);
    db_close(db);
    return result;
}

static int write_files(struct dns_update *update, struct error *err)
{
    if (check_host(update, err) < 0 ||
        file_txn_stage(&update->txn, update->settings->state_dir, DNS_TMP_LIST, err) < 0 ||
        (update->shares_dhcp && dhcp_update_stage(&update->dhcp, err) < 0) ||
        hosts_file_apply(DNS_RECORDS_FILE, &update->records, update->action, NULL, err) < 0)
        return error_prefix(err, "nothing was changed");
    if (update->needs_restart && store(update, false, err) < 0)
        return -1;
    return file_txn_publish(&update->txn, err);
}

static int verify_soon(const struct address *server, struct error *err)
{
    double deadline = clock_now() + SETTLE_SECONDS;

    while (dns_verify(server, err) < 0) {
        if (clock_now() > deadline)
            return error_prefix(err, "wrote the files, but dnsmasq does not answer from them");
        usleep(SETTLE_MICROSECONDS);
    }
    return 0;
}

int dns_update_apply(struct dns_update *update, struct error *err)
{
    const char *unit = update->shares_dhcp && update->settings->dhcp.service
                           ? update->settings->dhcp.service
                           : "dnsmasq";
    bool dhcp_restarts = update->shares_dhcp && (update->dhcp.txn.count || update->dhcp.is_pending);
    struct unit_state state = { 0 };

    if (write_files(update, err) < 0 ||
        (dhcp_restarts && dhcp_update_publish(&update->dhcp, false, err) < 0) ||
        (units_are_managed() && unit_query(unit, &state, err) < 0))
        return -1;
    if (!state.exists) {
        update->advice = xstrdup("wrote the files; restart dnsmasq yourself");
        return 0;
    }
    if ((!dhcp_restarts || update->dhcp.advice) &&
        unit_command(update->needs_restart || dhcp_restarts ? "restart" : "reload-or-restart", unit,
                     err) < 0)
        return error_prefix(err, "wrote the files, but cannot restart %s", unit);
    if (update->needs_restart && store(update, true, err) < 0)
        return -1;
    if (!state.is_enabled)
        update->advice = xasprintf("to have it start at boot, run: systemctl enable %s", unit);
    return verify_soon(&update->server, err);
}

void dns_update_free(struct dns_update *update)
{
    host_entries_free(&update->records);
    buffer_free(&update->options);
    dhcp_update_free(&update->dhcp);
    file_txn_free(&update->txn);
    free(update->advice);
    *update = (struct dns_update){ 0 };
}

static int expect(const struct address *server, const char *question, enum dns_type type,
                  const char *wanted, struct error *err)
{
    struct strlist answers = { 0 };
    int result = request_dns(server, question, type, &answers, err);

    FOR_EACH (answer, &answers)
        text_lower(*answer);
    if (result == 0 && (wanted ? !strlist_has(&answers, wanted) : !answers.count))
        result = error_set(err, ERR_NOT_FOUND, "the answer is %s",
                           answers.count ? answers.items[0] : "empty");
    strlist_free(&answers);
    return result < 0 ? error_prefix(err, "asked %s for %s", address_text(server).text, question)
                      : 0;
}

/* Returns 1 if the line is a record that the server gives, 0 if it is no IPv4 record, or -1. Any
 * name will do in reverse, since a site's own hosts file can come first. */
static int verify_line(const struct address *server, char *line, struct error *err)
{
    struct strlist words = { 0 };
    struct address address;
    int result = read_line(line, &address, &words) && address.version == 4;

    if (result) {
        const unsigned char *bytes = address.bytes;
        char *reverse =
            xasprintf("%d.%d.%d.%d.in-addr.arpa", bytes[3], bytes[2], bytes[1], bytes[0]);

        if (expect(server, words.items[1], DNS_A, words.items[0], err) < 0 ||
            expect(server, reverse, DNS_PTR, NULL, err) < 0)
            result = -1;
        free(reverse);
    }
    strlist_free(&words);
    return result;
}

int dns_verify(const struct address *server, struct error *err)
{
    struct strlist lines = { 0 };
    int first = read_lines(DNS_RECORDS_FILE, &lines, err), last = 0;

    for (size_t i = 0; first == 0 && i < lines.count; i++)
        first = verify_line(server, lines.items[i], err);
    for (size_t i = lines.count; first > 0 && last == 0 && i--;)
        last = verify_line(server, lines.items[i], err);
    strlist_free(&lines);
    if (first == 0)
        return expect(server, "localhost", DNS_A, NULL, err);
    return first < 0 || last < 0 ? -1 : 0;
}
