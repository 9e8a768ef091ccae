/* The chdef command, which changes, creates or renames objects. It shares most of its work with
 * mkdef; see defining.h. */
#include <string.h>

#include "db/noderange/noderange.h"
#include "db/objects/removal.h"
#include "tools/objects/defining.h"
#include "tools/objects/selection.h"

/* Renames an object, but refuses if a node that site.excludenodes excludes would no longer be
 * excluded afterwards. */
static int rename_with_care(struct db *db, const struct selection *selection, const char *new_name,
                            struct error *err)
{
    struct strlist before = { 0 }, after = { 0 };
    const char *name = selection->names;
    struct error unreadable;
    int result;

    if (selection->type == TYPE_NODE && !object_exists(db, TYPE_NODE, name) &&
        object_exists(db, TYPE_GROUP, name))
        return error_set(err, ERR_USAGE, "%s is a group; add -t group", name);
    result = noderange_excluded(db, &before, err) < 0
                 ? -1
                 : object_rename(db, selection->type, name, new_name, err);
    if (result == 0 &&
        (noderange_excluded(db, &after, &unreadable) < 0 || after.count < before.count))
        result = error_set(err, ERR_REFUSED,
                           "site.excludenodes excludes %s, but would not exclude %s; remove %s "
                           "from it, rename, and then add the new name",
                           name, new_name, name);
    strlist_free(&before);
    strlist_free(&after);
    return result;
}

static int rename_object(struct command *command, const char *new_name, struct error *err)
{
    struct selection selection;
    int result = selection_parse(&selection, &command->arguments, true, err);

    if (result == 0 && (!selection.names || strchr(selection.names, ',') ||
                        selection.type_count > 1 || selection.assignments.count))
        result =
            error_set(err, ERR_USAGE, "-n renames exactly one object, and cannot set attributes");
    if (result < 0 || command_open(command, err) < 0 ||
        rename_with_care(command->db, &selection, new_name, err) < 0)
        result = -1;
    else
        buffer_printf(&command->report, "Changed the object name from %s to %s.\n", selection.names,
                      new_name);
    selection_free(&selection);
    return result;
}

static int chdef(struct command *command, struct error *err)
{
    const struct arguments *arguments = &command->arguments;
    enum assign_mode how = flag_given(arguments, 'p')   ? ASSIGN_ADD
                           : flag_given(arguments, 'm') ? ASSIGN_REMOVE
                                                        : ASSIGN_SET;

    if (flags_exclude(arguments, "pmn", err) < 0 || flags_exclude(arguments, "nzw", err) < 0)
        return -1;
    if (flag_given(arguments, 'n'))
        return rename_object(command, flag_value(arguments, 'n'), err);
    return define_objects(command, DEFINE_CHANGE, how, err);
}

static const struct flag flags[] = {
    { 't', NULL, "TYPE", TYPES_HELP },
    { 'o', NULL, "NAMES", "the names of the objects" },
    { 'p', "plus", NULL, "add items to a list" },
    { 'm', "minus", NULL, "remove items from a list" },
    { 'w', NULL, "CONDITION", "change only matching objects, or select a group's members" },
    { 'd', "dynamic", NULL, "make the group dynamic: select its members at each use" },
    { 'n', NULL, "NEW-NAME", "rename the object" },
    { 'z', "stanza", NULL, "read stanzas from standard input" },
    { FLAG_NOCACHE, "nocache", NULL, NO_EFFECT },
    { 'u', .refusal = NO_IMAGE_DEFAULTS },
    { 0 },
};

const struct subcommand cmd_chdef = {
    .name = "chdef",
    .summary = "change objects, and create those that do not exist",
    .usage = "Usage: chdef [-t TYPE] [-p | -m] [-w CONDITION]... [-o] NAMES ATTR=VALUE...\n"
             "       chdef [-t TYPE] [-o] NAME -n NEW-NAME\n"
             "       chdef -z [-p | -m] [--skip-invalid] <STANZAS\n"
             "An empty value (ATTR=) unsets the attribute, so that a group's value applies.\n"
             "Use -h -t TYPE to list the attributes of a type.\n",
    .operands = "DEFINITION...",
    .execute = chdef,
    .flags = flags,
    .traits = CMD_CHANGES_DB | CMD_IMPORTS | CMD_OWN_DB,
    .more_help = selection_print_attributes,
};
