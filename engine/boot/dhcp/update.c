#include "engine/boot/dhcp/update.h"

#include <string.h>
#include <unistd.h>

#include "common/content/digest.h"
#include "common/file.h"
#include "common/subprocess.h"
#include "common/text.h"
#include "db/objects/names.h"
#include "db/store/state.h"
#include "engine/boot/init_state.h"
#include "engine/daemons/dnsmasq_config.h"
#include "engine/daemons/units.h"

enum { QUERY_SECONDS = 30 };

static int choose_server(struct dhcp_update *update, struct db *db, struct error *err)
{
    const char *name = site_value(db, "dhcpbackend");

    update->server = text_equal_nocase(name, dhcp_kea.name) ? &dhcp_kea : &dhcp_dnsmasq;
    update->file = update->settings->dhcp.file ? update->settings->dhcp.file : update->server->file;
    if (name && !text_equal_nocase(name, update->server->name) && !text_equal_nocase(name, "auto"))
        return error_set(err, ERR_REFUSED,
                         "site.dhcpbackend is '%.100s'; Railyard configures dnsmasq or kea", name);
    return 0;
}

void dhcp_update_begin(struct dhcp_update *update, const struct settings *settings, struct db *db)
{
    json_t *server = state_get(db, STATE_SITE, STATE_SITE_DHCP);
    struct error reported_by_plan;

    *update = (struct dhcp_update){ settings, .is_set_up = server,
                                    .is_pending = json_is_true(json_object_get(server, "pending")),
                                    .digest = json_to_text(json_object_get(server, "digest")) };
    json_decref(server);
    (void)choose_server(update, db, &reported_by_plan);
    dhcp_hosts_load(db, &update->hosts);
    dhcp_hosts_nodes(&update->hosts, &update->loaded);
}

/* Lists the MACs in a configuration file. Both servers' files write a MAC as struct boot_port
 * does. */
static void find_macs(const char *text, struct strlist *macs)
{
    for (size_t length; *text; text += length ? length : 1)
        if ((length = strspn(text, TEXT_HEX_DIGITS ":")) == strlen("02:00:00:00:00:01"))
            strlist_add_owned(macs, xstrndup(text, length));
    strlist_sort_unique(macs);
}

/* Lists the nodes that have no saved entry but have one of these MACs. A MAC that belongs to some
 * saved entry does not count. */
static void find_unsaved_nodes(const struct dhcp_update *update, struct db *db,
                               const struct strlist *macs, struct strlist *unsaved)
{
    struct strlist nodes = { 0 }, stored = { 0 };

    FOR_EACH (host, &update->hosts)
        FOR_EACH (mac, &host->macs)
            strlist_add(&stored, *mac);
    strlist_sort(&stored);
    object_names(db, TYPE_NODE, &nodes);
    FOR_EACH (name, &nodes) {
        struct error has_no_entry;
        struct boot_host host;
        struct object node;

        if (strlist_sorted_has(&update->loaded, *name))
            continue;
        object_open(&node, db, TYPE_NODE, *name);
        (void)boot_host_read(&node, &host, &has_no_entry);
        FOR_EACH (port, &host.ports)
            if (strlist_sorted_has(macs, port->mac) && !strlist_sorted_has(&stored, port->mac))
                strlist_add(unsaved, *name);
        free(host.ports.items);
        object_close(&node);
    }
    strlist_sort_unique(unsaved);
    strlist_free(&nodes);
    strlist_free(&stored);
}

int dhcp_update_adopt(struct dhcp_update *update, struct netboot_config *config,
                      const struct strlist *leaving, struct error *err)
{
    struct strlist macs = { 0 }, unsaved = { 0 };
    struct node_bucket *faults = NULL;
    struct buffer file = { 0 };
    struct error not_ours;
    int result = 0;

    if (file_read(update->file, FILE_INPUT_LIMIT, &file, &not_ours) == 0 &&
        text_starts_with(buffer_text(&file), "# " DHCP_HEADER) &&
        !text_equal(digest_of_text(file.data).text, update->digest)) {
        find_macs(file.data, &macs);
        find_unsaved_nodes(update, config->db, &macs, &unsaved);
    }
    if (macs.count)
        result = db_require_nodes(config->db, update->file, "entries", err);
    if (unsaved.count) {
        update->is_set_up = true;
        dhcp_hosts_refresh(&update->hosts, config, &unsaved, false, &faults);
    }
    for (const struct node_bucket *fault = faults; fault; fault = fault->hh.next)
        FOR_EACH (node, &fault->nodes)
            if (result == 0 && !(leaving && strlist_sorted_has(leaving, *node)))
                result =
                    error_set(err, ERR_INPUT,
                              "%s has an entry for %s that the database lacks and that cannot be "
                              "made again: %s. Correct that, or remove the entry with makedhcp -d",
                              update->file, *node, fault->key);
    node_buckets_free(&faults);
    strlist_free(&macs);
    strlist_free(&unsaved);
    buffer_free(&file);
    return result;
}

/* Backs up a configuration file that Railyard did not write. The backup's name ends in "~", so that
 * dnsmasq skips it. */
static void keep_foreign_file(struct dhcp_update *update)
{
    struct buffer old = { 0 };
    struct error missing;

    if (file_read(update->file, FILE_INPUT_LIMIT, &old, &missing) == 0 && old.length &&
        !text_starts_with(old.data, "# " DHCP_HEADER))
        file_txn_add(&update->txn, FILE_TXN_COPY, xasprintf("%s.before-railyard~", update->file),
                     update->file);
    buffer_free(&old);
}

bool dhcp_update_is_part_of_dnsmasq(const struct dhcp_update *update)
{
    return update->server == &dhcp_dnsmasq && dnsmasq_reads(update->file);
}

/* The file counts too, since a database that was restored may know nothing of makedns. */
static bool serves_dns(struct db *db)
{
    struct init_state init;

    init_state_load(db, &init);
    free(init.addresses.items);
    return init.keeps_dns || state_has(db, STATE_SITE, STATE_SITE_DNS) ||
           access(DNS_OPTIONS_FILE, F_OK) == 0;
}

int dhcp_update_plan(struct dhcp_update *update, struct netboot_config *config, struct error *err)
{
    struct dhcp_model model = { 0 };
    struct buffer text = { 0 };
    int result = -1;

    if (choose_server(update, config->db, err) == 0 &&
        dhcp_model_make(&model, config, &update->hosts, err) == 0 &&
        db_status(config->db, err) == 0) {
        struct dnsmasq_usage usage = dhcp_update_is_part_of_dnsmasq(update)
                                         ? dnsmasq_read_usage()
                                         : (struct dnsmasq_usage){ 0 };

        model.keep_dns = update->settings->dhcp.keep_dns ||
                         (dhcp_update_is_part_of_dnsmasq(update) && serves_dns(config->db));
        model.binds_interfaces = usage.binds_interfaces;
        model.has_site_ranges = *usage.site_dhcp;
        update->leaves_out_entries = model.leaves_out_entries;
        update->server->write(&model, &text);
        free(update->digest);
        update->digest = xstrdup(digest_of_text(buffer_text(&text)).text);
        keep_foreign_file(update);
        file_txn_add(&update->txn, FILE_TXN_WRITE, xstrdup(update->file), buffer_text(&text));
        result = 0;
    }
    dhcp_model_free(&model);
    buffer_free(&text);
    return result;
}

/* Refuses to write either server's default file while xCAT is active. That includes dnsmasq's,
 * since two DHCP servers would then answer the same nodes. */
static int check_permission(const struct dhcp_update *update, struct error *err)
{
    const struct settings *settings = update->settings;

    if (settings_xcat_is_active(settings) &&
        (text_equal(update->file, dhcp_kea.file) || text_equal(update->file, dhcp_dnsmasq.file)))
        return error_set(err, ERR_REFUSED,
                         "xCAT is installed and runs DHCP here; in railyard.conf, set take_over = "
                         "true or another dhcp.file");
    return 0;
}

static int test_file(const struct dhcp_server *server, const char *path, struct error *err)
{
    const char *argv[5] = { server->program };
    size_t count = 1;

    for (size_t i = 0; i < ARRAY_LENGTH(server->test_flags) && server->test_flags[i]; i++)
        argv[count++] = server->test_flags[i];
    argv[count] = path;
    return subprocess_check(&(struct subprocess_options){ .argv = argv, .seconds = QUERY_SECONDS },
                            NULL, err);
}

static int test_with_other_files(const struct file_txn_item *item, struct error *err)
{
    return dnsmasq_test_with(&(struct pairs){ &(struct pair){ item->path, item->text }, 1 }, err);
}

static const char *after_lines(const char *text, size_t count)
{
    for (; count && *text; count--) {
        text = strchrnul(text, '\n');
        text += *text != '\0';
    }
    return text;
}

/* Tests a long file in parts. Each part is written next to the new file, where a server confined by
 * SELinux or AppArmor can read it. */
static int test_in_parts(const struct dhcp_server *server, const struct file_txn_item *item,
                         struct error *err)
{
    char *path = xasprintf("%s~", item->staged.tmp);
    int result = 0;

    for (const char *part = item->text, *end; result == 0 && *part; part = end) {
        end = after_lines(part, server->lines_a_test);
        result = file_replace(path, part, (size_t)(end - part), 0644, err) < 0
                     ? -1
                     : test_file(server, path, err);
    }
    if (unlink(path) < 0 && result == 0)
        result = error_errno(err, "cannot remove %s", path);
    free(path);
    return result;
}

int dhcp_update_stage(struct dhcp_update *update, struct error *err)
{
    const struct dhcp_server *server = update->server;

    if (check_permission(update, err) < 0 ||
        file_txn_stage(&update->txn, update->settings->state_dir, DHCP_TMP_LIST, err) < 0)
        return -1;
    FOR_EACH (item, &update->txn) {
        bool is_long = item->action == FILE_TXN_WRITE && server->lines_a_test &&
                       *after_lines(item->text, server->lines_a_test);

        if (item->action != FILE_TXN_WRITE)
            continue;
        if ((is_long ? test_in_parts(server, item, err)
                     : test_file(server, item->staged.tmp, err)) < 0 ||
            (dhcp_update_is_part_of_dnsmasq(update) && test_with_other_files(item, err) < 0))
            return error_prefix(err, "%s stays as it is, since the new one did not pass the test",
                                update->file);
    }
    return 0;
}

int dhcp_find_unit(const struct settings *settings, const struct dhcp_server *server,
                   const char **unit, struct error *err)
{
    *unit = settings->dhcp.service;
    if ((settings->dhcp.file && !text_equal(settings->dhcp.file, server->file)) ||
        !units_are_managed())
        return 0;
    for (size_t i = 0; !*unit && i < ARRAY_LENGTH(server->units) && server->units[i]; i++) {
        struct unit_state state;

        if (unit_query(server->units[i], &state, err) < 0)
            return -1;
        *unit = state.exists ? server->units[i] : NULL;
    }
    return 0;
}

static int store(const struct dhcp_update *update, bool with_hosts, struct error *err)
{
    struct db *db = db_open(update->settings->state_dir, DB_UPDATE, err);
    json_t *server;
    int result;

    if (!db)
        return -1;
    if (with_hosts)
        dhcp_hosts_store(db, &update->hosts, &update->loaded);
    server =
        json_must(json_pack("{sb, ss}", "pending", update->is_pending, "digest", update->digest));
    state_set(db, STATE_SITE, STATE_SITE_DHCP, server);
    json_decref(server);
    result = db_commit(db, NULL, err);
    db_close(db);
    return result;
}

int dhcp_update_publish(struct dhcp_update *update, bool restart, struct error *err)
{
    const char *unit;

    update->is_pending = update->is_pending || restart || update->txn.count;
    if (store(update, true, err) < 0 || file_txn_publish(&update->txn, err) < 0)
        return -1;
    if (!update->is_pending)
        return 0;
    if (dhcp_find_unit(update->settings, update->server, &unit, err) < 0)
        return error_prefix(err, "wrote %s, but cannot restart %s", update->file,
                            update->server->program);
    if (!unit)
        update->advice = xasprintf("wrote %s; restart %s yourself, or name its unit as "
                                   "dhcp.service in railyard.conf",
                                   update->file, update->server->program);
    else if (unit_command("restart", unit, err) < 0)
        return error_prefix(err, "wrote %s, but cannot restart %s", update->file, unit);
    update->is_pending = false;
    return store(update, false, err);
}

void dhcp_update_free(struct dhcp_update *update)
{
    dhcp_hosts_free(&update->hosts);
    file_txn_free(&update->txn);
    strlist_free(&update->loaded);
    free(update->digest);
    free(update->advice);
    *update = (struct dhcp_update){ 0 };
}
