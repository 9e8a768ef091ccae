/* The commands nodech, nodeadd, nodegrpch and noderm, which change nodes by table and column. */
#include "common/text.h"
#include "db/noderange/noderange.h"
#include "db/objects/assign.h"
#include "db/objects/condition.h"
#include "db/objects/edit.h"
#include "db/objects/removal.h"
#include "db/store/validate.h"
#include "tools/cli/command.h"

struct nodech_request {
    struct strlist names;
    struct conditions conditions;
    struct {
        struct column_edit *items;
        size_t count;
    } edits; /* with -d, only the table of each edit is used */
};

static int add_table(struct nodech_request *request, const char *name, struct error *err)
{
    const struct table *table = table_find(name, err);

    if (!table)
        return -1;
    if (table->naming != BY_NODE)
        return error_set(err, ERR_INPUT, "the rows of table %s are not nodes; use chtab -d", name);
    APPEND(&request->edits)->field.table = table;
    return 0;
}

static int read_words(const struct arguments *arguments, bool takes_conditions,
                      struct nodech_request *request, struct error *err)
{
    int result = words_expect(arguments, 2, SIZE_MAX, "names, and what to change", err);

    for (size_t i = 1; result == 0 && i < arguments->words.count; i++) {
        const char *word = arguments->words.items[i];

        if (is_condition(word) && !takes_conditions)
            result = error_set(
                err, ERR_USAGE,
                "'%.100s' is a condition; to set a value that starts with = or ~, write =@", word);
        else if (is_condition(word))
            result = conditions_add_field(&request->conditions, word, err);
        else if (flag_given(arguments, 'd'))
            result = add_table(request, word, err);
        else
            result = column_edit_parse(word, APPEND(&request->edits), err);
    }
    if (result == 0 && !request->edits.count)
        return error_set(err, ERR_USAGE, "missing argument: give what to change");
    return result;
}

static int finish(struct nodech_request *request, int result)
{
    strlist_free(&request->names);
    conditions_free(&request->conditions);
    free(request->edits.items);
    return result;
}

static int nodech(struct command *command, struct error *err)
{
    struct nodech_request request = { 0 };

    if (read_words(&command->arguments, true, &request, err) < 0 ||
        command_nodes(command, &request.names, err) < 0 ||
        conditions_filter(&request.conditions, command->db, TYPE_NODE, &request.names, err) < 0)
        return finish(&request, -1);
    FOR_EACH (name, &request.names) {
        FOR_EACH (edit, &request.edits) {
            if (flag_given(&command->arguments, 'd'))
                table_remove_name(command->db, edit->field.table, *name);
            else
                column_edit_node(command->db, *name, edit);
        }
    }
    return finish(&request, 0);
}

/* Returns the node's value in the column, or NULL. The caller frees it. */
static char *value_in(struct db *db, const char *name, struct field field)
{
    struct object node;
    const char *text;
    char *copy;

    object_open(&node, db, TYPE_NODE, name);
    text = object_field(&node, field).text;
    copy = text ? xstrdup(text) : NULL;
    object_close(&node);
    return copy;
}

/* Applies an edit to a node that exists already. A script may add the same node again, but a range
 * that overlaps older nodes by mistake must not replace their groups or addresses. */
static int edit_without_loss(struct db *db, const char *name, const struct column_edit *edit,
                             struct error *err)
{
    char *before = value_in(db, name, edit->field), *after;
    int result = 0;

    column_edit_node(db, name, edit);
    after = value_in(db, name, edit->field);
    if (before && edit->kind != EDIT_PREPEND && !text_equal(before, after))
        result =
            error_set(err, ERR_REFUSED,
                      "%s exists and has another value in %s.%s; change it with nodech, or leave "
                      "it out of the range",
                      name, edit->field.table->name, field_name(edit->field));
    free(before);
    free(after);
    return result;
}

static int add_node(struct db *db, const char *name, const struct nodech_request *request,
                    struct error *err)
{
    bool exists = object_exists(db, TYPE_NODE, name);
    const struct row *row = db_row_or_new(db, type_table(TYPE_NODE), name);

    FOR_EACH (edit, &request->edits) {
        if (!exists)
            column_edit_node(db, name, edit);
        else if (edit_without_loss(db, name, edit, err) < 0)
            return -1;
    }
    if (!row->now.cells[NODELIST_GROUPS])
        return error_set(err, ERR_USAGE, "a new node needs a group; give groups=");
    return host_name_validate(name, err);
}

static int nodeadd(struct command *command, struct error *err)
{
    struct nodech_request request = { 0 };
    int result = read_words(&command->arguments, false, &request, err);

    if (result == 0)
        result = noderange_names(command->db, command->arguments.words.items[0], RANGE_UNKNOWN_TOO,
                                 &request.names, err);
    for (size_t i = 0; result == 0 && i < request.names.count; i++)
        result = add_node(command->db, request.names.items[i], &request, err);
    return finish(&request, result);
}

static int nodegrpch(struct command *command, struct error *err)
{
    struct nodech_request request = { 0 };

    if (read_words(&command->arguments, false, &request, err) < 0)
        return finish(&request, -1);
    strlist_split(&request.names, command->arguments.words.items[0], ",");
    FOR_EACH (name, &request.names)
        FOR_EACH (edit, &request.edits)
            if (column_edit_group(command->db, *name, edit, err) < 0)
                return finish(&request, -1);
    return finish(&request, 0);
}

static int noderm(struct command *command, struct error *err)
{
    struct strlist nodes = { 0 };

    if (words_expect(&command->arguments, 1, 1, "a noderange", err) < 0 ||
        command_nodes(command, &nodes, err) < 0)
        return -1;
    FOR_EACH (name, &nodes)
        object_remove(command->db, TYPE_NODE, *name);
    strlist_free(&nodes);
    return 0;
}

static const struct flag nodech_flags[] = {
    { 'd', "delete", NULL, "remove the nodes' rows from the given tables" },
    { 0 },
};

const struct subcommand cmd_nodech = {
    .name = "nodech",
    .summary = "change nodes by table and column",
    .usage = "Usage: nodech [OPTION]... NODERANGE [CONDITION]... TABLE.COLUMN=VALUE...\n"
             "       nodech [OPTION]... -d NODERANGE TABLE...\n"
             "  =   set the value; an empty value also hides the value of a group\n"
             "  =@  set a value that starts with =, ~ or @\n"
             "  ,=  add items at the front of a list\n"
             "  ^=  remove items from a list\n",
    .operands = "NODERANGE COLUMN...",
    .execute = nodech,
    .flags = nodech_flags,
    .traits = CMD_CHANGES_DB,
};

const struct subcommand cmd_nodeadd = {
    .name = "nodeadd",
    .summary = "add nodes",
    .usage = "Usage: nodeadd [--dry-run] NODERANGE groups=GROUPS [TABLE.COLUMN=VALUE]...\n",
    .operands = "NODERANGE COLUMN...",
    .execute = nodeadd,
    .traits = CMD_CHANGES_DB,
};

const struct subcommand cmd_nodegrpch = {
    .name = "nodegrpch",
    .summary = "set a value on a group, and clear it on the members",
    .usage = "Usage: nodegrpch [--dry-run] GROUPS TABLE.COLUMN=VALUE...\n",
    .operands = "GROUPS COLUMN...",
    .execute = nodegrpch,
    .traits = CMD_CHANGES_DB,
};

const struct subcommand cmd_noderm = {
    .name = "noderm",
    .summary = "remove nodes",
    .usage = "Usage: noderm [--dry-run] NODERANGE\n",
    .operands = "NODERANGE",
    .execute = noderm,
    .traits = CMD_CHANGES_DB,
};
