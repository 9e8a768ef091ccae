#include "engine/setup/boot_services.h"

#include <unistd.h>

#include "common/file.h"
#include "common/selinux.h"
#include "common/text.h"
#include "db/store/state.h"
#include "engine/boot/dns/dns.h"
#include "engine/daemons/ports.h"
#include "engine/daemons/requests.h"
#include "engine/daemons/units.h"
#include "engine/setup/web_server.h"

enum { HTTP_OK = 200, HTTP_FORBIDDEN = 403 };

static const struct {
    const char *name, *sources[2]; /* Debian's file, and Red Hat's */
} loaders[] = {
    { XNBA_BIOS_PROGRAM, { "/usr/lib/ipxe/undionly.kpxe", "/usr/share/ipxe/undionly.kpxe" } },
    { XNBA_UEFI_PROGRAM,
      { "/usr/lib/ipxe/snponly.efi", "/usr/share/ipxe/ipxe-snponly-x86_64.efi" } },
};

static const char *const daemon_names[] = {
    [DAEMON_DHCP] = "dhcp", [DAEMON_WEB] = "http", [DAEMON_BOOT_SERVER] = "call"
};

/* The test of the daemons at one address. */
struct service_test {
    const struct boot_services *services;
    struct strlist *passed;
    struct check_issues *issues;
    const struct address *address;
    bool has_failed;
};

#define add_fault(issues, kind, service, ...)                                                      \
    check_issues_add(issues, (struct issue_context){ kind, "service", service }, __VA_ARGS__)
#define add_note(issues, kind, service, ...)                                                       \
    check_issues_add(issues, (struct issue_context){ kind, "service", service, SEVERITY_NOTE },    \
                     __VA_ARGS__)

const char *boot_loader_source(const char *loader)
{
    for (size_t i = 0; i < ARRAY_LENGTH(loaders); i++)
        for (size_t j = 0; j < ARRAY_LENGTH(loaders[i].sources); j++)
            if (text_equal(loaders[i].name, loader) && access(loaders[i].sources[j], R_OK) == 0)
                return loaders[i].sources[j];
    return NULL;
}

static bool is_name_server(struct netboot_config *config, const struct address *address)
{
    const struct network *network = networks_containing(&config->networks, address);
    const struct row *row =
        network ? db_enabled_row(config->db, type_table(TYPE_NETWORK), network->name) : NULL;
    const char *text = row ? row_cell(row, "nameservers") : NULL;
    struct strlist names = { 0 };
    bool found = false;

    strlist_split(&names, text ? text : site_value(config->db, "nameservers"), ", ");
    FOR_EACH (name, &names) {
        struct error reported_by_makedhcp;
        struct address server;

        found = found || (netboot_config_resolve(config, *name, address, &server,
                                                 &reported_by_makedhcp) == 0 &&
                          address_equal(&server, address));
    }
    strlist_free(&names);
    return found;
}

int boot_services_read(struct boot_services *services, struct netboot_config *config,
                       const struct settings *settings, struct error *err)
{
    struct dhcp_update dhcp;
    struct init_state init;

    init_state_load(config->db, &init);
    dhcp_update_begin(&dhcp, settings, config->db);
    *services =
        (struct boot_services){ .settings = settings,
                                .addresses = init.addresses,
                                .tftpdir = xstrdup(config->tftpdir),
                                .installdir = xstrdup(config->installdir),
                                .http_port = config->http_port,
                                .dhcp = dhcp.server,
                                .has_dns = state_has(config->db, STATE_SITE, STATE_SITE_DNS) };
    dhcp_update_free(&dhcp);
    if (!services->addresses.count && netboot_config_resolve(config, NULL, &(struct address){ 0 },
                                                             APPEND(&services->addresses), err) < 0)
        return error_set(err, ERR_INPUT, "site.master gives no address; run railyard init");
    /* Any other host's answers would say nothing about this one. */
    FOR_EACH (address, &services->addresses) {
        if (!netboot_own_address(config, address))
            return error_set(err, ERR_INPUT,
                             "nodes boot from %s, but no interface of this host has that address; "
                             "bring it up, or run railyard init --interface NAME",
                             address_text(address).text);
        if (is_name_server(config, address))
            *APPEND(&services->name_servers) = *address;
    }
    return db_status(config->db, err);
}

void boot_services_free(struct boot_services *services)
{
    free(services->addresses.items);
    free(services->name_servers.items);
    free(services->tftpdir);
    free(services->installdir);
    *services = (struct boot_services){ 0 };
}

static const struct web_server *web_server_of(const struct boot_services *services)
{
    return web_server_choose(&services->addresses.items[0], services->http_port);
}

const char *boot_daemon_unit(const struct boot_services *services, enum boot_daemon daemon)
{
    const struct web_server *web;
    const char *unit = NULL;
    struct error unknown;

    if (daemon == DAEMON_BOOT_SERVER)
        return BOOT_SERVER_UNIT;
    if (daemon == DAEMON_WEB)
        return (web = web_server_of(services)) ? web->program : NULL;
    return dhcp_find_unit(services->settings, services->dhcp, &unit, &unknown) == 0 ? unit : NULL;
}

static void find_missing_units(const struct boot_services *services, struct check_issues *issues)
{
    for (enum boot_daemon daemon = 0; units_are_managed() && daemon < DAEMON_COUNT; daemon++) {
        const char *unit = boot_daemon_unit(services, daemon), *service = daemon_names[daemon];
        struct unit_state state;
        struct error err;

        if (!unit)
            continue;
        if (unit_query(unit, &state, &err) < 0)
            add_fault(issues, "not-running", service, "%s", err.text);
        else if (!state.exists)
            add_fault(issues, "missing-package", service,
                      "systemd has no unit %s; install its package", unit);
        else if (state.is_masked)
            add_fault(issues, "not-running", service, "%s is masked; run: systemctl unmask %s",
                      unit, unit);
    }
}

static void find_missing_packages(const struct boot_services *services, struct check_issues *issues)
{
    const struct dhcp_server *dhcp = services->dhcp;

    /* Debian's dnsmasq-base has the program, but not the unit. */
    if (!daemon_is_installed(dhcp->program) ||
        (units_are_managed() && !services->settings->dhcp.file &&
         !boot_daemon_unit(services, DAEMON_DHCP)))
        add_fault(issues, "missing-package", "dhcp", "%s is missing; install the package %s",
                  dhcp->name,
                  dhcp == &dhcp_kea ? "kea-dhcp4-server (Debian) or kea (Red Hat)" : "dnsmasq");
    for (size_t i = 0; i < ARRAY_LENGTH(loaders); i++)
        if (!file_exists_in(services->tftpdir, loaders[i].name) &&
            !boot_loader_source(loaders[i].name))
            add_fault(issues, "missing-package", "tftp",
                      "the boot loaders are missing; install the package ipxe (Debian) or "
                      "ipxe-bootimgs-x86 (Red Hat)");
    if (!web_server_of(services))
        add_fault(issues, "missing-package", "http",
                  "there is no web server; install the package nginx, or else apache2 (Debian) or "
                  "httpd (Red Hat)");
    find_missing_units(services, issues);
}

void boot_services_find_obstacles(const struct boot_services *services, struct check_issues *issues)
{
    const struct web_server *web = web_server_of(services);
    struct error err;

    find_missing_packages(services, issues);
    FOR_EACH (address, &services->addresses) {
        if (port_require_free("udp", address, DHCP_PORT, services->dhcp->program, &err) < 0)
            add_fault(issues, "port-in-use", "dhcp", "%s; stop and disable it", err.text);
        if (services->dhcp == &dhcp_dnsmasq &&
            port_require_free("udp", address, TFTP_PORT, "dnsmasq", &err) < 0)
            add_fault(issues, "port-in-use", "tftp",
                      "%s; stop and disable it, since dnsmasq serves TFTP", err.text);
        if (port_require_free("tcp", address, services->http_port, web ? web->program : "", &err) <
            0)
            add_fault(issues, "port-in-use", "http", "%s; stop it, or set site.httpport", err.text);
        if (port_require_free("tcp", address, (unsigned long)services->settings->boot.port,
                              "railyard", &err) < 0)
            add_fault(issues, "port-in-use", "call",
                      "%s; stop it, or set boot.port in railyard.conf", err.text);
    }
}

/* Reports a failed request, with the state of the daemon's unit if that explains it, and otherwise
 * with the advice. */
static void fail(struct service_test *test, enum boot_daemon daemon, const char *service,
                 const struct error *err, const char *advice)
{
    const char *unit = units_are_managed() ? boot_daemon_unit(test->services, daemon) : NULL;
    struct unit_state state;
    struct error unknown;

    test->has_failed = true;
    if (unit && unit_query(unit, &state, &unknown) == 0 && state.exists && !state.is_active)
        add_fault(test->issues, "not-running", service,
                  "%s; %s is not running: see 'journalctl -u %s', and run railyard init", err->text,
                  unit, unit);
    else
        add_fault(test->issues, "no-answer", service, "%s; %s", err->text,
                  units_are_managed() || err->kind != ERR_NOT_FOUND
                      ? advice
                      : "systemd does not run here, so start the daemon yourself");
}

/* Returns true if the file is there to be asked for. */
static bool has_file(struct service_test *test, const char *service, const char *path)
{
    if (access(path, F_OK) == 0)
        return true;
    test->has_failed = true;
    add_fault(test->issues, "missing-file", service, "%s is missing; run railyard init", path);
    return false;
}

static int compare(const char *path, const struct buffer *fetched, struct error *err)
{
    if (!fetched->length)
        return error_set(err, ERR_INPUT, "the file is empty");
    if (!file_holds(path, fetched))
        return error_set(err, ERR_INPUT, "the answer differs from %s", path);
    return 0;
}

static const char *advice_on_access(void)
{
    return selinux_enforces()
               ? "run railyard init for the SELinux labels, and check that everyone can read the "
                 "file and its directories"
               : "check that everyone can read the file and its directories";
}

static void test_loader(struct service_test *test, const char *loader)
{
    char *path = xasprintf("%s/%s", test->services->tftpdir, loader);
    char *url = xasprintf("tftp://%s/%s", address_text(test->address).text, loader);
    struct buffer content = { 0 };
    struct error err;

    if (has_file(test, "tftp", path)) {
        if (request_tftp(test->address, loader, &content, &err) == 0 &&
            compare(path, &content, &err) == 0) {
            strlist_addf(test->passed, "fetched %s", url);
        } else {
            error_format_prefix(&err, "%s", url);
            fail(test, DAEMON_DHCP, "tftp", &err,
                 test->services->dhcp == &dhcp_kea
                     ? "Kea serves no TFTP, so run a TFTP server for site.tftpdir"
                 : err.kind == ERR_NOT_FOUND
                     ? "check that site.dhcpinterfaces has this interface, and run railyard init"
                     : advice_on_access());
        }
    }
    buffer_free(&content);
    free(url);
    free(path);
}

/* A host cannot get a lease from itself, so this only looks for the server's socket. */
static void test_dhcp(struct service_test *test)
{
    struct strlist programs = { 0 };
    struct error err;

    port_holders("udp", test->address, DHCP_PORT, &programs);
    if (strlist_has(&programs, test->services->dhcp->program) ||
        strlist_has(&programs, PORT_HOLDER_UNKNOWN)) {
        strlist_addf(test->passed, "%s listens for DHCP", programs.items[0]);
    } else {
        error_format(&err, ERR_NOT_FOUND, "%s does not listen on UDP port %d",
                     test->services->dhcp->name, DHCP_PORT);
        fail(test, DAEMON_DHCP, "dhcp", &err, "run railyard init");
    }
    strlist_free(&programs);
    for (size_t i = 0; i < ARRAY_LENGTH(loaders) && !test->has_failed; i++)
        test_loader(test, loaders[i].name);
}

static int fetch(const struct service_test *test, const char *top, const char *name,
                 struct buffer *body, struct error *err)
{
    char *path = xasprintf("%s/%s", top, name);
    int status = request_http(&(struct endpoint){ *test->address, (int)test->services->http_port },
                              path, body, err);

    free(path);
    return status;
}

static void test_web_file(struct service_test *test, const char *top, const char *dir,
                          const char *name)
{
    char *path = xasprintf("%s/%s", dir, name);
    char *url = xasprintf("http://%s:%lu%s/%s", address_text(test->address).text,
                          test->services->http_port, top, name);
    struct buffer body = { 0 };
    struct error err;

    if (has_file(test, "http", path)) {
        int status = fetch(test, top, name, &body, &err);

        if (status >= 0 && status != HTTP_OK)
            error_format(&err, ERR_REFUSED, "the status is %d", status);
        if (status == HTTP_OK && compare(path, &body, &err) == 0) {
            strlist_addf(test->passed, "fetched %s", url);
        } else {
            error_format_prefix(&err, "%s", url);
            fail(test, DAEMON_WEB, "http", &err,
                 status != HTTP_FORBIDDEN ? "run railyard init, and see the web server's log"
                                          : advice_on_access());
        }
    }
    buffer_free(&body);
    free(url);
    free(path);
}

static void test_web(struct service_test *test)
{
    const char *installdir = test->services->installdir;
    struct buffer body = { 0 };
    struct error err;

    test_web_file(test, TFTP_URL_PATH, test->services->tftpdir, TEST_BOOT_FILE);
    if (!test->has_failed)
        test_web_file(test, installdir, installdir, TEST_ROOT_FILE);
    if (!test->has_failed && fetch(test, installdir, TEST_PRIVATE_FILE, &body, &err) == HTTP_OK)
        add_note(test->issues, "exposed-files", "http",
                 "the web server gives anyone every readable file in %s, including scripts and "
                 "unpacked images; remove that from its configuration, and run railyard init",
                 installdir);
    buffer_free(&body);
}

static void test_call(struct service_test *test)
{
    struct endpoint server = { *test->address, test->services->settings->boot.port };
    struct address_text address = address_text(test->address);
    struct error err;

    if (request_boot_call(&server, &err) == 0) {
        strlist_addf(test->passed, "called the boot server at %s:%d", address.text, server.port);
        return;
    }
    error_format_prefix(&err, "%s:%d", address.text, server.port);
    fail(test, DAEMON_BOOT_SERVER, "call", &err,
         err.kind == ERR_NOT_FOUND ? "if boot.listen is set in railyard.conf, add this address to "
                                     "it; then run railyard init"
                                   : "see 'journalctl -u " BOOT_SERVER_UNIT "'");
}

static void test_dns(struct service_test *test)
{
    struct error err;

    if (dns_verify(test->address, &err) == 0)
        strlist_addf(test->passed, "looked up names at %s", address_text(test->address).text);
    else
        add_fault(test->issues, "no-answer", "dns", "%s; run makedns", err.text);
}

/* A site that comes from xCAT names this host as the name server, where named used to run. */
static void find_silent_name_servers(const struct boot_services *services,
                                     struct check_issues *issues)
{
    FOR_EACH (address, &services->name_servers) {
        struct strlist programs = { 0 };

        port_holders("udp", address, DNS_PORT, &programs);
        if (!programs.count)
            add_note(issues, "no-answer", "dns",
                     "the nodes are given %s as their name server, but nothing listens there; run "
                     "makedns",
                     address_text(address).text);
        strlist_free(&programs);
    }
}

static bool test_daemon(const struct boot_services *services, enum boot_daemon daemon,
                        struct strlist *passed, struct check_issues *issues)
{
    static void (*const tests[])(struct service_test *) = {
        [DAEMON_DHCP] = test_dhcp, [DAEMON_WEB] = test_web, [DAEMON_BOOT_SERVER] = test_call
    };
    bool works = true;

    FOR_EACH (address, &services->addresses) {
        struct service_test test = { services, passed, issues, address };

        tests[daemon](&test);
        works = works && !test.has_failed;
    }
    return works;
}

bool boot_daemon_works(const struct boot_services *services, enum boot_daemon daemon)
{
    struct check_issues issues = { 0 };
    struct strlist passed = { 0 };
    bool works = test_daemon(services, daemon, &passed, &issues);

    check_issues_free(&issues);
    strlist_free(&passed);
    return works;
}

/* Notes what works now, or from here, but may not after a reboot or from a node. */
static void add_unit_notes(const struct boot_services *services, struct check_issues *issues)
{
    static const char *const firewalls[] = { "firewalld", "ufw", "nftables" };
    struct unit_state state;
    struct error unknown;

    for (enum boot_daemon daemon = 0; daemon < DAEMON_COUNT; daemon++) {
        const char *unit = boot_daemon_unit(services, daemon);

        if (unit && unit_query(unit, &state, &unknown) == 0 && state.is_active && !state.is_enabled)
            add_note(issues, "not-enabled", daemon_names[daemon],
                     "%s does not start at boot; run: systemctl enable %s", unit, unit);
    }
    for (size_t i = 0; i < ARRAY_LENGTH(firewalls); i++)
        if (unit_query(firewalls[i], &state, &unknown) == 0 && state.is_active)
            add_note(issues, "firewall", firewalls[i],
                     "this test does not pass through %s; let the nodes reach UDP ports 53, 67 and "
                     "69, and TCP ports 53, %lu and %d",
                     firewalls[i], services->http_port, services->settings->boot.port);
    if (!text_equal(services->settings->state_dir, settings_default_state_dir))
        add_note(issues, "other-state", "call",
                 "RAILYARD_STATE is %s; give " BOOT_SERVER_UNIT
                 " the same variable, or it reads %s",
                 services->settings->state_dir, settings_default_state_dir);
}

void boot_services_test(const struct boot_services *services, struct strlist *passed,
                        struct check_issues *issues)
{
    const struct web_server *web = web_server_of(services);
    bool works = true;

    for (enum boot_daemon daemon = 0; daemon < DAEMON_COUNT; daemon++)
        works = test_daemon(services, daemon, passed, issues) && works;
    FOR_EACH (address, &services->addresses)
        if (services->has_dns)
            test_dns(&(struct service_test){ services, passed, issues, address });
    if (!services->has_dns)
        find_silent_name_servers(services, issues);
    strlist_drop_repeats(passed);
    if (!works)
        boot_services_find_obstacles(services, issues);
    if (web && web_server_file_state(web, services) == WEB_FILE_OUT_OF_DATE)
        add_note(issues, "out-of-date", "http", "%s is out of date; run railyard init", web->file);
    if (units_are_managed())
        add_unit_notes(services, issues);
}
