#include "tools/database/node_trail.h"

#include "common/text.h"
#include "db/store/types.h"

static void read_groups(struct strlist *groups, const struct row_state *row)
{
    strlist_split(groups, state_cell(row, NODELIST_GROUPS), ",");
    if (row->cells)
        strlist_add(groups, DEFAULTS_NAME);
    strlist_sort(groups);
}

void node_trail_begin(struct node_trail *trail, struct db *db, const char *node)
{
    const struct row *row = db_row(db, type_table(TYPE_NODE), node);

    *trail = (struct node_trail){ .name = node, .exists = row, .was_found = row };
    if (row)
        read_groups(&trail->groups, &row->now);
    strlist_add_all(&trail->present_groups, &trail->groups);
}

/* Returns the change of the node's row in nodelist, or NULL. While the node does not exist, that is
 * the change in which a node has lost the name. */
static const struct row_diff *own_diff(const struct node_trail *trail,
                                       const struct row_diffs *diffs, bool exists)
{
    FOR_EACH (diff, diffs)
        if (diff->table == type_table(TYPE_NODE) &&
            text_equal(state_cell(exists ? &diff->after : &diff->before, 0), trail->name))
            return diff;
    return NULL;
}

static bool has_group_rows(const struct table *table)
{
    return table != type_table(TYPE_NODE) &&
           (table->naming == BY_NODE || table == type_table(TYPE_GROUP));
}

/* True if a row of this name concerns the node at the point that the trail has reached. */
static bool concerns(const struct node_trail *trail, const struct table *table, const char *name)
{
    if (!name)
        return false;
    if (text_equal(name, trail->name))
        return table->naming == BY_NODE || table == type_table(TYPE_NODE) || table_is_state(table);
    return has_group_rows(table) &&
           (strlist_sorted_has(&trail->groups, name) || strlist_has(&trail->present_groups, name));
}

static void follow_renamed_groups(struct node_trail *trail, const struct row_diffs *diffs)
{
    FOR_EACH (diff, diffs) {
        const char *old = state_cell(&diff->before, 0), *new = state_cell(&diff->after, 0);

        if (old && new && !text_equal(old, new) && has_group_rows(diff->table) &&
            strlist_remove(&trail->present_groups, new))
            strlist_add(&trail->present_groups, old);
    }
}

static void follow_node(struct node_trail *trail, const struct row_diffs *diffs)
{
    const struct row_diff *own = own_diff(trail, diffs, trail->exists);

    /* A restore can remove a node and add it again in one change. */
    if (own && !own->before.cells && own_diff(trail, diffs, false))
        own = own_diff(trail, diffs, false);
    if (!own)
        return;
    trail->was_found = true;
    trail->exists = state_cell(&own->before, 0);
    if (trail->exists)
        trail->name = state_cell(&own->before, 0);
    strlist_free(&trail->groups);
    read_groups(&trail->groups, &own->before);
}

void node_trail_step(struct node_trail *trail, struct row_diffs *diffs)
{
    bool *concerns_after = xcalloc(diffs->count + 1, sizeof(*concerns_after));
    size_t kept = 0;

    for (size_t i = 0; i < diffs->count; i++)
        concerns_after[i] =
            concerns(trail, diffs->items[i].table, state_cell(&diffs->items[i].after, 0));
    follow_node(trail, diffs);
    follow_renamed_groups(trail, diffs);
    for (size_t i = 0; i < diffs->count; i++)
        if (concerns_after[i] ||
            concerns(trail, diffs->items[i].table, state_cell(&diffs->items[i].before, 0)))
            diffs->items[kept++] = diffs->items[i];
    diffs->count = kept;
    free(concerns_after);
}

void node_trail_free(struct node_trail *trail)
{
    strlist_free(&trail->groups);
    strlist_free(&trail->present_groups);
}
