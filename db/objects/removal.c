#include "db/objects/removal.h"

#include "common/text.h"
#include "db/objects/group.h"
#include "db/store/validate.h"

void table_remove_name(struct db *db, const struct table *table, const char *name)
{
    for (struct row *row = db_row(db, table, name), *next; row; row = next) {
        next = row_next(row);
        db_row_remove(db, row);
    }
}

void object_remove_details(struct db *db, enum object_type type, const char *name)
{
    for (int i = 0; i < TABLE_COUNT; i++) {
        const struct table *table = table_at(i);

        if (!db_table_is_unused(db, table) && table != type_table(type) &&
            type_owns_table(type, table))
            table_remove_name(db, table, name);
    }
}

void table_clear(struct db *db, const struct table *table)
{
    const struct rows *rows = db_rows(db, table);

    FOR_EACH (row, rows)
        db_row_remove(db, *row);
}

void object_remove(struct db *db, enum object_type type, const char *name)
{
    if (type == TYPE_SITE) {
        table_clear(db, type_table(type));
        return;
    }
    if (type == TYPE_GROUP)
        group_keep_only(db, name, &(struct strlist){ 0 });
    /* A node and a group with the same name share their rows. Keep them as long as the node
     * exists. */
    if (type != TYPE_GROUP || !object_exists(db, TYPE_NODE, name))
        object_remove_details(db, type, name);
    table_remove_name(db, type_table(type), name);
}

static void rename_in_members(struct db *db, const char *old, const char *new)
{
    const struct rows *nodes = db_rows(db, type_table(TYPE_NODE));

    FOR_EACH (node, nodes) {
        struct strlist groups = { 0 };

        strlist_split(&groups, (*node)->now.cells[NODELIST_GROUPS], ",");
        FOR_EACH (group, &groups) {
            char *text;

            if (!text_equal(*group, old))
                continue;
            free(*group);
            *group = xstrdup(new);
            text = strlist_join(&groups, ",");
            db_row_set(db, *node, NODELIST_GROUPS, text);
            free(text);
        }
        strlist_free(&groups);
    }
}

int object_rename(struct db *db, enum object_type type, const char *old, const char *new,
                  struct error *err)
{
    bool shares_names = type == TYPE_NODE || type == TYPE_GROUP;

    if (type == TYPE_SITE || text_equal(old, DEFAULTS_NAME))
        return error_set(err, ERR_USAGE, "%s cannot be renamed", old);
    if (!object_exists(db, type, old))
        return object_missing(db, type, old, err);
    if (!*new)
        return error_set(err, ERR_INPUT, "the new name is empty");
    if (object_exists(db, type, new) ||
        (shares_names && (object_exists(db, TYPE_NODE, new) || object_exists(db, TYPE_GROUP, new))))
        return error_set(err, ERR_REFUSED, "the name %s is already in use", new);
    if (value_validate((struct field){ type_table(type), 0 }, new, err) < 0)
        return -1;
    for (int i = 0; i < TABLE_COUNT; i++)
        for (struct row *row;
             type_owns_table(type, table_at(i)) && (row = db_row(db, table_at(i), old));)
            db_row_set(db, row, 0, new);
    if (type == TYPE_GROUP)
        rename_in_members(db, old, new);
    return 0;
}
