#include "db/objects/names.h"

#include "common/suggest.h"
#include "common/text.h"
#include "db/objects/cache.h"

bool object_exists(struct db *db, enum object_type type, const char *name)
{
    if (type == TYPE_SITE)
        return text_equal(name, SITE_NAME);
    if (db_enabled_row(db, type_table(type), name))
        return true;
    return type == TYPE_GROUP &&
           (text_equal(name, DEFAULTS_NAME) || cached_members(db, name)->count);
}

void object_names(struct db *db, enum object_type type, struct strlist *names)
{
    const struct rows *rows = db_rows(db, type_table(type));

    if (type == TYPE_SITE) {
        strlist_add(names, SITE_NAME);
        return;
    }
    FOR_EACH (row, rows)
        if (!row_is_disabled(*row) && *row_name(*row))
            strlist_add(names, row_name(*row));
    if (type == TYPE_GROUP)
        for (const struct membership *each = cached_memberships(db); each; each = each->hh.next)
            if (each->members.count && !db_enabled_row(db, type_table(type), each->hh.key))
                strlist_add(names, each->hh.key);
    strlist_sort(names);
}

/* Returns the words that follow the statement that an object is missing, which may be empty. */
static char *hint_for_missing(struct db *db, enum object_type type, const char *name)
{
    struct suggestion near = { .typed = name };
    struct strlist names = { 0 };
    char *hint;

    if (type != TYPE_SITE && db_row(db, type_table(type), name))
        return xasprintf("; it is disabled in table %s", type_table(type)->name);
    object_names(db, type, &names);
    if (type == TYPE_NODE)
        object_names(db, TYPE_GROUP, &names);
    FOR_EACH (candidate, &names)
        suggestion_offer(&near, *candidate);
    hint = xstrdup(suggestion_text(&near).text);
    strlist_free(&names);
    return hint;
}

int object_missing(struct db *db, enum object_type type, const char *name, struct error *err)
{
    char *hint = hint_for_missing(db, type, name);

    error_set(err, ERR_NOT_FOUND, OBJECT_NOT_FOUND "%s", name, type_name(type), *hint ? hint : ".");
    free(hint);
    return -1;
}

int node_or_group_missing(struct db *db, const char *name, struct error *err)
{
    char *hint = hint_for_missing(db, TYPE_NODE, name);

    error_set(err, ERR_NOT_FOUND, "there is no node or group '%.300s'%s", name, hint);
    free(hint);
    return -1;
}

bool node_is_hidden(struct db *db, const char *name)
{
    static struct field hidden;
    const struct row *row = db_enabled_row(db, type_table(TYPE_NODE), name);
    const char *text;

    if (!hidden.table)
        hidden = field_named("nodelist", "hidden");
    text = row ? row->now.cells[hidden.column] : NULL;
    return text_equal(text, "1") || text_equal_nocase(text, "yes");
}

const char *site_value(struct db *db, const char *key)
{
    const struct row *row = db_enabled_row(db, type_table(TYPE_SITE), key);

    return row ? row->now.cells[SITE_VALUE] : NULL;
}
