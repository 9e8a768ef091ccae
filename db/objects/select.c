#include "db/objects/select.h"

#include "common/text.h"
#include "db/objects/cache.h"
#include "db/objects/object.h"

static void index_node(struct value_index *index, const struct condition *condition, struct db *db,
                       struct row *row)
{
    const char *text, *fault = NULL;
    struct membership *equal;
    struct object node;

    object_open(&node, db, TYPE_NODE, row_name(row));
    text = condition_subject(condition, &node, &fault);
    if (fault && !index->fault)
        index->fault =
            pool_printf(&index->pool, "%s of %s: %s", condition->subject, node.name, fault);
    if (text) {
        HASH_FIND_STR(index->by_value, text, equal);
        if (!equal) {
            text = pool_text(&index->pool, text);
            equal = pool_alloc(&index->pool, sizeof(*equal));
            HASH_ADD_KEYPTR(hh, index->by_value, text, strlen(text), equal);
        }
        *APPEND(&equal->members) = row;
    }
    object_close(&node);
}

static const struct value_index *index_for(struct db *db, const struct condition *condition)
{
    /* Keep columns and attributes apart. "groups" is both, and only the column is "" when unset. */
    char *key =
        xasprintf("%s %s", condition->attribute ? "attribute" : "column", condition->subject);
    struct value_index *index = cached_value_index(db, key);
    const struct rows *nodes = db_rows(db, type_table(TYPE_NODE));

    for (size_t i = 0; !index->filled && i < nodes->count; i++)
        if (!row_is_disabled(nodes->items[i]))
            index_node(index, condition, db, nodes->items[i]);
    index->filled = true;
    free(key);
    return index;
}

static const struct rows *equal_to(const struct value_index *index, const char *text)
{
    static const struct rows none;
    const struct membership *equal;

    HASH_FIND_STR(index->by_value, text, equal);
    return equal ? &equal->members : &none;
}

/* Adds the nodes that match a condition, testing each distinct value only once. */
static int add_matching(const struct value_index *index, const struct condition *condition,
                        struct strlist *nodes, struct error *err)
{
    struct rows rows = { 0 };
    int met = 0;

    for (const struct membership *each = index->by_value; met >= 0 && each; each = each->hh.next)
        if ((met = condition_test(condition, each->hh.key, err)) > 0)
            FOR_EACH (row, &each->members)
                *APPEND(&rows) = *row;
    rows_sort(&rows);
    FOR_EACH (row, &rows)
        strlist_add(nodes, row_name(*row));
    free(rows.items);
    return met < 0 ? -1 : 0;
}

int select_nodes(struct db *db, const struct conditions *conditions, bool strictly,
                 struct strlist *nodes, struct error *err)
{
    const struct rows *fewest = NULL;
    struct strlist found = { 0 };
    int result = 0;

    FOR_EACH (condition, conditions) {
        const struct value_index *index = index_for(db, condition);
        const struct rows *equal = equal_to(index, condition->operand);

        if (strictly && index->fault)
            return error_set(err, ERR_INPUT, "%s", index->fault);
        if (condition->comparison == IS && (!fewest || equal->count < fewest->count))
            fewest = equal;
    }
    if (fewest) {
        FOR_EACH (row, fewest)
            strlist_add(&found, row_name(*row));
    } else if (conditions->count) {
        result = add_matching(index_for(db, conditions->items), conditions->items, &found, err);
    }
    if (result == 0 && conditions->count > 1)
        result = conditions_filter(conditions, db, TYPE_NODE, &found, err);
    FOR_EACH (name, &found)
        strlist_add_owned(nodes, *name);
    free(found.items);
    return result;
}
