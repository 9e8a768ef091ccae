#include "db/cluster/cluster.h"

#include <string.h>
#include <time.h>

#include "db/cluster/addresses.h"

int node_value(struct object *node, const char *attribute, const char **value, struct error *err)
{
    const char *nic;
    const struct attribute *found = attribute_find(TYPE_NODE, attribute, &nic, err);
    struct value whole;

    *value = NULL;
    if (!found)
        return -1;
    whole = object_value(node, found);
    if (whole.fault)
        return error_set(err, ERR_INPUT, "%s: %s", attribute, whole.fault);
    *value = found->per_nic ? object_text(node, found, nic) : whole.text;
    return db_status(node->db, err);
}

static const char *scripts_of(struct db *db, const char *table, const char *name,
                              const char *column)
{
    const struct row *row = name ? db_enabled_row(db, table_named(table), name) : NULL;

    return row ? row_cell(row, column) : NULL;
}

int node_scripts(struct object *node, const char *attribute, struct strlist *scripts,
                 struct error *err)
{
    struct strlist all = { 0 };
    const char *image, *own;

    if (node_value(node, "provmethod", &image, err) < 0 ||
        node_value(node, attribute, &own, err) < 0)
        return -1;
    strlist_split(&all, scripts_of(node->db, "postscripts", DEFAULTS_NAME, attribute), ",");
    strlist_split(&all, scripts_of(node->db, "osimage", image, attribute), ",");
    strlist_split(&all, own, ",");
    strlist_drop_repeats(&all);
    FOR_EACH (script, &all)
        strlist_add(scripts, *script);
    strlist_free(&all);
    return db_status(node->db, err);
}

int cluster_networks(struct db *db, struct networks *networks, struct error *err)
{
    const struct rows *rows = db_rows(db, type_table(TYPE_NETWORK));

    FOR_EACH (row, rows)
        if (!row_is_disabled(*row))
            networks_add(networks, row_name(*row), row_cell(*row, "net"), row_cell(*row, "mask"),
                         row_cell(*row, "mtu"));
    return db_status(db, err);
}

static void add_conflict(struct conflicts *conflicts, const char *node, const char *nic, char *text)
{
    *APPEND(conflicts) = (struct conflict){ xstrdup(node), xstrdup(nic), text };
}

static void add_failed_expressions(struct object *node, struct conflicts *conflicts)
{
    const struct attributes *all = attributes_in_use(node->db, TYPE_NODE);

    FOR_EACH (attribute, all) {
        struct value value;
        struct nic_values nics;

        if (!attribute->per_nic)
            continue;
        value = object_value(node, attribute);
        nics = object_nics(node, &value);
        FOR_EACH (nic, &nics)
            if (nic->fault)
                add_conflict(conflicts, node->name, nic->nic,
                             xasprintf("%s.%s: %s", attribute->name, nic->nic, nic->fault));
    }
}

static void add_shared_addresses(struct object *node, struct address_index *index,
                                 struct conflicts *conflicts)
{
    struct address_claims claims = { 0 };

    node_address_claims(node, &claims);
    FOR_EACH (claim, &claims) {
        const struct address_claim *conflicting;

        if (claim->kind == CLAIM_OTHER_INTERFACE)
            continue;
        if (!index->claims.count)
            address_index_read(node->db, index);
        conflicting = address_index_conflict(index, claim);
        if (conflicting)
            add_conflict(conflicts, node->name, claim->name,
                         xasprintf("%s is also %s of %s; change one of them",
                                   address_text(&claim->address).text,
                                   address_claim_attribute(conflicting).text, conflicting->node));
    }
    free(claims.items);
}

int cluster_conflicts(struct db *db, const struct strlist *nodes, struct conflicts *conflicts,
                      struct error *err)
{
    struct address_index index = { 0 };

    FOR_EACH (name, nodes) {
        struct object node;

        object_open(&node, db, TYPE_NODE, *name);
        add_failed_expressions(&node, conflicts);
        add_shared_addresses(&node, &index, conflicts);
        object_close(&node);
    }
    address_index_free(&index);
    return db_status(db, err);
}

void conflicts_free(struct conflicts *conflicts)
{
    FOR_EACH (conflict, conflicts) {
        free(conflict->node);
        free(conflict->nic);
        free(conflict->text);
    }
    free(conflicts->items);
    *conflicts = (struct conflicts){ 0 };
}

#define STATUS_TIME_FORMAT "%m-%d-%Y %H:%M:%S"

int64_t cluster_status_time(const char *text)
{
    struct tm local = { .tm_isdst = -1 };

    return text && strptime(text, STATUS_TIME_FORMAT, &local) ? mktime(&local) : 0;
}

void cluster_set_status(struct db *db, const char *column, const struct node_status *statuses,
                        size_t count)
{
    struct field field = field_named("nodelist", column);
    time_t now = time(NULL);
    char stamp[32] = "";
    struct tm local;

    if (localtime_r(&now, &local))
        strftime(stamp, sizeof(stamp), STATUS_TIME_FORMAT, &local);
    for (size_t i = 0; i < count; i++) {
        struct row *row = db_enabled_row(db, field.table, statuses[i].node);

        if (row) {
            db_row_set(db, row, field.column, statuses[i].status);
            db_row_set(db, row, field.column + 1, stamp); /* the next column holds the time */
        }
    }
}

/* The list loses its oldest entries past this size, since a node chooses the names. */
enum { LONGEST_APPSTATUS = 64 << 10 };

static void set_application(struct db *db, const char *node, const struct pair *application)
{
    const struct row *row = db_enabled_row(db, table_named("nodelist"), node);
    char *entry = xasprintf("%s=%s", application->name, application->value), *joined;
    struct strlist entries = { 0 };
    const char *kept;

    strlist_split(&entries, row ? row_cell(row, "appstatus") : NULL, ",");
    FOR_EACH (old, &entries) {
        if (strncmp(*old, entry, strlen(application->name) + 1) == 0) {
            free(*old);
            *old = xstrdup(entry);
        }
    }
    strlist_add_once(&entries, entry);
    kept = joined = strlist_join(&entries, ",");
    while (strlen(kept) > LONGEST_APPSTATUS && strchr(kept, ','))
        kept = strchr(kept, ',') + 1;
    cluster_set_status(db, "appstatus", &(struct node_status){ node, kept }, 1);
    strlist_free(&entries);
    free(joined);
    free(entry);
}

void cluster_set_reported(struct db *db, const char *node, const struct pairs *statuses)
{
    FOR_EACH (status, statuses) {
        if (*status->name)
            set_application(db, node, status);
        else
            cluster_set_status(db, "status", &(struct node_status){ node, status->value }, 1);
    }
}

int cluster_write_status(const char *dir, enum db_mode mode, const char *column,
                         const struct node_status *statuses, size_t count, struct error *err)
{
    struct db *db = db_open(dir, mode, err);
    int result;

    if (!db)
        return -1;
    cluster_set_status(db, column, statuses, count);
    result = db_commit(db, NULL, err);
    db_close(db);
    return result;
}
