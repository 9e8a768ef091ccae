#include "tools/objects/defining.h"

static int mkdef(struct command *command, struct error *err)
{
    bool force = flag_given(&command->arguments, 'f');

    return define_objects(command, force ? DEFINE_REPLACE : DEFINE_NEW, ASSIGN_SET, err);
}

static const struct flag flags[] = {
    { 'd', "dynamic" },
    { 'f', "force" },
    { 'o', NULL, true },
    { 't', NULL, true },
    { 'u', NULL, false, NO_IMAGE_BUILDING },
    { 'w', NULL, true },
    { 'z', "stanza" },
    { FLAG_NOCACHE, "nocache" },
    { FLAG_TEMPLATE, "template", true },
    { 0 },
};

const struct verb verb_mkdef = {
    .name = "mkdef",
    .summary = "make objects",
    .usage = "usage: mkdef [-t TYPE] [-f] [--template OBJECT] [-o] NAMES [ATTR=VALUE]...\n"
             "       mkdef -t group [-d] -w CONDITION... NAME\n"
             "       mkdef -z [-f] [--skip-invalid] <STANZAS\n"
             "  -t TYPE     node (the default), group, network, route, site or osimage\n"
             "  -f          replace objects that exist\n"
             "  --template  start from the values of another object\n"
             "  -w ATTR==V  pick a group's members; with -d, anew at each use\n"
             "  --dry-run   show the change instead of making it; -V shows it as well\n"
             "  -h -t TYPE  list the attributes of a type\n",
    .perform = mkdef,
    .flags = flags,
    .traits = VERB_CHANGES | VERB_IMPORTS | VERB_OPENS_LATE,
    .more_help = print_attribute_help,
};
