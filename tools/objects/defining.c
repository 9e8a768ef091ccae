#include "tools/objects/defining.h"

#include <string.h>

#include "common/text.h"
#include "db/formats/stanza.h"
#include "db/noderange/noderange.h"
#include "db/objects/condition.h"

/* The objects and values that one command line names. */
struct define_request {
    struct command *command;
    struct selection selection;
    struct definitions *definitions;
    struct attr_assignments assignments;
};

/* Adds an assignment. It replaces an earlier one to the same attribute, which is an error if the
 * values differ and the earlier one did not come from --template. */
static void add_assignment(struct define_request *request, const char *name, const char *value)
{
    struct pool *pool = &request->definitions->pool;
    struct attr_assignment assignment;
    struct error err;

    if (attr_assignment_make(&assignment, request->selection.type, pool_text(pool, name),
                             pool_text(pool, value), &err) < 0) {
        db_fault(request->command->db, "%.100s: %s",
                 request->selection.names ? request->selection.names : SITE_NAME, err.text);
        return;
    }
    FOR_EACH (old, &request->assignments) {
        if (text_equal(old->name, name)) {
            if (!old->by_default && !text_equal(old->value, value))
                db_fault(request->command->db, "%s is given twice, with two values", name);
            *old = assignment;
            return;
        }
    }
    *APPEND(&request->assignments) = assignment;
}

static void add_word(struct define_request *request, const char *word)
{
    size_t length = strcspn(word, "=");
    char *name = text_trimmed(word, length);
    char *value = text_trimmed(word + length + 1, strlen(word + length + 1));

    add_assignment(request, name, value);
    free(name);
    free(value);
}

static int add_template(struct define_request *request, const char *name, struct error *err)
{
    struct db *db = request->command->db;
    struct attr_lines entries = { 0 };
    struct object model;

    if (!object_exists(db, request->selection.type, name))
        return error_set(
            err, ERR_NOT_FOUND,
            "Could not find the template object named '%.300s' of type '%s'; any object that "
            "is defined can be one, but no templates are shipped",
            name, type_name(request->selection.type));
    object_open(&model, db, request->selection.type, name);
    object_describe(&model, &(struct view){ 0 }, &entries);
    FOR_EACH (entry, &entries) {
        struct buffer attribute = { 0 };

        attr_line_add_name(&attribute, entry);
        if (!field_is_run_status(entry->field) && entry->sources)
            add_assignment(request, attribute.data, entry->text);
        buffer_free(&attribute);
    }
    FOR_EACH (assignment, &request->assignments)
        assignment->by_default = true;
    free(entries.items);
    object_close(&model);
    return 0;
}

static int keep_matching(const struct define_request *request, enum object_type type,
                         struct strlist *names, struct error *err)
{
    struct conditions conditions = { 0 };
    int result = 0;

    FOR_EACH (flag, &request->command->arguments.flags)
        if (result == 0 && flag->key == 'w')
            result = conditions_add_attribute(&conditions, type, flag->value, err);
    if (result == 0)
        result = conditions_filter(&conditions, request->command->db, type, names, err);
    conditions_free(&conditions);
    return result;
}

/* Handles -w for a group. With -d, the conditions are stored in a dynamic group. Without it, they
 * select the members once, now. */
static int add_group_conditions(struct define_request *request, struct error *err)
{
    const struct arguments *arguments = &request->command->arguments;
    bool dynamic = flag_given(arguments, 'd');
    struct strlist items = { 0 };
    int result = 0;
    char *text;

    if (dynamic) {
        FOR_EACH (flag, &arguments->flags)
            if (flag->key == 'w')
                strlist_add(&items, flag->value);
        add_assignment(request, "grouptype", "dynamic");
    } else {
        object_names(request->command->db, TYPE_NODE, &items);
        result = keep_matching(request, TYPE_NODE, &items, err);
    }
    text = strlist_join(&items, dynamic ? "::" : ",");
    if (flag_given(arguments, 'w'))
        add_assignment(request, dynamic ? "wherevals" : "members", text);
    free(text);
    strlist_free(&items);
    return result;
}

static int find_names(struct define_request *request, enum define_mode mode, struct strlist *names,
                      struct error *err)
{
    const struct selection *selection = &request->selection;
    const struct arguments *arguments = &request->command->arguments;
    struct db *db = request->command->db;
    bool filters = flag_given(arguments, 'w') && selection->type != TYPE_GROUP;

    if (selection->type_count > 1)
        return error_set(
            err, ERR_USAGE,
            "give only one type; to define objects of several types, use stanzas (-z)");
    if (flag_given(arguments, 'd') && selection->type != TYPE_GROUP)
        return error_set(err, ERR_USAGE, "-d can be used only with -t group");
    if (filters && mode != DEFINE_CHANGE)
        return error_set(err, ERR_USAGE, "-w can be used only with -t group");
    if (!selection->names && selection->type != TYPE_SITE && !filters)
        return error_set(err, ERR_USAGE, "give the names of the objects");
    if (!selection->names && filters) {
        object_names(db, selection->type, names);
        if (selection->type == TYPE_NODE && noderange_drop_excluded(db, names, err) < 0)
            return -1;
    } else if (selection_names(selection, db, selection->type, 0, names, err) < 0) {
        return -1;
    }
    return filters ? keep_matching(request, selection->type, names, err) : 0;
}

static int read_values(struct define_request *request, struct error *err)
{
    const struct arguments *arguments = &request->command->arguments;
    const char *template = flag_value(arguments, FLAG_TEMPLATE);

    if (template && add_template(request, template, err) < 0)
        return -1;
    FOR_EACH (word, &request->selection.assignments)
        add_word(request, *word);
    if (request->selection.type == TYPE_GROUP &&
        (flag_given(arguments, 'w') || flag_given(arguments, 'd')))
        return add_group_conditions(request, err);
    return 0;
}

static int read_command_line(struct define_request *request, enum define_mode mode,
                             struct error *err)
{
    struct definitions *definitions = request->definitions;
    struct db *db = request->command->db;
    enum object_type type = request->selection.type;
    struct strlist names = { 0 };
    int result = find_names(request, mode, &names, err) < 0 ? -1 : read_values(request, err);

    FOR_EACH (name, &names)
        if (!db_fault_count(db) && (request->assignments.count || mode != DEFINE_CHANGE ||
                                    !object_exists(db, type, *name)))
            *APPEND(definitions) = (struct definition){ type, pool_text(&definitions->pool, *name),
                                                        0, request->assignments };
    strlist_free(&names);
    return result;
}

static int read_stanzas(struct define_request *request, struct input *input, struct error *err)
{
    struct command *command = request->command;
    const struct arguments *arguments = &command->arguments;

    if (request->selection.names || request->selection.assignments.count ||
        flag_given(arguments, 'w') || flag_given(arguments, 'd') ||
        flag_given(arguments, FLAG_TEMPLATE))
        return error_set(err, ERR_USAGE,
                         "-z takes names and values from standard input only, as in -z <FILE");
    if (input_read(input, NULL, err) < 0 || command_open(command, err) < 0)
        return -1;
    command->imported = true;
    stanzas_read(command->db, input, request->definitions);
    if (!request->definitions->count && !db_fault_count(command->db))
        return error_set(err, ERR_INPUT, "standard input holds no stanza that can be loaded");
    return 0;
}

static int report(struct command *command, const struct definitions *definitions,
                  enum define_mode mode, struct error *err)
{
    struct strlist made = { 0 };
    size_t count = 0;
    char *names;

    FOR_EACH (definition, definitions) {
        count += !definition->skipped;
        if (!definition->skipped && definition->made && mode == DEFINE_CHANGE)
            strlist_add(&made, definition->name);
    }
    if (count)
        buffer_printf(&command->report, "%zu object definitions have been created or modified.\n",
                      count);
    else
        buffer_add_text(&command->report, "No object definitions have been created or modified.\n");
    strlist_sort(&made);
    names = strlist_join(&made, ",");
    if (made.count)
        buffer_printf(&command->report, "New object definitions '%s' have been created.\n", names);
    free(names);
    strlist_free(&made);
    if (count || (!definitions->file && (mode == DEFINE_CHANGE || db_fault_count(command->db))))
        return 0;
    return error_set(err, ERR_INPUT, "no object was made or changed");
}

int define_objects(struct command *command, enum define_mode mode, enum assign_mode how,
                   struct error *err)
{
    struct definitions definitions = { 0 };
    struct define_request request = { command, .definitions = &definitions };
    struct input input = { 0 };
    int result = selection_parse(&request.selection, &command->arguments, true, err);

    if (result == 0 && flag_given(&command->arguments, 'z'))
        result = read_stanzas(&request, &input, err);
    else if (result == 0 && flag_given(&command->arguments, FLAG_SKIP_INVALID))
        result = error_set(err, ERR_USAGE, "--skip-invalid can be used only with -z");
    else if (result == 0)
        result = command_open(command, err) < 0 ? -1 : read_command_line(&request, mode, err);
    if (result == 0) {
        definitions_apply(command->db, &definitions, mode, how);
        result = report(command, &definitions, mode, err);
    }
    definitions_free(&definitions);
    free(request.assignments.items);
    selection_free(&request.selection);
    input_free(&input);
    return result;
}
