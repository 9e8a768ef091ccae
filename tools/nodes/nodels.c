/* The nodels command, which lists nodes and their values by table and column. */
#include <stdio.h>
#include <string.h>

#include "common/text.h"
#include "db/noderange/noderange.h"
#include "db/objects/condition.h"
#include "tools/cli/command.h"
#include "tools/output/json.h"

struct query {
    struct {
        struct nodels_column {
            struct field field;

            /* As the user typed it, perhaps a short name; NULL for TABLE.COLUMN. */
            const char *label;
        } * items;
        size_t count;
    } columns;
    struct conditions conditions;
    bool labelled, blame;
};

static int compare_columns(const void *left, const void *right)
{
    const struct field *a = &((const struct nodels_column *)left)->field;
    const struct field *b = &((const struct nodels_column *)right)->field;

    return a->table != b->table ? a->table->index - b->table->index
                                : strcmp(field_name(*a), field_name(*b));
}

static int add_word(struct query *query, const char *word, struct error *err)
{
    const struct table *table = strchr(word, '.') ? NULL : table_find(word, err);
    struct field field;

    if (is_condition(word))
        return conditions_add_field(&query->conditions, word, err);
    if (table && table->naming == BY_NODE) {
        for (int i = 0; i < table->column_count; i++)
            *APPEND(&query->columns) = (struct nodels_column){ { table, i } };
        return 0;
    }
    if (node_field_find(word, &field, err) < 0)
        return -1;
    *APPEND(&query->columns) = (struct nodels_column){ field, word };
    return 0;
}

static struct value read_field(struct object *node, struct field field)
{
    struct value value;

    if (field.column == 0)
        return (struct value){ object_has_row(node, field.table) ? node->name : NULL, NULL, field };
    value = object_field(node, field);
    if (value.fault)
        db_warn(node->db, "%s: %s.%s: %s", node->name, field.table->name, field_name(field),
                value.fault);
    return value;
}

static const char *giving_group(const struct object *node, const struct value *value)
{
    bool inherited =
        value->text && value->sources && !text_equal(value->sources->origin_name, node->name);

    return inherited ? value->sources->origin_name : NULL;
}

static void print_line(const struct query *query, const struct object *node, const char *label,
                       const struct value *value)
{
    printf("%s: ", node->name);
    if (query->labelled && label)
        printf("%s: ", label);
    else if (query->labelled)
        printf("%s.%s: ", value->field.table->name, field_name(value->field));
    fputs(value->text ? value->text : "", stdout);
    if (query->blame && giving_group(node, value))
        printf(" (inherited from group %s)", giving_group(node, value));
    putchar('\n');
}

/* Iterates over a node's rows after the first, in a table such as switch that has one row per port.
 * Pass NULL to get the second row. */
static const struct row *further_row(struct object *node, struct field field, const struct row *row)
{
    row = row ? row : db_enabled_row(node->db, field.table, node->name);
    return row ? row_first_enabled(row->next) : NULL;
}

static void print_further_rows(const struct query *query, struct object *node,
                               const struct nodels_column *column)
{
    for (const struct row *row = NULL; (row = further_row(node, column->field, row));) {
        struct value value = object_field_from(node, column->field, row);

        if (value.text)
            print_line(query, node, column->label, &value);
    }
}

/* Prints the columns that have a value first, and then the others. */
static void print_lines(const struct query *query, struct object *node)
{
    if (!query->columns.count)
        puts(node->name);
    for (int unset = 0; unset < 2; unset++) {
        FOR_EACH (column, &query->columns) {
            struct value value = read_field(node, column->field);

            if ((value.text == NULL) == unset)
                print_line(query, node, column->label, &value);
            if (!unset)
                print_further_rows(query, node, column);
        }
    }
}

/* Adds a column's values to "rows", an array with one object for each row after the node's
 * first. */
static void put_further_rows(json_t *rows, struct object *node, struct field field,
                             const char *label)
{
    size_t count = 0;

    for (const struct row *row = NULL; (row = further_row(node, field, row)); count++) {
        if (count == json_array_size(rows))
            json_push(rows, json_object());
        json_put_text(json_array_get(rows, count), label, object_field_from(node, field, row).text);
    }
}

static void print_json(const struct query *query, struct object *node)
{
    json_t *line = json_object(), *values = json_object(), *groups = NULL;
    json_t *rows = json_must(json_array());

    json_put_text(line, "node", node->name);
    json_put(line, "values", values);
    if (query->blame)
        json_put(line, "inherited_from", groups = json_object());
    FOR_EACH (column, &query->columns) {
        struct value value = read_field(node, column->field);
        const char *label =
            pool_printf(&node->pool, "%s.%s", column->field.table->name, field_name(column->field));

        json_put_text(values, label, value.text);
        if (groups)
            json_put_text(groups, label, giving_group(node, &value));
        put_further_rows(rows, node, column->field, label);
    }
    if (json_array_size(rows))
        json_put(line, "further_rows", json_incref(rows));
    json_decref(rows);
    json_print_line(line);
}

static int nodels(struct command *command, struct error *err)
{
    const struct arguments *arguments = &command->arguments;
    struct query query = { .blame = flag_given(arguments, 'b') };
    struct strlist nodes = { 0 };
    int result = arguments->words.count ? noderange_names(command->db, arguments->words.items[0],
                                                          RANGE_MISSING_FILE_IS_EMPTY, &nodes, err)
                                        : command_nodes(command, &nodes, err);

    for (size_t i = 1; result == 0 && i < arguments->words.count; i++)
        result = add_word(&query, arguments->words.items[i], err);
    if (result == 0)
        result = conditions_filter(&query.conditions, command->db, TYPE_NODE, &nodes, err);
    if (query.columns.count)
        qsort(query.columns.items, query.columns.count, sizeof(*query.columns.items),
              compare_columns);
    query.labelled = flag_given(arguments, 'H') || query.columns.count + query.conditions.count > 1;
    FOR_EACH (name, &nodes) {
        struct object node;

        if (result < 0 || (!flag_given(arguments, 'S') && node_is_hidden(command->db, *name)))
            continue;
        object_open(&node, command->db, TYPE_NODE, *name);
        (command->json ? print_json : print_lines)(&query, &node);
        object_close(&node);
    }
    conditions_free(&query.conditions);
    free(query.columns.items);
    strlist_free(&nodes);
    return result;
}

static const struct flag flags[] = {
    { 'b', "blame", NULL, "show which group each value is inherited from" },
    { 'H', "with-fieldname", NULL, "always print the name of the column" },
    { 'S', NULL, NULL, "include hidden nodes" },
    { 0 },
};

const struct subcommand cmd_nodels = {
    .name = "nodels",
    .summary = "list nodes and their columns",
    .usage = "Usage: nodels [OPTION]... [NODERANGE [TABLE[.COLUMN] | CONDITION]...]\n"
             "A condition is TABLE.COLUMN==VALUE; the other operators are !=, =~ and !~.\n",
    .operands = "NODERANGE COLUMN...",
    .execute = nodels,
    .flags = flags,
    .traits = CMD_JSON,
};
