#include "tools/database/attribute_filter.h"

#include <string.h>

#include "common/nic/column.h"
#include "common/text.h"
#include "db/store/types.h"

static void add_field(struct attribute_filter *filter, struct field field)
{
    if (field_is_run_status(field)) {
        error_format(&filter->unknown, ERR_USAGE,
                     "history does not record %.100s, which runs set; see railyard runs",
                     filter->text);
        return;
    }
    filter->columns[field.table->index] |= 1U << field.column;
    filter->unknown.kind = ERR_NONE;
}

static void add_attribute(struct attribute_filter *filter, const struct attribute *attribute)
{
    if (attribute)
        FOR_EACH (column, &attribute->columns)
            add_field(filter, column->field);
}

void attribute_filter_init(struct attribute_filter *filter, struct db *db, const char *text)
{
    const struct attribute *of_nodes;
    struct error of_another_type;
    struct field field;
    const char *nic;

    *filter = (struct attribute_filter){ .text = text };
    of_nodes = attribute_find(TYPE_NODE, text, &filter->nic, &filter->unknown);
    add_attribute(filter, of_nodes);
    if (of_nodes && filter->unknown.kind)
        return;
    for (int type = TYPE_GROUP; type < TYPE_COUNT; type++)
        if (type != TYPE_SITE)
            add_attribute(filter,
                          attribute_find((enum object_type)type, text, &nic, &of_another_type));
    if (strchr(text, '.') && field_find(text, &field, &of_another_type) == 0)
        add_field(filter, field);
    if (db_row(db, type_table(TYPE_SITE), text))
        filter->unknown.kind = ERR_NONE;
}

/* A value that cannot be split by NIC, such as an expression for all of them, may concern any. */
static bool changes_nic(const struct row_diff *diff, int column, const char *nic)
{
    struct nic_column before = { 0 }, after = { 0 };
    struct error unsplit;
    bool changes = nic_column_parse(state_cell(&diff->before, column), &before, &unsplit) < 0 ||
                   nic_column_parse(state_cell(&diff->after, column), &after, &unsplit) < 0 ||
                   !text_equal(nic_column_get(&before, nic), nic_column_get(&after, nic));

    nic_column_free(&before);
    nic_column_free(&after);
    return changes;
}

/* Returns the mask of the attribute's columns that the difference changes. */
static uint32_t changed_columns(struct attribute_filter *filter, const struct row_diff *diff)
{
    uint32_t wanted = filter->columns[diff->table->index], changed = 0;

    if (diff->table == type_table(TYPE_SITE) && text_equal(row_diff_name(diff), filter->text)) {
        wanted |= 1U << SITE_VALUE;
        filter->unknown.kind = ERR_NONE;
    }
    for (int i = 0; i < diff->table->column_count; i++)
        if (wanted >> i & 1 && row_diff_changes(diff, i) &&
            (!filter->nic || changes_nic(diff, i, filter->nic)))
            changed |= 1U << i;
    return changed;
}

/* Returns a difference in which the row stays where it is, and only these columns change. */
static struct row_diff narrow(struct pool *pool, const struct row_diff *diff, uint32_t columns)
{
    const struct row_state *rest = diff->after.cells ? &diff->after : &diff->before;
    size_t size = (size_t)diff->table->column_count * sizeof(*rest->cells);
    struct row_diff narrowed = { .table = diff->table,
                                 .before.cells = pool_alloc(pool, size),
                                 .after.cells = pool_alloc(pool, size),
                                 .erased_changes = diff->erased_changes & columns };

    for (int i = 0; i < diff->table->column_count; i++) {
        narrowed.before.cells[i] = state_cell(columns >> i & 1 ? &diff->before : rest, i);
        narrowed.after.cells[i] = state_cell(columns >> i & 1 ? &diff->after : rest, i);
    }
    return narrowed;
}

void attribute_filter_apply(struct attribute_filter *filter, struct row_diffs *diffs)
{
    size_t kept = 0;

    for (size_t i = 0; i < diffs->count; i++) {
        uint32_t columns = changed_columns(filter, &diffs->items[i]);

        if (columns)
            diffs->items[kept++] = narrow(&filter->pool, &diffs->items[i], columns);
    }
    diffs->count = kept;
}

void attribute_filter_free(struct attribute_filter *filter)
{
    pool_free(&filter->pool);
}
