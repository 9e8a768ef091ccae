/* The rmdef command, which removes objects from every table that has rows for them. */
#include <stdio.h>

#include "db/noderange/noderange.h"
#include "db/objects/assign.h"
#include "tools/nodes/purge.h"
#include "tools/objects/selection.h"

#define NOTHING_REMOVED "No objects have been removed from the xCAT database.\n"

static int find_all(struct command *command, struct selection *selection, struct strlist *found,
                    struct error *err)
{
    if (selection->names)
        return error_set(err, ERR_USAGE, "-a takes no names");
    if (!flag_given(&command->arguments, 'f'))
        return error_set(err, ERR_USAGE, "-a removes every object; add -f to confirm that");
    if (!flag_given(&command->arguments, 't'))
        selection_take_all_types(selection);
    for (int type = 0; type < TYPE_COUNT; type++)
        if (selection->has_type[type])
            object_names(command->db, (enum object_type)type, &found[type]);
    return 0;
}

static int find_named(struct command *command, const struct selection *selection,
                      struct strlist *found, struct error *err)
{
    struct strlist missing = { 0 };
    int result;

    if (!selection->names)
        return error_set(err, ERR_USAGE, "give the names of the objects");
    result = selection_find(selection, command->db, 0, found, &missing, err);
    if (result == 0)
        result = selection_report_missing(selection, command->db, &missing, err);
    if (result < 0 && missing.count)
        fputs(NOTHING_REMOVED, stdout);
    strlist_free(&missing);
    return result;
}

static int rmdef(struct command *command, struct error *err)
{
    struct strlist found[TYPE_COUNT] = { 0 };
    struct selection selection;
    size_t count = 0;
    int result = selection_parse(&selection, &command->arguments, false, err);

    if (result == 0 && flag_given(&command->arguments, 'a'))
        result = find_all(command, &selection, found, err);
    else if (result == 0)
        result = find_named(command, &selection, found, err);
    if (result == 0)
        result = purge_objects(command, found,
                               flag_given(&command->arguments, 'C') ? PURGE_DHCP : 0, err);
    for (int type = 0; type < TYPE_COUNT; type++) {
        count += found[type].count;
        strlist_free(&found[type]);
    }
    if (count)
        buffer_printf(&command->report, "%zu object definitions have been removed.\n", count);
    else
        buffer_add_text(&command->report, NOTHING_REMOVED);
    selection_free(&selection);
    return result;
}

static const struct flag flags[] = {
    { 't', NULL, "TYPES", TYPES_HELP },
    { 'o', NULL, "NAMES", "the names of the objects" },
    { 'a', "all", NULL, "remove all objects of the given types, or of all types" },
    { 'f', "force", NULL, "confirm -a" },
    { FLAG_NOCACHE, "nocache", NULL, NO_EFFECT },
    { 'C', "cleanup", NULL, "remove the nodes' DHCP entries too" },
    { 0 },
};

const struct subcommand cmd_rmdef = {
    .name = "rmdef",
    .summary = "remove objects",
    .usage = "Usage: rmdef [-t TYPES] [-o] NAMES\n"
             "       rmdef [-t TYPES] -a -f\n"
             "Without -t group, a group's name stands for its nodes.\n",
    .operands = "NAMES...",
    .execute = rmdef,
    .flags = flags,
    .traits = CMD_CHANGES_DB,
    .more_help = selection_print_attributes,
};
