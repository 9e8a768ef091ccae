#include "db/store/schema.h"

#include <assert.h>
#include <string.h>

#include "common/pool.h"
#include "common/suggest.h"
#include "common/text.h"

static void describe(struct table *table, const struct table_spec *spec)
{
    static struct pool names; /* lives as long as the program */
    char *columns = pool_text(&names, spec->columns), *keys = pool_text(&names, spec->keys);

    *table = (struct table){ spec->name, spec->naming, (int)(spec - table_specs), .keys = 1 };
    while (columns)
        table->columns[table->column_count++] = strsep(&columns, ",");
    while (keys) {
        int column = column_index(table, strsep(&keys, ","));

        assert(column >= 0);
        table->keys |= 1U << column;
    }
    table->disable = column_index(table, "disable");
    table->name_is_label = text_equal(table->name, "networks");
}

const struct table *table_at(int index)
{
    static struct table tables[ALL_TABLE_COUNT];

    if (!tables[index].name)
        describe(&tables[index], &table_specs[index]);
    return &tables[index];
}

bool table_is_state(const struct table *table)
{
    return table->index >= TABLE_COUNT;
}

static int compare_name(const void *name, const void *spec)
{
    return strcmp(name, ((const struct table_spec *)spec)->name);
}

const struct table *table_find(const char *name, struct error *err)
{
    const struct table_spec *spec =
        bsearch(name, table_specs, TABLE_COUNT, sizeof(*spec), compare_name);
    struct suggestion near = { .typed = name };

    if (spec)
        return table_at((int)(spec - table_specs));
    for (int i = 0; i < TABLE_COUNT; i++)
        suggestion_offer(&near, table_specs[i].name);
    error_set(err, ERR_NOT_FOUND, "there is no table '%.100s'%s", name,
              suggestion_text(&near).text);
    return NULL;
}

const struct table *table_stored_as(const char *name)
{
    const struct table_spec *spec =
        bsearch(name, table_specs, TABLE_COUNT, sizeof(*spec), compare_name);

    for (int i = TABLE_COUNT; !spec && i < ALL_TABLE_COUNT; i++)
        if (text_equal(table_specs[i].name, name))
            spec = &table_specs[i];
    return spec ? table_at((int)(spec - table_specs)) : NULL;
}

const struct table *table_named(const char *name)
{
    const struct table *table = table_stored_as(name);

    assert(table);
    return table;
}

int column_index(const struct table *table, const char *name)
{
    for (int i = 0; i < table->column_count; i++)
        if (text_equal(table->columns[i], name))
            return i;
    return -1;
}

int column_find(const struct table *table, const char *name, struct error *err)
{
    struct suggestion near = { .typed = name };
    int column = column_index(table, name);

    if (column >= 0)
        return column;
    for (int i = 0; i < table->column_count; i++)
        suggestion_offer(&near, table->columns[i]);
    return error_set(err, ERR_NOT_FOUND, "table %s has no column '%.100s'%s", table->name, name,
                     suggestion_text(&near).text);
}

bool column_is_key(const struct table *table, int column)
{
    return table->keys >> column & 1;
}

struct field field_named(const char *table, const char *column)
{
    struct field field = { table_named(table), 0 };

    field.column = column_index(field.table, column);
    assert(field.column >= 0);
    return field;
}

int field_find(const char *text, struct field *field, struct error *err)
{
    const char *dot;
    char *table;

    if (text_equal(text, "groups") || text_equal(text, "tags"))
        text = "nodelist.groups";
    else if (text_equal(text, "mgt"))
        text = "nodehm.mgt";
    dot = strchr(text, '.');
    if (!dot)
        return error_set(err, ERR_INPUT, "'%.100s' is not TABLE.COLUMN, such as nodetype.os", text);
    table = xstrndup(text, (size_t)(dot - text));
    field->table = table_find(table, err);
    free(table);
    field->column = field->table ? column_find(field->table, dot + 1, err) : -1;
    return field->column < 0 ? -1 : 0;
}

const char *field_name(struct field field)
{
    return field.table->columns[field.column];
}

bool field_is(struct field field, const char *table, const char *column)
{
    return text_equal(field.table->name, table) && text_equal(field_name(field), column);
}

bool field_is_per_nic(struct field field)
{
    return text_equal(field.table->name, "nics") && text_starts_with(field_name(field), "nic");
}

bool field_is_run_status(struct field field)
{
    return text_equal(field.table->name, "nodelist") && strstr(field_name(field), "status");
}

bool table_same_keys(const struct table *table, const char *const *a, const char *const *b)
{
    for (int i = 0; i < table->column_count; i++)
        if (column_is_key(table, i) && !text_equal(a[i], b[i]))
            return false;
    return true;
}
