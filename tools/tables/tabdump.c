/* The commands tabdump, which prints or describes tables, and tabgrep, which lists the tables that
 * have a row for a node. */
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/file.h"
#include "common/text.h"
#include "db/formats/table.h"
#include "db/objects/condition.h"
#include "db/objects/object.h"
#include "tools/cli/command.h"
#include "tools/output/json.h"

/* The operators of -w, with the results of strcmp() that each accepts. For the LIKE operators, a
 * match counts as equal. */
static const struct where_operator {
    const char *symbol;
    bool less, equal, greater, like;
} relations[] = {
    { "==", false, true, false },       { "!=", true, false, true },
    { "=~", false, true, false, true }, { "!~", true, false, true, true },
    { "<=", true, true, false },        { ">=", false, true, true },
    { "<", true, false, false },        { ">", false, false, true },
};

static bool holds(const struct where_operator *relation, const char *cell, const char *operand)
{
    int order = relation->like ? !cell_is_like(cell, operand) : strcmp(cell, operand);

    return order < 0 ? relation->less : order > 0 ? relation->greater : relation->equal;
}

/* Keeps only the rows that meet a condition. As in SQL, an unset cell never does. */
static int keep_matching(const struct table *table, const char *text, struct rows *rows,
                         struct error *err)
{
    size_t length = strcspn(text, "=!<>"), kept = 0;
    const struct where_operator *relation = NULL;
    char *name = text_trimmed(text, length);
    int column = column_find(table, name, err);

    free(name);
    for (size_t i = 0; !relation && i < ARRAY_LENGTH(relations); i++)
        if (text_starts_with(text + length, relations[i].symbol))
            relation = &relations[i];
    if (!relation)
        return error_set(err, ERR_USAGE, "'%.100s' has none of == != =~ !~ < <= > >=", text);
    if (column < 0)
        return -1;
    FOR_EACH (row, rows) {
        const char *cell = (*row)->now.cells[column];

        if (cell && holds(relation, cell, text + length + strlen(relation->symbol)))
            rows->items[kept++] = *row;
    }
    rows->count = kept;
    return 0;
}

static int select_rows(const struct command *command, const struct table *table, struct rows *rows,
                       struct error *err)
{
    const struct rows *all = db_rows(command->db, table);
    unsigned long count = all->count;

    if (flag_number(&command->arguments, 'n', "-n", 1, INT_MAX, &count, err) < 0)
        return -1;
    FOR_EACH (row, all)
        *APPEND(rows) = *row;
    FOR_EACH (flag, &command->arguments.flags)
        if (flag->key == 'w' && keep_matching(table, flag->value, rows, err) < 0)
            return -1;
    if (count < rows->count) {
        for (size_t i = 0; i < count; i++)
            rows->items[i] = rows->items[rows->count - count + i];
        rows->count = count;
    }
    return db_status(command->db, err);
}

static void print_json(const struct rows *rows)
{
    FOR_EACH (row, rows) {
        json_t *line = json_object();

        for (int i = 0; i < (*row)->table->column_count; i++)
            json_put_text(line, (*row)->table->columns[i], (*row)->now.cells[i]);
        json_print_line(line);
    }
}

/* True if the path is the file that standard output goes to, as with -f /dev/stdout. Replacing that
 * file would lose whatever else is written to it. */
static bool is_standard_output(const char *path)
{
    struct stat named, output;

    return stat(path, &named) == 0 && fstat(STDOUT_FILENO, &output) == 0 &&
           named.st_dev == output.st_dev && named.st_ino == output.st_ino;
}

/* True if the file has a row that is not in the text, or if the file cannot be read. */
static bool has_other_rows(const char *path, const char *text)
{
    struct strlist old = { 0 }, new = { 0 };
    struct buffer content = { 0 };
    struct error unreadable;
    struct stat found;
    bool has;

    if (stat(path, &found) < 0 || !S_ISREG(found.st_mode))
        return false;
    has = file_read(path, FILE_INPUT_LIMIT, &content, &unreadable) < 0;
    strlist_split(&old, buffer_text(&content), "\n");
    strlist_split(&new, text, "\n");
    strlist_sort(&new);
    FOR_EACH (line, &old)
        has = has || (**line != '#' && !strlist_sorted_has(&new, *line));
    strlist_free(&old);
    strlist_free(&new);
    buffer_free(&content);
    return has;
}

static int refuse_to_lose_rows(const struct db *db, const char *path, const struct buffer *text,
                               struct error *err)
{
    if (db_require_nodes(db, path, "rows", err) < 0 && has_other_rows(path, buffer_text(text)))
        return -1;
    return 0;
}

static int dump(const struct command *command, const struct table *table, struct error *err)
{
    const char *path = flag_value(&command->arguments, 'f');
    struct buffer text = { 0 };
    struct rows rows = { 0 };
    bool is_to_file = path && !is_standard_output(path);
    int result = is_to_file && !command->dry_run && db_require(command->db, err) < 0
                     ? -1
                     : select_rows(command, table, &rows, err);

    if (result == 0 && command->json)
        print_json(&rows);
    else if (result == 0)
        table_write(&text, table, &rows);
    if (result == 0 && is_to_file)
        result = refuse_to_lose_rows(command->db, path, &text, err);
    if (result == 0 && path && command->dry_run)
        printf("%s: %zu rows\n", path, rows.count);
    else if (result == 0 && is_to_file)
        result = file_replace_private(path, text.data, text.length, err);
    else if (result == 0)
        fputs(buffer_text(&text), stdout);
    buffer_free(&text);
    free(rows.items);
    return result;
}

/* Prints the name of a table or a column, with its description unless that is NULL. */
static void print_item(const struct command *command, const char *key, const char *name,
                       const char *description)
{
    if (command->json) {
        json_t *line = json_object();

        json_put_text(line, key, name);
        if (description)
            json_put_text(line, "description", description);
        json_print_line(line);
    } else {
        printf("%s%s%s\n", name, description ? ":\t" : "", description ? description : "");
    }
}

static void add_attributes(struct strlist *facts, struct field field, enum object_type type)
{
    const struct attributes *all = type_attributes(type);

    FOR_EACH (attribute, all)
        FOR_EACH (column_ref, &attribute->columns)
            if (column_ref->field.table == field.table && column_ref->field.column == field.column)
                strlist_addf(facts, "%s attribute %s", type_name(type), attribute->name);
}

static void describe_column(const struct command *command, struct field field)
{
    struct strlist facts = { 0 };
    char *text;

    if (column_is_key(field.table, field.column))
        strlist_add(&facts, "key");
    if (field.column == field.table->disable)
        strlist_add(&facts, "1 or yes switches the row off");
    if (field.table == type_table(TYPE_SITE) && field.column <= SITE_VALUE)
        strlist_addf(&facts, "the %s of a site attribute", field.column ? "value" : "name");
    for (int type = 0; type < TYPE_COUNT; type++)
        if (type != TYPE_GROUP || field.table->naming != BY_NODE)
            add_attributes(&facts, field, (enum object_type)type);
    text = strlist_join(&facts, "; ");
    print_item(command, "column", field_name(field), *text ? text : "no attribute of an object");
    free(text);
    strlist_free(&facts);
}

static void list_tables(const struct command *command, bool describe)
{
    for (int i = 0; i < TABLE_COUNT; i++) {
        const struct table_spec *spec = &table_specs[i];
        char *text = xasprintf("rows %sby %s",
                               spec->naming == BY_NODE ? "of nodes and groups, " : "", spec->keys);

        print_item(command, "table", spec->name, describe ? text : NULL);
        free(text);
    }
}

static int tabdump(struct command *command, struct error *err)
{
    const struct arguments *arguments = &command->arguments;
    bool describe = flag_given(arguments, 'd');
    bool of_rows =
        flag_given(arguments, 'w') || flag_given(arguments, 'f') || flag_given(arguments, 'n');
    const struct table *table;

    if (words_expect(arguments, of_rows, 1, "a table", err) < 0)
        return -1;
    if (flags_exclude(arguments, "dw", err) < 0 || flags_exclude(arguments, "dn", err) < 0)
        return -1;
    if (command->json && flag_given(arguments, 'f'))
        return error_set(err, ERR_USAGE, "-f cannot be used with --json");
    if (describe && flag_given(arguments, 'f'))
        command_say(command, "warning: -d prints to standard output, so %s is not written",
                    flag_value(arguments, 'f'));
    if (!arguments->words.count) {
        list_tables(command, describe);
        return 0;
    }
    table = table_find(arguments->words.items[0], err);
    if (!table || !describe)
        return table ? dump(command, table, err) : -1;
    for (int i = 0; i < table->column_count; i++)
        describe_column(command, (struct field){ table, i });
    return 0;
}

static bool has_any_row(struct db *db, const struct table *table, const struct strlist *nodes)
{
    bool found = false;

    for (size_t i = 0; !found && i < nodes->count; i++) {
        struct object node;

        object_open(&node, db, TYPE_NODE, nodes->items[i]);
        found = object_has_row(&node, table);
        object_close(&node);
    }
    return found;
}

static int tabgrep(struct command *command, struct error *err)
{
    struct strlist nodes = { 0 };

    if (words_expect(&command->arguments, 1, 1, "a node", err) < 0 ||
        command_nodes(command, &nodes, err) < 0)
        return -1;
    for (int i = 0; i < TABLE_COUNT; i++)
        if (table_at(i)->naming == BY_NODE && has_any_row(command->db, table_at(i), &nodes))
            print_item(command, "table", table_at(i)->name, NULL);
    strlist_free(&nodes);
    return 0;
}

static const struct flag flags[] = {
    { 'w', NULL, "COLUMN==V", "select rows; also !=, <, <=, >, >=, and =~, !~ (SQL's LIKE)" },
    { 'n', "lines", "COUNT", "print only the last COUNT rows" },
    { 'f', NULL, "FILE", "write to FILE instead of standard output" },
    { 'd', NULL, NULL, "describe the tables, or the columns of one table" },
    { FLAG_DRY_RUN, "dry-run", NULL, "with -f, count the rows and write nothing" },
    { 0 },
};

const struct subcommand cmd_tabdump = {
    .name = "tabdump",
    .summary = "print a table as CSV, or list the tables",
    .usage = "Usage: tabdump [-w COLUMN==V]... [-n COUNT] [-f FILE | --json] TABLE\n"
             "       tabdump [-d] [--json] [TABLE]\n",
    .operands = "TABLE",
    .execute = tabdump,
    .flags = flags,
    .traits = CMD_JSON,
};

const struct subcommand cmd_tabgrep = {
    .name = "tabgrep",
    .summary = "list the tables with a row for a node or its groups",
    .usage = "Usage: tabgrep [--json] NODERANGE\n",
    .operands = "NODERANGE",
    .execute = tabgrep,
    .traits = CMD_JSON,
};
