/* commands.c - implements check_commands(). It calls each command's own planning code without
 * writing anything, so that the check cannot disagree with the command. */
#include <string.h>

#include "common/text.h"
#include "db/objects/names.h"
#include "db/store/history.h"
#include "db/store/state.h"
#include "engine/boot/dhcp/update.h"
#include "engine/boot/dns/dns.h"
#include "engine/boot/nodeset/bootloaders.h"
#include "engine/boot/nodeset/nodeset.h"
#include "engine/boot/nodeset/prescripts.h"
#include "engine/boot/nodeset/tftp_dirs.h"
#include "engine/boot/nodeset/unused_settings.h"
#include "engine/check/check.h"
#include "engine/hosts/hostsfile.h"
#include "engine/image/image.h"
#include "engine/job/job_inspect.h"

#define OUT_OF_DATE "out-of-date"

struct command_checker {
    struct db *db; /* a private handle, since planning changes rows and adds warnings */
    const struct settings *settings;
    const struct strlist *nodes;
    bool whole;
    struct check_issues *issues;
    /* Nodes for which the other checks have already reported an error, sorted. */
    struct strlist faulty, faulty_scripts; /* the nodes that earlier checks have found faults in */
    struct netboot_config config;
};

static const char *text_of(struct object *node, const char *attribute)
{
    return object_text(node, attribute_named(TYPE_NODE, attribute), NULL);
}

static void add_for_nodes(struct command_checker *checker, const struct strlist *nodes,
                          const char *kind, enum issue_severity severity, const char *text)
{
    FOR_EACH (node, nodes)
        check_issues_add(checker->issues, (struct issue_context){ kind, "node", *node, severity },
                         "%s", text);
}

/* Adds an issue for each bucket of nodes that a command refuses, and frees the buckets. */
static void add_groups(struct command_checker *checker, struct node_bucket **faults,
                       const char *kind, enum issue_severity severity, const char *command)
{
    for (const struct node_bucket *fault = *faults; fault; fault = fault->hh.next) {
        char *text = xasprintf("%s refuses it: %s", command, fault->key);

        add_for_nodes(checker, &fault->nodes, kind, severity, text);
        free(text);
    }
    node_buckets_free(faults);
}

static void on_run_fault(void *context, const char *node, enum inspected_part part,
                         const char *text)
{
    static const char *const kinds[] = {
        [INSPECTED_DEFINITION] = "bad-script",       [INSPECTED_SCRIPTS] = "bad-script",
        [INSPECTED_VARIABLES] = "large-environment", [INSPECTED_KEYS] = "bad-key",
        [INSPECTED_IMAGE] = "unknown-image",         [INSPECTED_FILES] = "bad-synclist",
        [INSPECTED_PACKAGES] = "bad-pkglist",
    };
    struct command_checker *checker = context;

    /* The checks of the definitions have already reported such a fault in their own words. */
    if ((part == INSPECTED_DEFINITION && strlist_sorted_has(&checker->faulty, node)) ||
        (part == INSPECTED_SCRIPTS && strlist_sorted_has(&checker->faulty_scripts, node)))
        return;
    check_issues_add(checker->issues, (struct issue_context){ kinds[part], "node", node }, "%s",
                     text);
}

static int check_runs(struct command_checker *checker, struct error *err)
{
    struct strlist notes = { 0 };
    int result = job_builder_inspect(checker->settings, checker->db, checker->nodes,
                                     &(struct job_inspector){ on_run_fault, checker }, &notes, err);

    FOR_EACH (note, &notes)
        check_issues_add(
            checker->issues,
            (struct issue_context){ "unused-file", "command", "updatenode", SEVERITY_NOTE }, "%s",
            *note);
    strlist_free(&notes);
    return result;
}

static void compare_hosts_file(struct command_checker *checker, const struct host_entries *entries)
{
    struct strlist former = { 0 }, differing = { 0 }, left = { 0 };
    const char *path = checker->settings->hosts_file;
    struct error unreadable;

    if (checker->whole)
        history_former_nodes(checker->db, &former);
    if (hosts_file_compare(path, state_has(checker->db, STATE_SITE, STATE_SITE_HOSTS), entries,
                           &former, &differing, &left, &unreadable) < 0)
        check_issues_add(checker->issues,
                         (struct issue_context){ "bad-file", "command", "makehosts" }, "%s",
                         unreadable.text);
    FOR_EACH (node, &differing)
        check_issues_add(checker->issues,
                         (struct issue_context){ OUT_OF_DATE, "node", *node, SEVERITY_NOTE },
                         "its lines in %s are out of date; run makehosts", path);
    FOR_EACH (node, &left)
        check_issues_add(checker->issues,
                         (struct issue_context){ OUT_OF_DATE, "node", *node, SEVERITY_NOTE },
                         "it is no longer defined, so its lines in %s are out of date; delete "
                         "them, or rewrite the whole file with makehosts -n",
                         path);
    strlist_free(&former);
    strlist_free(&differing);
    strlist_free(&left);
}

static void compare_dns_records(struct command_checker *checker, const struct host_entries *entries)
{
    struct strlist former = { 0 }, stale = { 0 };
    struct error unreadable;

    if (checker->whole)
        history_former_nodes(checker->db, &former);
    if (hosts_file_compare(DNS_RECORDS_FILE, true, entries, &former, &stale, &stale, &unreadable) <
        0)
        check_issues_add(checker->issues,
                         (struct issue_context){ "bad-file", "command", "makedns" }, "%s",
                         unreadable.text);
    add_for_nodes(checker, &stale, OUT_OF_DATE, SEVERITY_NOTE,
                  "its DNS records are out of date; run makedns");
    strlist_free(&former);
    strlist_free(&stale);
}

static int check_hosts(struct command_checker *checker, struct error *err)
{
    static const char *const kinds[] = { [HOST_FAULT_ADDRESS] = "duplicate-address",
                                         [HOST_FAULT_NAME] = "bad-name",
                                         [HOST_FAULT_SHARED_NAME] = "duplicate-name" };
    struct host_entries entries = { 0 };
    int result = host_entries_make(checker->db, checker->nodes,
                                   &(struct hosts_style){ .file = checker->settings->hosts_file },
                                   &entries, err);

    FOR_EACH (fault, &entries.faults)
        if (fault->kind != HOST_FAULT_ADDRESS || !strlist_sorted_has(&checker->faulty, fault->node))
            check_issues_add(checker->issues,
                             (struct issue_context){ kinds[fault->kind], "node", fault->node },
                             "%s", fault->text);
    if (result == 0)
        compare_hosts_file(checker, &entries);
    if (result == 0 && state_has(checker->db, STATE_SITE, STATE_SITE_DNS))
        compare_dns_records(checker, &entries);
    host_entries_free(&entries);
    return result;
}

/* The nodes that makedhcp and nodeset apply to. Nodes without an ip are left out: whether their
 * names resolve is not part of the definitions, and looking up thousands could take hours. */
struct booting {
    struct strlist with_mac, diskless, from_disk, with_state;
};

static void sort_node(struct command_checker *checker, struct booting *booting, struct object *node)
{
    if (!text_of(node, "ip") || strlist_sorted_has(&checker->faulty, node->name))
        return;
    if (text_of(node, "mac"))
        strlist_add(&booting->with_mac, node->name);
    if (image_is_diskless(checker->db, text_of(node, "provmethod")))
        strlist_add(&booting->diskless, node->name);
    else if (text_of(node, "netboot") && text_of(node, "mac"))
        strlist_add(&booting->from_disk, node->name);
    if (text_of(node, "netboot") && text_of(node, "mac"))
        strlist_add(&booting->with_state, node->name);
}

/* Returns true after "nodeset offline", which removes a node's DHCP entry on purpose. */
static bool is_offline(struct db *db, const char *name)
{
    struct object node;
    bool is;

    object_open(&node, db, TYPE_NODE, name);
    is = text_equal(text_of(&node, "currstate"), "offline");
    object_close(&node);
    return is;
}

static void compare_dhcp_entries(struct command_checker *checker, const struct dhcp_update *update,
                                 const struct dhcp_hosts *wanted)
{
    struct strlist differing = { 0 };

    dhcp_hosts_compare(&update->hosts, wanted, &differing);
    FOR_EACH (node, &differing)
        if (strlist_sorted_has(checker->nodes, *node) &&
            (strlist_sorted_has(&update->loaded, *node) || !is_offline(checker->db, *node)))
            check_issues_add(checker->issues,
                             (struct issue_context){ OUT_OF_DATE, "node", *node, SEVERITY_NOTE },
                             "its entry in %s is out of date; run makedhcp for this node",
                             update->file);
    strlist_free(&differing);
}

/* makedhcp only warns of a port whose name has no address, and writes the node's other ports. */
static void check_named_ports(struct command_checker *checker, const char *name)
{
    struct boot_host host = { 0 };
    struct error reported;
    struct object node;

    object_open(&node, checker->db, TYPE_NODE, name);
    if (strchr(text_of(&node, "mac"), '!') && boot_host_read(&node, &host, &reported) == 0 &&
        boot_host_locate(&checker->config, &node, &host, &reported) == 0)
        FOR_EACH (port, &host.ports)
            if (port->fault)
                check_issues_add(checker->issues,
                                 (struct issue_context){ "bad-dhcp", "node", name }, "%s",
                                 port->fault);
    free(host.ports.items);
    object_close(&node);
}

static void check_dhcp(struct command_checker *checker, const struct booting *booting)
{
    struct issue_context of_file = { "bad-dhcp", "command", "makedhcp" };
    struct node_bucket *faults = NULL, *without_mac = NULL;
    struct dhcp_hosts wanted = { 0 };
    struct strlist served = { 0 };
    struct dhcp_update update;
    struct error err;

    dhcp_update_begin(&update, checker->settings, checker->db);
    dhcp_hosts_load(checker->db, &wanted);
    dhcp_hosts_refresh(&wanted, &checker->config, &booting->with_mac, true, &faults);
    add_groups(checker, &faults, "bad-dhcp", SEVERITY_FAULT, "makedhcp");
    FOR_EACH (node, &booting->with_mac)
        check_named_ports(checker, *node);
    FOR_EACH (node, &update.loaded)
        if (!strlist_sorted_has(&booting->with_mac, *node) &&
            strlist_sorted_has(checker->nodes, *node))
            strlist_add(&served, *node);
    dhcp_hosts_refresh(&wanted, &checker->config, &served, true, &without_mac);
    if (update.is_set_up)
        compare_dhcp_entries(checker, &update, &wanted);
    if ((update.is_set_up || booting->with_mac.count) &&
        dhcp_update_plan(&update, &checker->config, &err) < 0) {
        if (err.kind != ERR_NOT_FOUND)
            check_issues_add(checker->issues, of_file, "%s", err.text);
    } else if (update.is_set_up && checker->whole && (update.txn.count || update.is_pending)) {
        check_issues_add(
            checker->issues,
            (struct issue_context){ OUT_OF_DATE, "command", "makedhcp", SEVERITY_NOTE },
            "%s is out of date, or the server has not read it; run makedhcp -a", update.file);
    }
    node_buckets_free(&without_mac);
    strlist_free(&served);
    dhcp_hosts_free(&wanted);
    dhcp_update_free(&update);
}

static int plan_nodeset(struct command_checker *checker, enum next_boot next,
                        const struct strlist *nodes, struct nodeset_plan *plan, struct error *err)
{
    return nodeset_plan(&checker->config, checker->settings,
                        &(struct nodeset_request){ next, .previews = true }, nodes, plan, err);
}

/* Reports boot files of nodes that are no longer defined. It looks in the site's TFTP directory and
 * in those of the nodes being checked. */
static void find_files_of_undefined(struct command_checker *checker, struct tftp_dirs *dirs)
{
    struct pairs files = { 0 };

    (void)tftp_dir_is_in_use(dirs, checker->config.tftpdir);
    FOR_EACH (dir, &dirs->known)
        if (*dir->value)
            bootloaders_find_undefined(checker->db, dir->name, &files);
    FOR_EACH (file, &files)
        check_issues_add(
            checker->issues,
            (struct issue_context){ OUT_OF_DATE, "node", file->name, SEVERITY_NOTE },
            "it is no longer defined, but can still boot from its file in %s; define it with mkdef "
            "and remove it with rmdef, which also removes its boot files",
            file->value);
    pairs_free(&files);
}

static int compare_boot_files(struct command_checker *checker, const struct strlist *nodes,
                              struct error *err)
{
    struct nodeset_plan plan = { 0 };
    struct strlist chosen = { 0 };
    struct tftp_dirs dirs;
    int result;

    tftp_dirs_open(&dirs, checker->db, checker->settings);
    FOR_EACH (name, nodes) {
        struct object node;

        object_open(&node, checker->db, TYPE_NODE, *name);
        if (dirs.ownership != OWNED_BY_NOBODY && tftp_dir_of(&dirs, &node))
            strlist_add(&chosen, *name);
        object_close(&node);
    }
    result = plan_nodeset(checker, NEXT_AS_RECORDED, &chosen, &plan, err);
    FOR_EACH (node, &plan.changed)
        check_issues_add(checker->issues,
                         (struct issue_context){ OUT_OF_DATE, "node", node->name, SEVERITY_NOTE },
                         "its boot files in %s are out of date; run nodeset for this node",
                         node->value);
    FOR_EACH (item, &plan.txn)
        if (item->action == FILE_TXN_COPY)
            check_issues_add(
                checker->issues,
                (struct issue_context){ OUT_OF_DATE, "command", "nodeset", SEVERITY_NOTE },
                "%s is missing, or differs from %s; run nodeset on the image's nodes", item->path,
                item->text);
    if (checker->whole && tftp_dirs_are_ours(&dirs))
        find_files_of_undefined(checker, &dirs);
    nodeset_plan_free(&plan);
    tftp_dirs_close(&dirs);
    strlist_free(&chosen);
    return result;
}

static void check_prescripts(struct command_checker *checker)
{
    static const char *const states[] = { "osimage", "boot", "offline" }, *const columns[] = {
        "begin", "end"
    };

    for (size_t i = 0; !db_table_is_unused(checker->db, table_named("prescripts")) &&
                       i < ARRAY_LENGTH(states) * ARRAY_LENGTH(columns);
         i++) {
        struct prescripts prescripts;
        struct error err;

        if (prescripts_read(checker->db, checker->nodes, columns[i % ARRAY_LENGTH(columns)],
                            states[i / ARRAY_LENGTH(columns)], &prescripts, &err) < 0)
            check_issues_add(checker->issues,
                             (struct issue_context){ "missing-script", "command", "nodeset" }, "%s",
                             err.text);
        prescripts_free(&prescripts);
    }
}

/* A node with a disk boots without nodeset, so a refusal for such a node is only a note. */
static int check_nodeset(struct command_checker *checker, const struct booting *booting,
                         struct error *err)
{
    struct nodeset_plan images = { 0 }, disks = { 0 };
    int result = -1;

    if (compare_boot_files(checker, &booting->with_state, err) == 0 &&
        plan_nodeset(checker, NEXT_IMAGE, &booting->diskless, &images, err) == 0 &&
        plan_nodeset(checker, NEXT_DISK, &booting->from_disk, &disks, err) == 0)
        result = 0;
    add_groups(checker, &images.faults, "cannot-boot", SEVERITY_FAULT, "nodeset");
    add_groups(checker, &disks.faults, "cannot-boot", SEVERITY_NOTE, "nodeset boot");
    check_prescripts(checker);
    nodeset_plan_free(&images);
    nodeset_plan_free(&disks);
    return result;
}

static void add_unused(struct command_checker *checker, const char *type, const char *name,
                       struct strlist *notes)
{
    FOR_EACH (note, notes)
        check_issues_add(checker->issues,
                         (struct issue_context){ "not-enforced", type, name, SEVERITY_NOTE }, "%s",
                         *note);
    strlist_free(notes);
}

static void check_unused_settings(struct command_checker *checker)
{
    const struct rows *images = db_rows(checker->db, type_table(TYPE_OSIMAGE));
    struct strlist notes = { 0 };

    unused_settings_of_site(checker->db, &notes);
    add_unused(checker, "command", "nodeset", &notes);
    FOR_EACH (image, images) {
        if (image_is_diskless(checker->db, row_name(*image)))
            unused_settings_of_image(checker->db, row_name(*image), &notes);
        add_unused(checker, "osimage", row_name(*image), &notes);
    }
}

static int check_booting(struct command_checker *checker, struct error *err)
{
    struct booting booting = { 0 };
    struct error malformed;
    int result = 0;

    FOR_EACH (name, checker->nodes) {
        struct object node;

        object_open(&node, checker->db, TYPE_NODE, *name);
        sort_node(checker, &booting, &node);
        object_close(&node);
    }
    if (checker->whole)
        check_unused_settings(checker);
    if (netboot_config_open(&checker->config, checker->db, &malformed) == 0) {
        checker->config.is_any_host = true;
        check_dhcp(checker, &booting);
        result = check_nodeset(checker, &booting, err);
    } else if (booting.with_mac.count || booting.diskless.count) {
        check_issues_add(checker->issues,
                         (struct issue_context){ "bad-value", "command", "nodeset" }, "%s",
                         malformed.text);
    }
    netboot_config_close(&checker->config);
    strlist_free(&booting.with_mac);
    strlist_free(&booting.diskless);
    strlist_free(&booting.from_disk);
    strlist_free(&booting.with_state);
    return result;
}

int check_commands(const struct db *db, const struct settings *settings,
                   const struct strlist *nodes, bool whole, struct check_issues *issues,
                   struct error *err)
{
    struct command_checker checker = { db_open_as_before(db, err), settings, nodes, whole, issues };
    int result = -1;

    check_issues_faulty_nodes(issues, "", &checker.faulty);
    check_issues_faulty_nodes(issues, "-script", &checker.faulty_scripts);
    if (checker.db && (!nodes->count || check_runs(&checker, err) == 0) &&
        check_hosts(&checker, err) == 0 && check_booting(&checker, err) == 0)
        result = db_status(checker.db, err);
    strlist_free(&checker.faulty);
    strlist_free(&checker.faulty_scripts);
    db_close(checker.db);
    return result;
}
