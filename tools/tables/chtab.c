/* The commands chtab, tabch and gettab, which change or read the rows that match a list of keys
 * such as KEY=VALUE,KEY=VALUE. */
#include <stdio.h>
#include <string.h>

#include "common/text.h"
#include "db/store/rows.h"
#include "tools/cli/command.h"
#include "tools/output/json.h"

/* The given keys, arranged as the cells of a row of one table. */
struct row_keys {
    char *cells[MOST_COLUMNS]; /* NULL matches any value */
};

struct cell_update {
    struct field field;
    const char *value;
    bool appends;
};

struct operations {
    struct cell_update *items;
    size_t count;
};

static void keys_free(struct row_keys *keys)
{
    for (int i = 0; i < MOST_COLUMNS; i++)
        free(keys->cells[i]);
}

/* Returns the end of a key's value. A comma ends the value only if "NAME=" follows it. */
static const char *end_of_key(const char *value)
{
    const char *end = strchrnul(value, ',');

    while (*end && end[1 + strcspn(end + 1, ",=")] != '=')
        end = strchrnul(end + 1, ',');
    return end;
}

static int keys_parse(const struct table *table, const char *text, struct row_keys *keys,
                      struct error *err)
{
    do {
        size_t length = strcspn(text, ",=");
        const char *end;
        char *name;
        int column;

        if (text[length] != '=')
            return error_set(err, ERR_USAGE, "'%.100s' is not COLUMN=VALUE", text);
        name = text_trimmed(text, length);
        column = column_find(table, name, err);
        free(name);
        if (column < 0)
            return -1;
        text += length + 1;
        end = end_of_key(text);
        free(keys->cells[column]);
        keys->cells[column] = xstrndup(text, (size_t)(end - text));
        text = end;
    } while (*text++);
    return 0;
}

static bool matches(const struct row *row, const struct row_keys *keys)
{
    for (int i = 0; i < row->table->column_count; i++)
        if (keys->cells[i] &&
            !text_equal(keys->cells[i], row->now.cells[i] ? row->now.cells[i] : ""))
            return false;
    return true;
}

/* Finds the rows that match the keys. If none does and "or_new" is true, it creates a row from the
 * keys. */
static int find_rows(const struct command *command, const struct table *table, bool or_new,
                     struct rows *rows, struct error *err)
{
    struct row_keys keys = { 0 };
    int result = keys_parse(table, command->arguments.words.items[0], &keys, err);

    if (result == 0 && keys.cells[0]) {
        for (struct row *row = db_row(command->db, table, keys.cells[0]); row; row = row_next(row))
            if (matches(row, &keys))
                *APPEND(rows) = row;
    } else if (result == 0) {
        const struct rows *all = db_rows(command->db, table);

        FOR_EACH (row, all)
            if (matches(*row, &keys))
                *APPEND(rows) = *row;
    }
    if (result == 0 && or_new && !rows->count)
        *APPEND(rows) = db_row_add_cells(command->db, table, (const char *const *)keys.cells);
    keys_free(&keys);
    return result;
}

static int operation_parse(const char *word, struct cell_update *operation, struct error *err)
{
    size_t length = strcspn(word, "=");
    char *name;
    int result;

    if (!word[length])
        return error_set(err, ERR_USAGE, "'%.100s' is not TABLE.COLUMN=VALUE", word);
    operation->value = word + length + 1;
    operation->appends = length && word[length - 1] == '+';
    name = text_trimmed(word, length - operation->appends);
    result = field_find(name, &operation->field, err);
    free(name);
    return result;
}

/* Returns the list with the new items appended. Items that it already has are not repeated, so a
 * script can safely run twice. */
static char *appended(const char *old, const char *value)
{
    struct strlist known = { 0 }, given = { 0 };
    struct buffer text = { 0 };

    buffer_add_text(&text, old);
    strlist_split(&known, old, ",");
    strlist_split(&given, value, ",");
    FOR_EACH (item, &given) {
        if (!strlist_has(&known, *item))
            buffer_printf(&text, ",%s", *item);
        strlist_add(&known, *item);
    }
    strlist_free(&known);
    strlist_free(&given);
    return buffer_take(&text);
}

static void operate(struct db *db, struct row *row, const struct cell_update *operation)
{
    const char *old = row->now.cells[operation->field.column];
    char *text =
        operation->appends && old ? appended(old, operation->value) : xstrdup(operation->value);

    db_row_set(db, row, operation->field.column, text);
    free(text);
}

/* Applies the operations. The rows of each table are looked up only once, because an operation may
 * change a key. */
static int change_rows(const struct command *command, const struct operations *operations,
                       struct error *err)
{
    struct rows found[TABLE_COUNT] = { 0 };
    int result = 0;

    FOR_EACH (operation, operations) {
        struct rows *rows = &found[operation->field.table->index];

        if (result == 0 && !rows->count)
            result = find_rows(command, operation->field.table, true, rows, err);
        FOR_EACH (row, rows)
            operate(command->db, *row, operation);
    }
    for (int i = 0; i < TABLE_COUNT; i++)
        free(found[i].items);
    return result;
}

static int remove_rows(const struct command *command, const char *name, struct error *err)
{
    const struct table *table = table_find(name, err);
    struct rows rows = { 0 };

    if (!table || find_rows(command, table, false, &rows, err) < 0)
        return -1;
    if (!rows.count)
        db_warn(command->db, "table %s has no such row", name);
    FOR_EACH (row, &rows)
        db_row_remove(command->db, *row);
    free(rows.items);
    return 0;
}

static int chtab(struct command *command, struct error *err)
{
    const struct arguments *arguments = &command->arguments;
    struct operations operations = { 0 };
    int result = words_expect(arguments, 2, SIZE_MAX, "the keys, and what to change", err);

    for (size_t i = 1; result == 0 && i < arguments->words.count; i++)
        result = flag_given(arguments, 'd')
                     ? remove_rows(command, arguments->words.items[i], err)
                     : operation_parse(arguments->words.items[i], APPEND(&operations), err);
    if (result == 0)
        result = change_rows(command, &operations, err);
    free(operations.items);
    return result;
}

/* Reads a cell from the first enabled row that matches the keys. */
static int read_cell(const struct command *command, const char *word, struct cell_update *cell,
                     struct error *err)
{
    struct rows rows = { 0 };

    if (field_find(word, &cell->field, err) < 0 ||
        find_rows(command, cell->field.table, false, &rows, err) < 0)
        return -1;
    for (size_t i = rows.count; i--;)
        if (!row_is_disabled(rows.items[i]))
            cell->value = rows.items[i]->now.cells[cell->field.column];
    free(rows.items);
    return 0;
}

static void print_cells(const struct command *command, const struct operations *cells)
{
    bool labelled = flag_given(&command->arguments, 'H') || cells->count > 1;
    json_t *line = command->json ? json_object() : NULL;

    FOR_EACH (cell, cells) {
        char *label = xasprintf("%s.%s", cell->field.table->name, field_name(cell->field));

        if (line)
            json_put_text(line, label, cell->value);
        else if (cell->value)
            printf("%s%s%s\n", labelled ? label : "", labelled ? ": " : "", cell->value);
        free(label);
    }
    if (line)
        json_print_line(line);
}

static int gettab(struct command *command, struct error *err)
{
    const struct arguments *arguments = &command->arguments;
    struct operations cells = { 0 };
    int result = words_expect(arguments, 2, SIZE_MAX, "the keys, and TABLE.COLUMN", err);

    for (size_t i = 1; result == 0 && i < arguments->words.count; i++)
        result = read_cell(command, arguments->words.items[i], APPEND(&cells), err);
    if (result == 0)
        print_cells(command, &cells);
    free(cells.items);
    return result;
}

#define CHTAB_USAGE(name)                                                                          \
    "Usage: " name " [--dry-run] KEY=VALUE[,KEY=VALUE]... TABLE.COLUMN[+]=VALUE...\n"              \
    "       " name " [--dry-run] -d KEY=VALUE[,KEY=VALUE]... TABLE...\n"                           \
    "Changes the matching rows, or creates one. += adds missing items to a list.\n"

static const struct flag chtab_flags[] = {
    { 'd', "delete", NULL, "remove the matching rows" },
    { 0 },
};
static const struct flag gettab_flags[] = {
    { 'H', "with-fieldname", NULL, "always print the name of the column" },
    { 0 },
};

const struct subcommand cmd_chtab = {
    .name = "chtab",
    .summary = "change, create or remove rows by key",
    .usage = CHTAB_USAGE("chtab"),
    .operands = "KEYS COLUMN...",
    .execute = chtab,
    .flags = chtab_flags,
    .traits = CMD_CHANGES_DB,
};

const struct subcommand cmd_tabch = {
    .name = "tabch",
    .summary = "the same as chtab",
    .usage = CHTAB_USAGE("tabch"),
    .operands = "KEYS COLUMN...",
    .execute = chtab,
    .flags = chtab_flags,
    .traits = CMD_CHANGES_DB,
};

const struct subcommand cmd_gettab = {
    .name = "gettab",
    .summary = "print cells as they are stored",
    .usage = "Usage: gettab [OPTION]... KEY=VALUE[,KEY=VALUE]... TABLE.COLUMN...\n",
    .operands = "KEYS COLUMN...",
    .execute = gettab,
    .flags = gettab_flags,
    .traits = CMD_JSON,
};
