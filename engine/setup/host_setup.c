#include "engine/setup/host_setup.h"

#include <libgen.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/file.h"
#include "common/file_label.h"
#include "common/subprocess.h"
#include "common/text.h"
#include "engine/daemons/dnsmasq_config.h"
#include "engine/daemons/units.h"
#include "engine/setup/boot_labels.h"
#include "engine/setup/web_server.h"
#include "engine/ssh/auth/private_key.h"

#define SETUP_TMP_LIST "init.drafts"
/* This file is in the state directory from before the virtual host is written until the server has
 * read it, so that the next run finishes one that was interrupted in between. */
#define WEB_PENDING "web.pending"
#define LABELS_PENDING "labels.pending" /* This does the same for relabelling the boot files. */

enum { KEYGEN_SECONDS = 60, SETTLE_SECONDS = 10, SETTLE_MICROSECONDS = 200000 };

/* Reports a step as "wrote FILE" or, in a dry run, as "would write FILE". */
static void report(struct host_setup *setup, const char *verb, const char *past, const char *object)
{
    char *line =
        xasprintf("%s%s %s", setup->dry_run ? "would " : "", setup->dry_run ? verb : past, object);

    setup->steps++;
    setup->say(line);
    free(line);
}

static void plan_files(struct host_setup *setup)
{
    static const char *const loaders[] = { XNBA_BIOS_PROGRAM, XNBA_UEFI_PROGRAM };
    const char *tftpdir = setup->services.tftpdir, *installdir = setup->services.installdir;
    const char *const test_files[][2] = { { tftpdir, TEST_BOOT_FILE },
                                          { installdir, TEST_ROOT_FILE },
                                          { installdir, TEST_PRIVATE_FILE } };

    for (size_t i = 0; i < ARRAY_LENGTH(loaders); i++)
        if (!file_exists_in(tftpdir, loaders[i]) && boot_loader_source(loaders[i]))
            file_txn_add(&setup->files, FILE_TXN_COPY, xasprintf("%s/%s", tftpdir, loaders[i]),
                         boot_loader_source(loaders[i]));
    for (size_t i = 0; i < ARRAY_LENGTH(test_files); i++)
        file_txn_add(&setup->files, FILE_TXN_WRITE,
                     xasprintf("%s/%s", test_files[i][0], test_files[i][1]), TEST_FILE_TEXT);
}

/* Adds what the new DHCP file would take from the site's present service, or would clash with. */
static void find_conflicts(const struct host_setup *setup, struct check_issues *obstacles)
{
    const struct issue_context conflict = { "conflict", "service", "dhcp" };
    const struct dhcp_update *dhcp = &setup->dhcp;
    struct dnsmasq_usage usage;
    struct error err;

    if (setup->is_first && dhcp->leaves_out_entries)
        check_issues_add(obstacles, conflict,
                         "nodes on another interface would lose their DHCP entries; give that "
                         "interface too, or remove the entries with makedhcp -d");
    if (!dhcp_update_is_part_of_dnsmasq(dhcp) || !daemon_is_installed("dnsmasq"))
        return;
    usage = dnsmasq_read_usage();
    if (*usage.site_dhcp && !dhcp->is_set_up)
        check_issues_add(obstacles, conflict,
                         "dnsmasq already serves DHCP (%s), and would then keep no leases; remove "
                         "that line, and define the range as the dynamicrange of a network",
                         usage.site_dhcp);
    if (dnsmasq_require_named_interfaces(&err) < 0)
        check_issues_add(obstacles, conflict, "%s", err.text);
    FOR_EACH (item, &dhcp->txn)
        if (item->action == FILE_TXN_WRITE &&
            dnsmasq_test_with(&(struct pairs){ &(struct pair){ item->path, item->text }, 1 },
                              &err) < 0)
            check_issues_add(obstacles, conflict, "dnsmasq would not start with %s: %s", item->path,
                             err.text);
}

/* An imported site.dhcpinterfaces names the interfaces of the former management node. */
static void find_unserved_interfaces(const struct host_setup *setup, struct netboot_config *config,
                                     struct check_issues *obstacles)
{
    struct strlist served = { 0 };

    dhcp_site_interfaces(config, &served);
    FOR_EACH (address, &setup->services.addresses) {
        const char *interface = netboot_own_address(config, address)->interface;

        if (served.count && !strlist_has(&served, interface))
            check_issues_add(obstacles, (struct issue_context){ "conflict", "service", "dhcp" },
                             "site.dhcpinterfaces lacks %s; add it, or clear the key with: chdef "
                             "-t site dhcpinterfaces=",
                             interface);
    }
    strlist_free(&served);
}

int host_setup_plan(struct host_setup *setup, struct db *db, const struct settings *settings,
                    struct check_issues *obstacles, struct error *err)
{
    struct netboot_config config;
    int result = -1;

    dhcp_update_begin(&setup->dhcp, settings, db);
    if (netboot_config_open(&config, db, err) == 0 &&
        boot_services_read(&setup->services, &config, settings, err) == 0 &&
        dhcp_update_adopt(&setup->dhcp, &config, NULL, err) == 0 &&
        dhcp_update_plan(&setup->dhcp, &config, err) == 0)
        result = 0;
    /* The directory becomes part of a regular expression in the web server's rules. */
    if (result == 0 && (strchr(config.installdir, '+') || text_ends_with(config.installdir, "/")))
        result = error_set(err, ERR_INPUT, "site.installdir must not contain '+' or end with '/'");
    if (result == 0) {
        plan_files(setup);
        boot_services_find_obstacles(&setup->services, obstacles);
        find_conflicts(setup, obstacles);
        find_unserved_interfaces(setup, &config, obstacles);
    }
    netboot_config_close(&config);
    return result;
}

/* Returns 1 if the boot server can use the key, which rules out one with a passphrase. Returns 0 if
 * there is no such file, and -1 otherwise. */
static int try_key(const char *path, struct error *err)
{
    struct private_key *key = private_key_load(path, err);
    int found = key ? 1 : err->kind == ERR_NOT_FOUND ? 0 : -1;

    private_key_free(key);
    return found;
}

static int make_key(struct host_setup *setup, const char *path, const char *type, struct error *err)
{
    const struct subprocess_options keygen = {
        .argv = (const char *[]){ "ssh-keygen", "-q", "-t", type, "-N", "", "-f", path, NULL },
        .seconds = KEYGEN_SECONDS,
    };
    char *dir = xstrdup(path);
    int result = 0;

    if (!setup->dry_run &&
        (file_make_dir(dirname(dir), 0700, err) < 0 || subprocess_check(&keygen, NULL, err) < 0))
        result = error_prefix(err, "cannot make %s", path);
    else
        report(setup, "make the SSH key", "made the SSH key", path);
    free(dir);
    return result;
}

static int ensure_key(struct host_setup *setup, struct error *err)
{
    static const char *const types[] = { "ed25519", "ecdsa", "rsa" };
    const char *identity = setup->services.settings->ssh.identity;
    char *paths[ARRAY_LENGTH(types)];
    bool is_absent[ARRAY_LENGTH(types)] = { false }, has_tried = false;
    int found = 0;

    for (size_t i = 0; i < ARRAY_LENGTH(types); i++) {
        paths[i] = identity ? xstrdup(identity)
                            : xasprintf("%s/.ssh/id_%s", settings_home_dir(), types[i]);
        if (found <= 0)
            is_absent[i] = (found = try_key(paths[i], err)) == 0;
    }
    /* In FIPS mode ssh-keygen refuses the first type. */
    for (size_t i = 0; i < ARRAY_LENGTH(types); i++) {
        if (found <= 0 && is_absent[i]) {
            found = make_key(setup, paths[i], types[i], err) < 0 ? -1 : 1;
            has_tried = true;
        }
        free(paths[i]);
    }
    if (found < 0 && !has_tried)
        error_format_prefix(err, "the boot server needs an SSH key without a passphrase");
    return found < 0 ? -1 : 0;
}

static int relabel(struct host_setup *setup, const struct served_dir *dir, const char *pending,
                   bool is_due, struct error *err)
{
    int state = is_due ? BOOT_LABELS_STALE : boot_labels_observe(dir, err);

    if (state < 0 || state == BOOT_LABELS_RIGHT || access(dir->path, F_OK) < 0)
        return state < 0 ? -1 : 0;
    if (!setup->dry_run &&
        (file_replace_private(pending, "", 0, err) < 0 || boot_labels_restore(dir, err) < 0))
        return -1;
    report(setup, "relabel", "relabelled", dir->path);
    return 0;
}

static int ensure_module(struct host_setup *setup, const struct served_dir *tftpdir,
                         const struct served_dir *installdir, struct error *err)
{
    int state = boot_labels_observe(tftpdir, err);

    if (state >= 0 && state != BOOT_LABELS_DENIED)
        state = boot_labels_observe(installdir, err);
    if (state != BOOT_LABELS_DENIED)
        return state < 0 ? -1 : 0;
    if (!setup->dry_run && boot_labels_install_module(tftpdir, installdir, err) < 0)
        return -1;
    report(setup, "install the SELinux module", "installed the SELinux module", POLICY_MODULE);
    return 0;
}

static int set_up_labels(struct host_setup *setup, struct error *err)
{
    const struct boot_services *services = &setup->services;
    const struct served_dir dirs[] = {
        { .path = services->tftpdir,
          .sample = TEST_BOOT_FILE,
          .is_for_dnsmasq = services->dhcp == &dhcp_dnsmasq },
        { .path = services->installdir, .sample = TEST_ROOT_FILE },
    };
    char *pending = xasprintf("%s/" LABELS_PENDING, services->settings->state_dir);
    bool was_interrupted = file_labels_are_set() && access(pending, F_OK) == 0;
    int result = ensure_module(setup, &dirs[0], &dirs[1], err);

    for (size_t i = 0; result == 0 && i < ARRAY_LENGTH(dirs); i++)
        result = relabel(setup, &dirs[i], pending, was_interrupted, err);
    if (result == 0 && !setup->dry_run)
        result = file_remove(pending, err);
    free(pending);
    return result;
}

static int write_files(struct host_setup *setup, struct error *err)
{
    char *scripts = xasprintf("%s/postscripts", setup->services.installdir);
    int result = 0;

    if (!setup->dry_run && (file_txn_stage(&setup->files, setup->services.settings->state_dir,
                                           SETUP_TMP_LIST, err) < 0 ||
                            file_txn_publish(&setup->files, err) < 0))
        result = -1;
    FOR_EACH (item, &setup->files)
        if (result == 0)
            report(setup, "write", "wrote", item->path);
    if (result == 0 && access(scripts, F_OK) < 0 &&
        (setup->dry_run || (result = file_make_dir(scripts, 0755, err)) == 0))
        report(setup, "make", "made", scripts);
    free(scripts);
    return result;
}

static void await_daemon(const struct host_setup *setup, enum boot_daemon daemon)
{
    double deadline = clock_now() + SETTLE_SECONDS;

    while (!setup->dry_run && !boot_daemon_works(&setup->services, daemon) &&
           clock_now() < deadline)
        usleep(SETTLE_MICROSECONDS);
}

static int command_unit(struct host_setup *setup, const char *verb, const char *past,
                        const char *unit, struct error *err)
{
    if (!setup->dry_run && unit_command(verb, unit, err) < 0)
        return error_prefix(err, "cannot %s %s", verb, unit);
    report(setup, verb, past, unit);
    return 0;
}

enum daemon_config { CONFIG_UNCHANGED, CONFIG_CHANGED, CONFIG_JUST_LOADED };

/* Makes the daemon run with its present configuration, now and after a reboot. One that runs but
 * fails its test may have missed a change, so it reads its configuration again too. */
static int ensure_daemon(struct host_setup *setup, enum boot_daemon daemon,
                         enum daemon_config config, struct error *err)
{
    const char *unit = units_are_managed() ? boot_daemon_unit(&setup->services, daemon) : NULL;
    struct unit_state state;
    int result = 0;

    if (!unit)
        return 0;
    if (unit_query(unit, &state, err) < 0 ||
        (!state.is_enabled && command_unit(setup, "enable", "enabled", unit, err) < 0))
        return -1;
    if (config == CONFIG_JUST_LOADED)
        report(setup, "restart", "restarted", unit);
    else if (!state.is_active)
        result = command_unit(setup, "start", "started", unit, err);
    else if (config == CONFIG_UNCHANGED && boot_daemon_works(&setup->services, daemon))
        return 0;
    else if (daemon == DAEMON_WEB)
        result = command_unit(setup, "reload", "reloaded", unit, err);
    else
        result = command_unit(setup, "restart", "restarted", unit, err);
    if (result == 0)
        await_daemon(setup, daemon);
    return result;
}

static int set_up_dhcp(struct host_setup *setup, struct error *err)
{
    struct dhcp_update *dhcp = &setup->dhcp;
    bool changes = dhcp->txn.count || dhcp->is_pending;

    if (!setup->dry_run && (changes || !dhcp->is_set_up) &&
        (dhcp_update_stage(dhcp, err) < 0 || dhcp_update_publish(dhcp, false, err) < 0))
        return -1;
    FOR_EACH (item, &dhcp->txn)
        report(setup, "write", "wrote", item->path);
    if (dhcp->advice)
        setup->say(dhcp->advice);
    return ensure_daemon(setup, DAEMON_DHCP, changes ? CONFIG_JUST_LOADED : CONFIG_UNCHANGED, err);
}

static int write_virtual_host(struct host_setup *setup, const struct web_server *server,
                              enum web_file_state state, const char *pending, struct error *err)
{
    if (state == WEB_FILE_ABSENT && web_server_require_no_site(server, &setup->services, err) < 0) {
        if (!setup->dry_run)
            return -1;
        /* Without the test's files, a dry run cannot see that the site serves them already. */
        setup->say("unless the web server serves the boot files already, init would stop here:");
        setup->say(err->text);
    }
    if (!setup->dry_run && (file_replace_private(pending, "", 0, err) < 0 ||
                            web_server_configure(server, &setup->services, err) < 0))
        return -1;
    report(setup, "write", "wrote", server->file);
    return 0;
}

/* A site whose own configuration serves the boot files already gets no second one. */
static int set_up_web(struct host_setup *setup, struct error *err)
{
    const struct boot_services *services = &setup->services;
    const struct web_server *server =
        web_server_choose(&services->addresses.items[0], services->http_port);
    enum web_file_state state;
    char *pending;
    bool writes;
    int result = 0;

    if (!server)
        return error_set(err, ERR_NOT_FOUND, "the web server is no longer installed");
    pending = xasprintf("%s/" WEB_PENDING, services->settings->state_dir);
    state = web_server_file_state(server, services);
    writes = state == WEB_FILE_OUT_OF_DATE ||
             (state == WEB_FILE_CURRENT && access(pending, F_OK) == 0) ||
             (state == WEB_FILE_ABSENT && !boot_daemon_works(services, DAEMON_WEB));
    if ((writes && write_virtual_host(setup, server, state, pending, err) < 0) ||
        ensure_daemon(setup, DAEMON_WEB, writes ? CONFIG_CHANGED : CONFIG_UNCHANGED, err) < 0 ||
        (!setup->dry_run && file_remove(pending, err) < 0))
        result = -1;
    if (result == 0 && writes && !setup->dry_run && !units_are_managed())
        setup->say("start or reload the web server yourself");
    free(pending);
    return result;
}

int host_setup_apply(struct host_setup *setup, struct error *err)
{
    mode_t mask = umask(022); /* The daemons read the files as users of their own. */
    int result = -1;

    if (ensure_key(setup, err) == 0 && set_up_labels(setup, err) == 0 &&
        write_files(setup, err) == 0 && set_up_dhcp(setup, err) == 0 && set_up_web(setup, err) == 0)
        result = ensure_daemon(setup, DAEMON_BOOT_SERVER, CONFIG_UNCHANGED, err);
    umask(mask);
    return result;
}

void host_setup_free(struct host_setup *setup)
{
    boot_services_free(&setup->services);
    dhcp_update_free(&setup->dhcp);
    file_txn_free(&setup->files);
}
