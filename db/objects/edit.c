#include "db/objects/edit.h"

#include <string.h>

#include "common/text.h"
#include "db/expression/expression.h"
#include "db/objects/group.h"
#include "db/store/validate.h"

int column_edit_parse(const char *text, struct column_edit *edit, struct error *err)
{
    size_t length = strcspn(text, "=");
    const char *mark = length && strchr(",^", text[length - 1]) ? &text[length - 1] : NULL;
    char *name;
    int result;

    if (!text[length])
        return error_set(err, ERR_USAGE, "'%.100s' is not TABLE.COLUMN=VALUE", text);
    edit->kind = !mark ? EDIT_SET : *mark == ',' ? EDIT_PREPEND : EDIT_REMOVE;
    edit->value = text + length + 1 + (text[length + 1] == '@');
    name = text_trimmed(text, length - (mark != NULL));
    result = node_field_find(name, &edit->field, err);
    if (result == 0 && edit->field.column == 0)
        result = error_set(err, ERR_USAGE, "%s is the name of the row; to rename it, use chdef -n",
                           name);
    if (result == 0 && edit->kind == EDIT_SET && *edit->value &&
        value_validate(edit->field, edit->value, err) < 0)
        result = error_prefix(err, "%s", name);
    free(name);
    return result;
}

/* Returns the node's list after a ,= or ^= edit, or NULL if the list does not change. */
static char *edited_list(struct db *db, const char *name, const struct column_edit *edit)
{
    struct strlist items = { 0 }, given = { 0 };
    bool changed = false;
    struct object node;
    char *text;

    object_open(&node, db, TYPE_NODE, name);
    strlist_split(&items, object_field(&node, edit->field).text, ",");
    object_close(&node);
    strlist_split(&given, edit->value, ",");
    FOR_EACH (item, &given) {
        if (edit->kind == EDIT_REMOVE) {
            while (strlist_remove(&items, *item))
                changed = true;
        } else if (!strlist_has(&items, *item)) {
            char *first = xstrdup(*item);

            *APPEND(&items) = first;
            memmove(items.items + 1, items.items, (items.count - 1) * sizeof(*items.items));
            items.items[0] = first;
            changed = true;
        }
    }
    text = changed ? strlist_join(&items, ",") : NULL;
    strlist_free(&items);
    strlist_free(&given);
    return text;
}

static void set(struct db *db, const char *name, struct field field, const char *value)
{
    db_row_set(db, db_row_or_new(db, field.table, name), field.column, value);
}

/* Returns the text to store. An empty value becomes an expression with an empty result, so that it
 * hides the inherited value. */
static const char *value_to_set(const struct column_edit *edit)
{
    const struct table *table = edit->field.table;
    bool inherited = table != type_table(TYPE_NODE) && edit->field.column != table->disable;

    return !*edit->value && inherited ? EXPRESSION_FOR_NOTHING : edit->value;
}

void column_edit_node(struct db *db, const char *name, const struct column_edit *edit)
{
    char *list;

    if (edit->kind == EDIT_SET) {
        set(db, name, edit->field, value_to_set(edit));
        return;
    }
    list = edited_list(db, name, edit);
    if (list)
        set(db, name, edit->field, list);
    free(list);
}

int column_edit_group(struct db *db, const char *name, const struct column_edit *edit,
                      struct error *err)
{
    struct strlist members = { 0 };

    if (edit->kind != EDIT_SET)
        return error_set(err, ERR_USAGE, ",= and ^= do not work on a group; use chdef -p or -m");
    if (edit->field.table == type_table(TYPE_NODE))
        return error_set(err, ERR_INPUT, "nodes do not inherit nodelist; use nodech");
    if (group_is_dynamic(db, name))
        return error_set(err, ERR_INPUT, "%s is a dynamic group, which holds no values", name);
    if (!object_exists(db, TYPE_GROUP, name) && object_exists(db, TYPE_NODE, name))
        return error_set(err, ERR_INPUT, "%s is a node; use nodech", name);
    if (!object_exists(db, TYPE_GROUP, name)) {
        object_missing(db, TYPE_GROUP, name, err);
        db_warn(db, "the values have no effect until the group has members: %s", err->text);
    }
    if (group_members(db, name, &members, err) < 0)
        return -1;
    set(db, name, edit->field, value_to_set(edit));
    FOR_EACH (member, &members)
        set(db, *member, edit->field, NULL);
    strlist_free(&members);
    return 0;
}
