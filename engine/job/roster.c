#include "engine/job/roster.h"

#include <string.h>

#include "common/suggest.h"
#include "common/text.h"
#include "engine/job/custom_scripts.h"
#include "engine/job/script_list.h"
#include "engine/job/variables.h"

struct entry {
    struct pairs variables, conflicts;
    char *scripts;
    char *fault; /* why its job cannot be made, or NULL */
};

struct roster {
    struct strlist nodes;
    struct entry *entries; /* one for each node */
    struct pairs variables;
    struct custom_scripts customs;
    enum job_mode mode;
    unsigned time_limit;
};

static int add_scripts(const struct roster *roster, const struct entry *entry, struct job *job,
                       struct error *err)
{
    FOR_EACH (variable, &entry->variables)
        *APPEND(&job->variables) =
            (struct pair){ xstrdup(variable->name), xstrdup(variable->value) };
    FOR_EACH (variable, &roster->variables)
        if (!pairs_get(&entry->variables, variable->name))
            *APPEND(&job->variables) =
                (struct pair){ xstrdup(variable->name), xstrdup(variable->value) };
    return script_list_add(job, entry->scripts, err);
}

static int refuse_script(const char *name, struct error *err)
{
    struct suggestion near = { .typed = name };

    for (const char *const *builtin = job_builtins; *builtin; builtin++)
        suggestion_offer(&near, *builtin);
    return error_set(err, ERR_NOT_FOUND,
                     "%.100s is not a built-in postscript, and only those can be run%s", name,
                     near.best ? suggestion_text(&near).text : "; see updatenode(1)");
}

static const char *builtin_name(const char *name)
{
    return text_starts_with(name, "builtin:") ? name + strlen("builtin:") : name;
}

static int check_scripts(const struct roster *roster, const struct entry *entry, struct error *err)
{
    struct job job = { 0 };
    int result = add_scripts(roster, entry, &job, err);

    FOR_EACH (words, &job.scripts)
        if (result == 0 && !job_is_builtin(builtin_name(words->items[0])))
            result = refuse_script(words->items[0], err);
    job_free(&job);
    return result;
}

static int read_lists(struct object *node, struct entry *entry, struct error *err)
{
    struct strlist first = { 0 }, second = { 0 };
    int result = node_scripts(node, "postscripts", &first, err);

    if (result == 0)
        result = node_scripts(node, "postbootscripts", &second, err);
    FOR_EACH (script, &second)
        strlist_add(&first, *script);
    entry->scripts = strlist_join(&first, ",");
    strlist_free(&first);
    strlist_free(&second);
    return result;
}

/* Reporting such a node as updated would be false. */
static int check_image(struct db *db, const char *image, struct error *err)
{
    static const struct {
        const char *table, *column;
    } lists[] = { { "osimage", "synclists" },
                  { "linuximage", "pkglist" },
                  { "linuximage", "otherpkglist" } };

    for (size_t i = 0; text_is_set(image) && i < ARRAY_LENGTH(lists); i++) {
        const struct row *row = db_enabled_row(db, table_named(lists[i].table), image);

        if (row && row_cell(row, lists[i].column))
            return error_set(err, ERR_REFUSED,
                             "image %s has %s, but files and packages are not supported; -P runs "
                             "the scripts alone",
                             image, lists[i].column);
    }
    return 0;
}

static int read_entry(struct roster *roster, struct db *db, size_t index,
                      const struct roster_request *request, struct error *err)
{
    struct entry *entry = &roster->entries[index];
    struct error fault;
    struct object node;

    object_open(&node, db, TYPE_NODE, roster->nodes.items[index]);
    entry->scripts = request->scripts ? xstrdup(request->scripts) : NULL;
    if (variables_of_node(&node, &entry->variables, &fault) < 0 ||
        (!entry->scripts && read_lists(&node, entry, &fault) < 0))
        entry->fault = xstrdup(fault.text);
    object_close(&node);
    if (entry->fault)
        return 0;
    custom_scripts_load(&roster->customs, site_value(db, "installdir"),
                        pairs_get(&entry->variables, "NICCUSTOMSCRIPTS"));
    if (request->everything && check_image(db, pairs_get(&entry->variables, "PROVMETHOD"), err) < 0)
        return -1;
    /* Most nodes have the list of the one before. */
    if (index && !entry[-1].fault && text_equal(entry->scripts, entry[-1].scripts) &&
        !strchr(entry->scripts, '$'))
        return 0;
    if (check_scripts(roster, entry, err) < 0)
        return request->scripts ? -1 : error_prefix(err, "%s", roster->nodes.items[index]);
    return 0;
}

static int read_conflicts(struct roster *roster, struct db *db, struct error *err)
{
    struct conflicts conflicts = { 0 };
    int result = cluster_conflicts(db, &roster->nodes, &conflicts, err);
    size_t node = 0;

    FOR_EACH (conflict, &conflicts) {
        while (node + 1 < roster->nodes.count &&
               !text_equal(roster->nodes.items[node], conflict->node))
            node++;
        if (*conflict->nic)
            pairs_set(&roster->entries[node].conflicts, conflict->nic, conflict->text);
        else if (!roster->entries[node].fault) /* it may be the other node that answers there */
            roster->entries[node].fault = xasprintf("its ip %s", conflict->text);
    }
    conflicts_free(&conflicts);
    return result;
}

static int read_all(struct roster *roster, struct db *db, const struct roster_request *request,
                    struct error *err)
{
    if (noderange_expand(db, request->range, &roster->nodes, err) < 0)
        return -1;
    if (!roster->nodes.count)
        return error_set(err, ERR_NOT_FOUND, "the noderange '%.200s' holds no node",
                         request->range);
    roster->entries = xcalloc(roster->nodes.count, sizeof(*roster->entries));
    variables_of_cluster(db, &roster->variables);
    for (size_t i = 0; i < roster->nodes.count; i++)
        if (read_entry(roster, db, i, request, err) < 0)
            return -1;
    return read_conflicts(roster, db, err) < 0 ? -1 : db_status(db, err);
}

struct roster *roster_create(const struct settings *settings, const struct roster_request *request,
                             struct error *err)
{
    struct db *db = db_open(settings->state_folder, DB_READ, err);
    struct roster *roster;

    if (!db)
        return NULL;
    roster = xcalloc(1, sizeof(*roster));
    roster->mode = request->mode;
    roster->time_limit = request->time_limit;
    if (read_all(roster, db, request, err) < 0) {
        roster_free(roster);
        roster = NULL;
    }
    db_close(db);
    return roster;
}

void roster_free(struct roster *roster)
{
    if (!roster)
        return;
    for (size_t i = 0; roster->entries && i < roster->nodes.count; i++) {
        pairs_free(&roster->entries[i].variables);
        pairs_free(&roster->entries[i].conflicts);
        free(roster->entries[i].scripts);
        free(roster->entries[i].fault);
    }
    free(roster->entries);
    pairs_free(&roster->variables);
    custom_scripts_free(&roster->customs);
    strlist_free(&roster->nodes);
    free(roster);
}

const struct strlist *roster_nodes(const struct roster *roster)
{
    return &roster->nodes;
}

int roster_assign(const struct roster *roster, size_t node, struct assignment *assignment,
                  struct error *err)
{
    const struct entry *entry = &roster->entries[node];
    const char *address = pairs_get(&entry->variables, "IPADDR");
    const char *domain = pairs_get(&roster->variables, "DOMAIN");
    struct job *job = &assignment->job;

    *job = (struct job){ xstrdup(roster->nodes.items[node]), roster->mode, roster->time_limit };
    if (entry->fault)
        return error_set(err, ERR_INPUT, "%s", entry->fault);
    assignment->address = text_is_set(address) ? xstrdup(address) : NULL;
    assignment->qualified_name = text_is_set(domain) ? xasprintf("%s.%s", job->node, domain) : NULL;
    FOR_EACH (conflict, &entry->conflicts)
        pairs_set(&job->conflicts, conflict->name, conflict->value);
    if (add_scripts(roster, entry, job, err) < 0)
        return -1;
    custom_scripts_attach(&roster->customs, job);
    FOR_EACH (words, &job->scripts) {
        const char *name = builtin_name(words->items[0]);

        memmove(words->items[0], name, strlen(name) + 1);
    }
    return 0;
}
