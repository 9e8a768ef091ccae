#include "engine/job/roster.h"

#include <string.h>

#include "common/nic/column.h"
#include "common/text.h"
#include "common/wire/boot_notify.h"
#include "common/wire/builtin_files.h"
#include "engine/content/delivery.h"
#include "engine/content/tree.h"
#include "engine/install_folder.h"
#include "engine/job/environment.h"
#include "engine/job/script_list.h"
#include "engine/job/supplies.h"
#include "engine/job/variables.h"

#define SYNC_SCRIPT "syncfiles"

enum { MOST_INSPECTED_LINES = 10 }; /* of a synclist's faulty lines, since each node repeats them */

/* What xCAT's wrapper and its SSH session add to the variables of a site's script. */
static const struct {
    const char *name, *value;
} surroundings[] = {
    { "HOME", "/root" },
    { "LANG", "C" },
    { "LANGUAGE", "" },
    { "LC_ALL", "C" },
    { "LOGLABEL", "xcat.updatenode.postscript" },
    { "LOGNAME", "root" },
    { "PATH", JOB_TREE ":/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin" },
    { "PERL_BADLANG", "0" },
    { "PWD", JOB_TREE },
    { "SHELL", "/bin/bash" },
    { "USEOPENSSLFORXCAT", "1" },
    { "USER", "root" },
};

struct job_node {
    struct pairs variables;
    char *list;
    size_t later_from; /* the list from this byte on is what later boots run */
    struct roster_boot boot;
    struct delivery *delivery; /* NULL: it gets no files */
    bool has_custom_scripts;
};

struct roster {
    struct roster_request request; /* its pointers are good only during the creation */
    bool has_own_list, has_unknown_names;
    bool isolates_faults; /* what is wrong with a node's scripts or files fails it alone */
    struct environment_size shared_size; /* of "variables" */
    /* Most nodes have the list of the one before. */
    char *last_list;
    struct list_facts {
        bool has_site_scripts, names_sync, names_remoteshell;
    } last_facts;
    struct targets targets;
    struct job_node *entries; /* one for each node */
    struct pairs variables;
    struct supplies *supplies;
    struct tree *tree;
    struct {
        struct named_delivery {
            char *lists;
            struct delivery *delivery;
            struct error fault; /* if that is NULL */
        } * items;
        size_t count;
    } deliveries;
};

static void add_variables(const struct roster *roster, const struct job_node *entry,
                          struct job *job)
{
    FOR_EACH (variable, &entry->variables)
        *APPEND(&job->variables) =
            (struct pair){ xstrdup(variable->name), xstrdup(variable->value) };
    FOR_EACH (variable, &roster->variables)
        if (!pairs_get(&entry->variables, variable->name))
            *APPEND(&job->variables) =
                (struct pair){ xstrdup(variable->name), xstrdup(variable->value) };
}

static int add_scripts(const struct roster *roster, const struct job_node *entry,
                       struct file_scanner *scanner, struct job *job, struct error *err)
{
    char *now = xstrndup(entry->list, entry->later_from);
    size_t first = job->scripts.count;
    int result = *now ? script_list_add(job, now, err) : 0;

    free(now);
    job->boot.later_from = job->scripts.count;
    if (result < 0 || script_list_add(job, entry->list + entry->later_from, err) < 0)
        return -1;
    for (size_t i = first; i < job->scripts.count; i++)
        if (tree_resolve(roster->tree, scanner, &job->scripts.items[i], err) < 0)
            return -1;
    return 0;
}

static int check_arguments(const struct job *job, struct error *err)
{
    FOR_EACH (script, &job->scripts)
        FOR_EACH (word, &script->words)
            if (script->kind != SCRIPT_BUILTIN && strlen(*word) > ENVIRONMENT_LONGEST_WORD)
                return error_set(
                    err, ERR_LIMIT,
                    "%.100s cannot start, since an argument is over the limit of 128 KiB",
                    script->words.items[0]);
    return 0;
}

/* Leaves what it finds in roster->last_facts. */
static int check_scripts(struct roster *roster, size_t node, struct file_scanner *scanner,
                         struct error *err)
{
    const struct job_node *entry = &roster->entries[node];
    struct job job = { 0 };
    int result;

    if (text_equal(entry->list, roster->last_list) && !strchr(entry->list, '$'))
        return 0;
    if (strchr(entry->list, '$'))
        add_variables(roster, entry, &job);
    result = add_scripts(roster, entry, scanner, &job, err) < 0 ? -1 : check_arguments(&job, err);
    free(roster->last_list);
    roster->last_list = result == 0 ? xstrdup(entry->list) : NULL;
    roster->last_facts =
        (struct list_facts){ .names_sync = job_has_builtin(&job, SYNC_SCRIPT),
                             .names_remoteshell = job_has_builtin(&job, "remoteshell") };
    FOR_EACH (script, &job.scripts)
        roster->last_facts.has_site_scripts |= script->kind != SCRIPT_BUILTIN;
    job_free(&job);
    if (result < 0 && !roster->has_own_list && !roster->isolates_faults)
        error_prefix(err, "%s", roster->targets.nodes.items[node]);
    return result;
}

static int check_environment(const struct roster *roster, const struct job_node *entry,
                             struct error *err)
{
    struct environment_size size = roster->shared_size;

    environment_add(&size, &entry->variables);
    return environment_check(&size, err);
}

/* A NIC whose script cannot be used is left alone. A malformed column fails on the node. */
static void check_custom_scripts(struct roster *roster, size_t node, struct file_scanner *scanner)
{
    struct job_node *entry = &roster->entries[node];
    struct nic_column cells;
    struct error err;

    if (nic_column_parse(pairs_get(&entry->variables, "NICCUSTOMSCRIPTS"), &cells, &err) == 0) {
        FOR_EACH (cell, &cells) {
            struct job_script script = { 0 };

            strlist_split(&script.words, cell->value, TEXT_BLANKS);
            if (script.words.count && tree_resolve(roster->tree, scanner, &script, &err) < 0) {
                error_prefix(&err, "niccustomscripts");
                pairs_set(&roster->targets.items[node].conflicts, cell->nic, err.text);
            }
            entry->has_custom_scripts = entry->has_custom_scripts || script.kind != SCRIPT_BUILTIN;
            strlist_free(&script.words);
        }
    }
    nic_column_free(&cells);
}

static int read_lists(struct object *node, struct job_node *entry, struct error *err)
{
    const char *setting = site_value(node->db, "runbootscripts");
    struct strlist first = { 0 }, second = { 0 };
    struct buffer list = { 0 };
    bool at_every_boot = false;
    int result = 0;

    if (entry->boot.lists == LISTS_BOTH)
        result = node_scripts(node, "postscripts", &first, err);
    if (result == 0 && entry->boot.lists != LISTS_NONE)
        result = node_scripts(node, "postbootscripts", &second, err);
    FOR_EACH (script, &first)
        buffer_printf(&list, "%s,", *script);
    entry->later_from = list.length;
    FOR_EACH (script, &second)
        buffer_printf(&list, "%s,", *script);
    if (!setting || !text_to_flag(setting, &at_every_boot) || !at_every_boot)
        entry->later_from = list.length;
    entry->list = buffer_take(&list);
    strlist_free(&first);
    strlist_free(&second);
    return result;
}

/* Without the image it is not known which files the node should have, so the node fails. */
static const char *synclists_of(struct db *db, const struct job_node *entry, struct target *target)
{
    const char *image = pairs_get(&entry->variables, "PROVMETHOD");
    const struct row *row =
        text_is_set(image) ? db_enabled_row(db, table_named("osimage"), image) : NULL;

    if (!row && text_is_set(image))
        target->fault = xasprintf("its provmethod %s is no osimage, so its files are not known; "
                                  "-P runs the scripts alone",
                                  image);
    return row ? row_cell(row, "synclists") : NULL;
}

static int read_files(struct roster *roster, struct db *db, size_t node,
                      struct file_scanner *scanner, struct error *err)
{
    struct job_node *entry = &roster->entries[node];
    const char *lists = roster->request.synclist
                            ? roster->request.synclist
                            : synclists_of(db, entry, &roster->targets.items[node]);

    struct named_delivery *named = NULL;

    if (!text_is_set(lists))
        return 0;
    FOR_EACH (known, &roster->deliveries)
        if (text_equal(known->lists, lists))
            named = known;
    if (!named) {
        named = APPEND(&roster->deliveries);
        named->lists = xstrdup(lists);
        named->delivery =
            delivery_create(db, lists, !roster->request.synclist, scanner->notes, &named->fault);
    }
    entry->delivery = named->delivery;
    if (!entry->delivery) {
        *err = named->fault;
        return -1;
    }
    return delivery_load(entry->delivery, scanner, roster->targets.nodes.items[node], err);
}

/* A failure is the node's alone, and becomes its target's fault. */
static void read_definition(struct roster *roster, struct db *db, size_t index)
{
    const struct roster_request *request = &roster->request;
    struct target *target = &roster->targets.items[index];
    struct job_node *entry = &roster->entries[index];
    struct error fault;
    struct object node;

    object_open(&node, db, TYPE_NODE, roster->targets.nodes.items[index]);
    if (request->at_boot)
        entry->boot = request->at_boot(request->context, node.name);
    if (!target->fault &&
        (variables_of_node(&node, &entry->variables, &fault) < 0 ||
         (request->scripts && !request->list && read_lists(&node, entry, &fault) < 0)))
        target->fault = xstrdup(fault.text);
    object_close(&node);
    if (!target->fault)
        supplies_add_node(roster->supplies, db, &entry->variables);
    if (request->scripts && request->list)
        entry->list = xstrdup(request->list);
}

static int read_entry(struct roster *roster, struct db *db, size_t index,
                      struct file_scanner *scanner, struct error *err)
{
    struct target *target = &roster->targets.items[index];
    const struct job_node *entry = &roster->entries[index];
    bool syncs = roster->request.files;
    struct error fault;

    read_definition(roster, db, index);
    if (!target->fault && entry->list) {
        check_custom_scripts(roster, index, scanner);
        if (check_scripts(roster, index, scanner, err) < 0)
            return -1;
        if (roster->last_facts.has_site_scripts && check_environment(roster, entry, &fault) < 0)
            target->fault = xstrdup(fault.text);
        syncs = syncs || (roster->last_facts.names_sync &&
                          (roster->has_own_list || roster->request.at_boot));
    }
    return syncs && !target->fault ? read_files(roster, db, index, scanner, err) : 0;
}

static struct roster *roster_begin(const struct settings *settings,
                                   const struct roster_request *request, struct db *db,
                                   struct error *err)
{
    struct roster *roster = xcalloc(1, sizeof(*roster));

    roster->request = *request;
    roster->has_own_list = request->list;
    roster->isolates_faults = request->at_boot;
    if (settings->boot.port != NOTIFY_PORT) {
        char *port = xasprintf("%d", settings->boot.port);

        pairs_set(&roster->variables, NOTIFY_PORT_VARIABLE, port);
        free(port);
    }
    if (targets_read(&roster->targets, db, &request->nodes, err) < 0) {
        roster_free(roster);
        return NULL;
    }
    roster->entries = xcalloc(roster->targets.nodes.count, sizeof(*roster->entries));
    roster->tree = tree_create(site_install_folder(db));
    roster->supplies = supplies_create(db);
    variables_of_cluster(db, &roster->variables);
    if (request->at_boot)
        pairs_set(&roster->variables, "UPDATENODE", "0");
    environment_add(&roster->shared_size, &roster->variables);
    return roster;
}

static int read_all(struct roster *roster, struct db *db, struct file_scanner *scanner,
                    struct error *err)
{
    for (size_t i = 0; i < roster->targets.nodes.count; i++) {
        if (read_entry(roster, db, i, scanner, err) == 0)
            continue;
        if (!roster->isolates_faults)
            return -1;
        roster->targets.items[i].fault = xstrdup(err->text);
    }
    return db_status(db, err);
}

static void note_unknown_names(struct roster *roster, struct strlist *notes)
{
    FOR_EACH (named, &roster->deliveries) {
        if (!named->delivery)
            continue;
        FOR_EACH (line, delivery_unknown_names(named->delivery)) {
            strlist_add(notes, *line);
            roster->has_unknown_names = true;
        }
    }
}

struct roster *roster_create(const struct settings *settings, const struct roster_request *request,
                             struct strlist *notes, struct error *err)
{
    struct db *db = db_open(settings->state_folder, DB_READ, err);
    struct roster *roster = db ? roster_begin(settings, request, db, err) : NULL;
    struct file_scanner scanner;

    file_scanner_init(&scanner, settings->state_folder, notes);
    if (roster && read_all(roster, db, &scanner, err) < 0) {
        roster_free(roster);
        roster = NULL;
    }
    db_close(db);
    file_scanner_free(&scanner);
    if (!roster)
        return NULL;
    note_unknown_names(roster, notes);
    supplies_look_up_masters(roster->supplies, request->masters);
    return roster;
}

bool roster_has_unknown_names(const struct roster *roster)
{
    return roster->has_unknown_names;
}

static void tell_supplies(struct roster *roster, size_t index, enum roster_part part,
                          const char *builtin, const struct roster_inspector *inspector)
{
    const char *fault = supplies_fault(
        roster->supplies, pairs_get(&roster->entries[index].variables, "PROVMETHOD"), builtin);

    if (fault)
        inspector->fault(inspector->context, roster->targets.nodes.items[index], part, fault);
}

static void inspect_scripts(struct roster *roster, size_t index, struct file_scanner *scanner,
                            const struct roster_inspector *inspector)
{
    const char *node = roster->targets.nodes.items[index];
    struct error fault;

    check_custom_scripts(roster, index, scanner);
    FOR_EACH (conflict, &roster->targets.items[index].conflicts)
        inspector->fault(inspector->context, node, ROSTER_SCRIPTS, conflict->value);
    if (check_scripts(roster, index, scanner, &fault) < 0)
        inspector->fault(inspector->context, node, ROSTER_SCRIPTS, fault.text);
    if (check_environment(roster, &roster->entries[index], &fault) < 0)
        inspector->fault(inspector->context, node, ROSTER_VARIABLES, fault.text);
    if (roster->last_facts.names_remoteshell)
        tell_supplies(roster, index, ROSTER_KEYS, "remoteshell", inspector);
}

static void inspect_files(struct roster *roster, struct db *db, size_t index,
                          struct file_scanner *scanner, const struct roster_inspector *inspector)
{
    const char *node = roster->targets.nodes.items[index];
    const struct job_node *entry = &roster->entries[index];
    struct parcel *parcel = NULL;
    struct error fault;

    if (read_files(roster, db, index, scanner, &fault) < 0 ||
        (entry->delivery && !(parcel = delivery_parcel(entry->delivery, node, &fault))))
        inspector->fault(inspector->context, node, ROSTER_FILES, fault.text);
    if (entry->delivery) {
        const struct strlist *lines = delivery_unknown_names(entry->delivery);

        for (size_t i = 0; i < lines->count && i < MOST_INSPECTED_LINES; i++)
            inspector->fault(inspector->context, node, ROSTER_FILES, lines->items[i]);
    }
    if (roster->targets.items[index].fault)
        inspector->fault(inspector->context, node, ROSTER_IMAGE,
                         roster->targets.items[index].fault);
    parcel_release(parcel);
}

int roster_inspect(const struct settings *settings, struct db *db, const struct strlist *nodes,
                   const struct roster_inspector *inspector, struct strlist *notes,
                   struct error *err)
{
    struct roster_request request = { .nodes = { .among = nodes, .excluded_too = true },
                                      .scripts = true };
    struct roster *roster = roster_begin(settings, &request, db, err);
    struct strlist about_scripts = { 0 };
    struct file_scanner scanner;

    if (!roster)
        return -1;
    roster->isolates_faults = true;
    file_scanner_init(&scanner, settings->state_folder, notes);
    for (size_t i = 0; i < roster->targets.nodes.count; i++) {
        struct job_node *entry = &roster->entries[i];

        read_definition(roster, db, i);
        if (roster->targets.items[i].fault) {
            inspector->fault(inspector->context, roster->targets.nodes.items[i], ROSTER_SCRIPTS,
                             roster->targets.items[i].fault);
        } else {
            scanner.notes = &about_scripts;
            inspect_scripts(roster, i, &scanner, inspector);
            scanner.notes = notes;
            inspect_files(roster, db, i, &scanner, inspector);
            tell_supplies(roster, i, ROSTER_PACKAGES, "ospkgs", inspector);
            tell_supplies(roster, i, ROSTER_PACKAGES, "otherpkgs", inspector);
        }
        pairs_free(&entry->variables);
    }
    strlist_free(&about_scripts);
    file_scanner_free(&scanner);
    roster_free(roster);
    return db_status(db, err);
}

void roster_free(struct roster *roster)
{
    if (!roster)
        return;
    for (size_t i = 0; roster->entries && i < roster->targets.nodes.count; i++) {
        pairs_free(&roster->entries[i].variables);
        free(roster->entries[i].list);
    }
    FOR_EACH (known, &roster->deliveries) {
        free(known->lists);
        delivery_free(known->delivery);
    }
    free(roster->deliveries.items);
    free(roster->entries);
    free(roster->last_list);
    pairs_free(&roster->variables);
    supplies_free(roster->supplies);
    tree_free(roster->tree);
    targets_free(&roster->targets);
    free(roster);
}

const struct targets *roster_targets(const struct roster *roster)
{
    return &roster->targets;
}

bool roster_has_files(const struct roster *roster)
{
    for (size_t i = 0; i < roster->targets.nodes.count; i++)
        if (roster->targets.items[i].fault)
            return true;
    return roster->deliveries.count;
}

/* In a node's own lists syncfiles syncs only at boot, as under xCAT; named by the user, it does. */
static void attach_content(const struct roster *roster, const struct job_node *entry,
                           struct node_task *task)
{
    struct job *job = &task->job;
    bool needs_tree = entry->has_custom_scripts;

    FOR_EACH (script, &job->scripts) {
        needs_tree = needs_tree || script->kind != SCRIPT_BUILTIN;
        if (task->files && script->kind == SCRIPT_BUILTIN &&
            text_equal(script->words.items[0], SYNC_SCRIPT) &&
            (script->part == PART_FILES || roster->has_own_list || roster->request.at_boot))
            script->content = parcel_digest(task->files);
    }
    if (!needs_tree)
        return;
    task->tree = parcel_hold(tree_parcel(roster->tree));
    job->tree = parcel_digest(task->tree);
    for (size_t i = 0; i < ARRAY_LENGTH(surroundings); i++)
        pairs_set(&job->variables, surroundings[i].name, surroundings[i].value);
    if (roster->request.at_boot)
        pairs_set(&job->variables, "LOGLABEL", "xcat.deployment.postscript");
}

static void withhold_secrets(const struct job_node *entry, struct node_task *task)
{
    struct job *job = &task->job;
    struct pairs kept = { 0 };

    FOR_EACH (file, &job->files)
        if (!text_starts_with(file->name, BUILTIN_FILE_HOST_KEYS))
            pairs_set(&kept, file->name, file->value);
    if (kept.count < job->files.count)
        strlist_add(&job->boot.withheld, "remoteshell");
    if (entry->delivery)
        strlist_add(&job->boot.withheld, SYNC_SCRIPT);
    pairs_free(&job->files);
    job->files = kept;
    task->coming_keys = NULL;
}

static bool has_secrets(const struct node_task *task)
{
    FOR_EACH (file, &task->job.files)
        if (text_starts_with(file->name, BUILTIN_FILE_HOST_KEYS))
            return true;
    return task->files;
}

int roster_fill(const struct roster *roster, size_t node, struct node_task *task, struct error *err)
{
    const struct roster_request *request = &roster->request;
    const struct job_node *entry = &roster->entries[node];
    struct job *job = &task->job;

    job->mode = request->mode;
    job->time_limit = request->time_limit;
    add_variables(roster, entry, job);
    if (request->scripts && !roster->has_own_list)
        job->boot.occasion = request->at_boot ? OCCASION_BOOT : OCCASION_WHOLE_LISTS;
    if (entry->delivery && entry->boot.secrets != SECRETS_WITHHELD) {
        task->files = delivery_parcel(entry->delivery, job->node, err);
        if (!task->files)
            return -1;
    }
    if (request->files && entry->delivery)
        job_add_script(job, SYNC_SCRIPT, PART_FILES);
    if (request->software) {
        job_add_script(job, "ospkgs", PART_SOFTWARE);
        job_add_script(job, "otherpkgs", PART_SOFTWARE);
    }
    if (request->scripts && add_scripts(roster, entry, NULL, job, err) < 0)
        return -1;
    task->coming_keys = supplies_attach(roster->supplies, job);
    if (entry->boot.secrets == SECRETS_WITHHELD)
        withhold_secrets(entry, task);
    task->needs_own_key = entry->boot.secrets == SECRETS_NOT_TO_IMAGE_KEY && has_secrets(task);
    attach_content(roster, entry, task);
    return 0;
}
