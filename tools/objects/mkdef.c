/* The mkdef command, which creates objects. It shares its work with chdef; see defining.h. */
#include "tools/objects/defining.h"
#include "tools/objects/selection.h"

static int mkdef(struct command *command, struct error *err)
{
    bool force = flag_given(&command->arguments, 'f');

    return define_objects(command, force ? DEFINE_REPLACE : DEFINE_NEW, ASSIGN_SET, err);
}

static const struct flag flags[] = {
    { 't', NULL, "TYPE", TYPES_HELP },
    { 'o', NULL, "NAMES", "the names of the objects" },
    { 'f', "force", NULL, "replace objects that exist" },
    { FLAG_TEMPLATE, "template", "OBJECT", "start from the values of another object" },
    { 'w', NULL, "CONDITION", "select a group's members: ATTR==VALUE, or !=, =~, !~" },
    { 'd', "dynamic", NULL, "make the group dynamic: select its members at each use" },
    { 'z', "stanza", NULL, "read stanzas from standard input" },
    { FLAG_NOCACHE, "nocache", NULL, NO_EFFECT },
    { 'u', .refusal = NO_IMAGE_DEFAULTS },
    { 0 },
};

const struct subcommand cmd_mkdef = {
    .name = "mkdef",
    .summary = "create objects",
    .usage = "Usage: mkdef [-t TYPE] [-f] [--template OBJECT] [-o] NAMES [ATTR=VALUE]...\n"
             "       mkdef -t group [-d] -w CONDITION... NAME\n"
             "       mkdef -z [-f] [--skip-invalid] <STANZAS\n"
             "Use -h -t TYPE to list the attributes of a type.\n",
    .operands = "DEFINITION...",
    .execute = mkdef,
    .flags = flags,
    .traits = CMD_CHANGES_DB | CMD_IMPORTS | CMD_OWN_DB,
    .more_help = selection_print_attributes,
};
