#include "engine/job/job_builder.h"

#include <string.h>

#include "common/nic/column.h"
#include "common/text.h"
#include "common/wire/boot_notify.h"
#include "engine/install_dir.h"
#include "engine/job/job_builder_state.h"
#include "engine/job/script_list.h"
#include "engine/job/variables.h"

/* The variables that a site's script gets under xCAT from its wrapper and its SSH session. */
static const struct {
    const char *name, *value;
} default_env[] = {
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

static void add_default_env(const struct job_builder *builder, struct job *job)
{
    for (size_t i = 0; i < ARRAY_LENGTH(default_env); i++)
        pairs_set(&job->variables, default_env[i].name, default_env[i].value);
    if (builder->request.at_boot)
        pairs_set(&job->variables, "LOGLABEL", "xcat.deployment.postscript");
}

/* The site's template comes last, since it may use or change any variable, even PATH. */
static int add_variables(const struct job_builder *builder, const struct job_node *entry,
                         struct task_names *names, struct job *job, struct error *err)
{
    FOR_EACH (variable, &entry->variables)
        *APPEND(&job->variables) =
            (struct pair){ xstrdup(variable->name), xstrdup(variable->value) };
    FOR_EACH (variable, &builder->variables)
        if (!pairs_get(&entry->variables, variable->name))
            *APPEND(&job->variables) =
                (struct pair){ xstrdup(variable->name), xstrdup(variable->value) };
    job_addresses_complete(&builder->addresses, names, &job->variables);
    if (names->awaited)
        return error_set(err, ERR_TIMEOUT, "a name is still being looked up");
    job_inputs_add_variables(builder->inputs, job);
    if (!builder->template.assignments.count)
        return 0;
    add_default_env(builder, job);
    return mypostscript_apply(&builder->template, &entry->cells, &job->variables, err);
}

static int add_scripts(const struct job_builder *builder, const struct job_node *entry,
                       struct file_scanner *scanner, struct job *job, struct error *err)
{
    char *now = xstrndup(entry->list, entry->postboot_index);
    size_t first = job->scripts.count;
    int result = *now ? script_list_add(job, now, err) : 0;

    free(now);
    job->boot.postboot_index = job->scripts.count;
    if (result < 0 || script_list_add(job, entry->list + entry->postboot_index, err) < 0)
        return -1;
    for (size_t i = first; i < job->scripts.count; i++)
        if (script_dir_resolve(builder->script_dir, scanner, &job->scripts.items[i], err) < 0)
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

/* Resolves and validates a node's scripts, and describes them in builder->last_facts. */
int job_builder_check_scripts(struct job_builder *builder, size_t node,
                              struct file_scanner *scanner, struct error *err)
{
    const struct job_node *entry = &builder->entries[node];
    struct task_names unresolved = { 0 };
    struct job job = { 0 };
    int result;

    if (text_equal(entry->list, builder->last_list) && !strchr(entry->list, '$'))
        return 0;
    result =
        (strchr(entry->list, '$') && add_variables(builder, entry, &unresolved, &job, err) < 0) ||
                add_scripts(builder, entry, scanner, &job, err) < 0
            ? -1
            : check_arguments(&job, err);
    free(builder->last_list);
    builder->last_list = result == 0 ? xstrdup(entry->list) : NULL;
    builder->last_facts = (struct list_facts){ .inputs = job_needed_inputs(&job) };
    FOR_EACH (script, &job.scripts)
        builder->last_facts.has_site_scripts |= script->kind != SCRIPT_BUILTIN;
    job_free(&job);
    if (result < 0 && !builder->has_own_list && !builder->isolates_faults)
        error_prefix(err, "%s", builder->targets.nodes.items[node]);
    return result;
}

int job_builder_check_environment(const struct job_builder *builder, const struct job_node *entry,
                                  struct error *err)
{
    struct environment_size size = builder->shared_size;

    environment_add(&size, &entry->variables);
    return environment_check(&size, err);
}

/* Resolves the node's niccustomscripts. A NIC whose script is unusable is recorded as a conflict,
 * so the node leaves it alone. A malformed attribute is reported later, by the node. */
void job_builder_check_custom_scripts(struct job_builder *builder, size_t node,
                                      struct file_scanner *scanner)
{
    struct job_node *entry = &builder->entries[node];
    struct nic_column cells;
    struct error err;

    if (nic_column_parse(pairs_get(&entry->variables, "NICCUSTOMSCRIPTS"), &cells, &err) == 0) {
        FOR_EACH (cell, &cells) {
            struct job_script script = { 0 };

            strlist_split(&script.words, cell->value, TEXT_BLANKS);
            if (script.words.count &&
                script_dir_resolve(builder->script_dir, scanner, &script, &err) < 0) {
                error_prefix(&err, "niccustomscripts");
                pairs_set(&builder->targets.items[node].conflicts, cell->nic, err.text);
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

    if (entry->lists == LISTS_BOTH)
        result = node_scripts(node, "postscripts", &first, err);
    if (result == 0 && entry->lists != LISTS_NONE)
        result = node_scripts(node, "postbootscripts", &second, err);
    FOR_EACH (script, &first)
        buffer_printf(&list, "%s,", *script);
    entry->postboot_index = list.length;
    FOR_EACH (script, &second)
        buffer_printf(&list, "%s,", *script);
    if (!setting || !text_to_flag(setting, &at_every_boot) || !at_every_boot)
        entry->postboot_index = list.length;
    entry->list = buffer_take(&list);
    strlist_free(&first);
    strlist_free(&second);
    return result;
}

/* Returns the row of the node's image, or NULL. If the image is undefined, the files of its
 * synclists are unknown, so a node that is to get them is marked as failed. */
static const struct row *image_of(struct job_builder *builder, struct db *db, size_t node)
{
    const char *image = pairs_get(&builder->entries[node].variables, "PROVMETHOD");
    const struct row *row =
        text_is_set(image) ? db_enabled_row(db, table_named("osimage"), image) : NULL;

    if (!row && text_is_set(image) && !builder->request.synclist)
        builder->targets.items[node].fault =
            xasprintf("its provmethod %s is not an osimage, so its files are not known; use -P to "
                      "run only the scripts",
                      image);
    return row;
}

int job_builder_read_files(struct job_builder *builder, struct db *db, size_t node,
                           struct file_scanner *scanner, struct error *err)
{
    struct job_node *entry = &builder->entries[node];
    const struct row *image = image_of(builder, db, node);
    const char *environvar = image ? row_cell(image, "environvar") : NULL;
    const char *lists = builder->request.synclist;
    struct named_sync_plan *named = NULL;

    if (!lists && image)
        lists = row_cell(image, "synclists");
    if (!text_is_set(lists))
        return 0;
    FOR_EACH (known, &builder->sync_plans)
        if (text_equal(known->lists, lists) && text_equal(known->environvar, environvar))
            named = known;
    if (!named) {
        named = APPEND(&builder->sync_plans);
        named->lists = xstrdup(lists);
        named->environvar = environvar ? xstrdup(environvar) : NULL;
        named->sync_plan = sync_plan_create(db, lists, environvar, !builder->request.synclist,
                                            scanner->notes, &named->fault);
    }
    entry->sync_plan = named->sync_plan;
    if (!entry->sync_plan) {
        *err = named->fault;
        return -1;
    }
    return sync_plan_load(entry->sync_plan, scanner, builder->targets.nodes.items[node], err);
}

/* Reads a node's variables and script lists. An error is stored in its target, and fails only that
 * node. */
void job_builder_read_definition(struct job_builder *builder, struct db *db, size_t index)
{
    const struct job_spec *request = &builder->request;
    struct target *target = &builder->targets.items[index];
    struct job_node *entry = &builder->entries[index];
    struct error fault;
    struct object node;

    object_open(&node, db, TYPE_NODE, builder->targets.nodes.items[index]);
    if (request->at_boot)
        entry->lists = request->at_boot(request->context, node.name);
    if (!target->fault && builder->template_fault.kind)
        target->fault = xstrdup(builder->template_fault.text);
    if (!target->fault &&
        (variables_of_node(&node, &entry->variables, &fault) < 0 ||
         mypostscript_read_cells(&builder->template, &node, &entry->cells, &fault) < 0 ||
         (request->scripts && !request->list && read_lists(&node, entry, &fault) < 0)))
        target->fault = xstrdup(fault.text);
    if (!target->fault) {
        variables_of_config_server(&node, &builder->config_servers, &entry->variables);
        job_inputs_add_node(builder->inputs, db, &entry->variables);
    }
    object_close(&node);
    if (request->scripts && request->list)
        entry->list = xstrdup(request->list);
}

static int read_entry(struct job_builder *builder, struct db *db, size_t index,
                      struct file_scanner *scanner, struct error *err)
{
    struct target *target = &builder->targets.items[index];
    const struct job_node *entry = &builder->entries[index];
    bool syncs = builder->request.files;
    struct error fault;

    job_builder_read_definition(builder, db, index);
    if (!target->fault && entry->list) {
        job_builder_check_custom_scripts(builder, index, scanner);
        if (job_builder_check_scripts(builder, index, scanner, err) < 0)
            return -1;
        if (builder->last_facts.has_site_scripts &&
            job_builder_check_environment(builder, entry, &fault) < 0)
            target->fault = xstrdup(fault.text);
        syncs = syncs || (builder->last_facts.inputs & INPUT_SYNCED_FILES &&
                          (builder->has_own_list || builder->request.at_boot));
    }
    return syncs && !target->fault ? job_builder_read_files(builder, db, index, scanner, err) : 0;
}

static void read_template(struct job_builder *builder, struct db *db)
{
    struct error fault;

    if (mypostscript_read(&builder->template, site_install_dir(db), &fault) < 0)
        builder->template_fault = fault;
    FOR_EACH (table, &builder->template.dumped)
        variables_of_table(db, table_named(*table), &builder->variables);
}

struct job_builder *job_builder_begin(const struct settings *settings,
                                      const struct job_spec *request, struct db *db,
                                      struct error *err)
{
    struct job_builder *builder = xcalloc(1, sizeof(*builder));

    builder->request = *request;
    builder->has_own_list = request->list;
    builder->isolates_faults = request->at_boot;
    if (settings->boot.port != NOTIFY_PORT) {
        char *port = xasprintf("%d", settings->boot.port);

        pairs_set(&builder->variables, NOTIFY_PORT_VARIABLE, port);
        free(port);
    }
    if (targets_read(&builder->targets, db, &request->nodes, err) < 0) {
        job_builder_free(builder);
        return NULL;
    }
    builder->entries = xcalloc(builder->targets.nodes.count, sizeof(*builder->entries));
    builder->script_dir =
        script_dir_create(site_install_dir(db), settings_xcat_is_active(settings));
    builder->inputs = job_inputs_create(db, settings->boot.trust_image_key);
    variables_of_cluster(db, &builder->variables);
    variables_list_config_servers(db, &builder->config_servers);
    read_template(builder, db);
    if (request->at_boot)
        pairs_set(&builder->variables, "UPDATENODE", "0");
    environment_add(&builder->shared_size, &builder->variables);
    return builder;
}

static int read_all(struct job_builder *builder, struct db *db, struct file_scanner *scanner,
                    struct error *err)
{
    for (size_t i = 0; i < builder->targets.nodes.count; i++) {
        if (read_entry(builder, db, i, scanner, err) == 0)
            continue;
        if (!builder->isolates_faults)
            return -1;
        builder->targets.items[i].fault = xstrdup(err->text);
    }
    return db_status(db, err);
}

static void note_unknown_names(struct job_builder *builder, struct strlist *notes)
{
    FOR_EACH (named, &builder->sync_plans) {
        if (!named->sync_plan)
            continue;
        FOR_EACH (line, sync_plan_unknown_names(named->sync_plan)) {
            strlist_add(notes, *line);
            builder->has_unknown_names = true;
        }
    }
}

struct job_builder *job_builder_create(const struct settings *settings,
                                       const struct job_spec *request, struct strlist *notes,
                                       struct error *err)
{
    struct db *db = db_open(settings->state_dir, DB_READ, err);
    struct job_builder *builder = db ? job_builder_begin(settings, request, db, err) : NULL;
    struct file_scanner scanner;

    file_scanner_init(&scanner, settings->state_dir, notes);
    if (builder && read_all(builder, db, &scanner, err) < 0) {
        job_builder_free(builder);
        builder = NULL;
    }
    db_close(db);
    file_scanner_free(&scanner);
    if (!builder)
        return NULL;
    note_unknown_names(builder, notes);
    strlist_drop_repeats(notes); /* Images that share a synclist may each have a plan. */
    if (builder->template.unhonoured.count && script_dir_fileset(builder->script_dir))
        strlist_add(notes, "some lines of mypostscript.tmpl have no effect, so a script may lack a "
                           "variable; railyard check names them");
    builder->addresses.cache = request->masters;
    if (own_addresses_read(&builder->addresses.own, err) == 0)
        return builder;
    job_builder_free(builder);
    return NULL;
}

bool job_builder_has_unknown_names(const struct job_builder *builder)
{
    return builder->has_unknown_names;
}

void job_builder_free(struct job_builder *builder)
{
    if (!builder)
        return;
    for (size_t i = 0; builder->entries && i < builder->targets.nodes.count; i++) {
        pairs_free(&builder->entries[i].variables);
        strlist_free(&builder->entries[i].cells);
        free(builder->entries[i].list);
    }
    FOR_EACH (known, &builder->sync_plans) {
        free(known->lists);
        free(known->environvar);
        sync_plan_free(known->sync_plan);
    }
    free(builder->sync_plans.items);
    free(builder->entries);
    free(builder->last_list);
    pairs_free(&builder->variables);
    mypostscript_free(&builder->template);
    strlist_free(&builder->config_servers);
    free(builder->addresses.own.items);
    job_inputs_free(builder->inputs);
    script_dir_free(builder->script_dir);
    targets_free(&builder->targets);
    free(builder);
}

const struct targets *job_builder_targets(const struct job_builder *builder)
{
    return &builder->targets;
}

bool job_builder_has_files(const struct job_builder *builder)
{
    for (size_t i = 0; i < builder->targets.nodes.count; i++)
        if (builder->targets.items[i].fault)
            return true;
    return builder->sync_plans.count;
}

/* Attaches the file sets that the job's scripts need. As under xCAT, a syncfiles in a node's own
 * lists syncs only at boot; one that the user names on the command line always does. */
static void attach_content(const struct job_builder *builder, const struct job_node *entry,
                           struct node_task *task)
{
    struct job *job = &task->job;
    bool needs_tree = entry->has_custom_scripts;

    FOR_EACH (script, &job->scripts) {
        const struct builtin *builtin = job_script_builtin(script);

        needs_tree = needs_tree || script->kind != SCRIPT_BUILTIN;
        if (task->files && builtin && builtin->inputs & INPUT_SYNCED_FILES &&
            (script->part == PART_FILES || builder->has_own_list || builder->request.at_boot))
            script->content = fileset_digest(task->files);
    }
    if (!needs_tree)
        return;
    task->tree = fileset_ref(script_dir_fileset(builder->script_dir));
    job->tree = fileset_digest(task->tree);
    if (!builder->template.assignments.count) /* Otherwise add_variables() has done this. */
        add_default_env(builder, job);
}

const struct host_keys *job_builder_cluster_keys(const struct job_builder *builder,
                                                 const struct strlist **public)
{
    return job_inputs_cluster_keys(builder->inputs, public);
}

static void add_builtins_of_part(struct job *job, enum job_part part)
{
    for (const struct builtin *builtin = builtins; builtin->name; builtin++)
        if (builtin->part == part)
            job_add_script(job, builtin->name, part);
}

/* Names a failure that lies in what the node's definition asks for, and returns -1. */
static int blame_definition(struct error *err)
{
    err->failure = FAIL_BAD_DEFINITION;
    return -1;
}

int job_builder_fill(const struct job_builder *builder, size_t node, struct node_task *task,
                     struct error *err)
{
    const struct job_spec *request = &builder->request;
    const struct job_node *entry = &builder->entries[node];
    struct job *job = &task->job;

    job->mode = request->mode;
    job->time_limit = request->time_limit;
    if (add_variables(builder, entry, &task->names, job, err) < 0)
        return blame_definition(err);
    if (request->scripts && !builder->has_own_list)
        job->boot.trigger = request->at_boot ? TRIGGER_BOOT : TRIGGER_WHOLE_LISTS;
    if (entry->sync_plan) {
        task->files = sync_plan_fileset(entry->sync_plan, job->node, err);
        if (!task->files)
            return blame_definition(err);
    }
    if (request->files && entry->sync_plan)
        add_builtins_of_part(job, PART_FILES);
    if (request->software)
        add_builtins_of_part(job, PART_SOFTWARE);
    if (request->scripts && add_scripts(builder, entry, NULL, job, err) < 0)
        return blame_definition(err);
    task->pending_hostkeys = job_inputs_attach(builder->inputs, job);

    attach_content(builder, entry, task);
    return 0;
}
