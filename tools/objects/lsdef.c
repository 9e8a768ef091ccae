/* The lsdef command. This file selects the objects and attributes, and listing.c prints them. */
#include <stdio.h>

#include "db/objects/condition.h"
#include "db/objects/group.h"
#include "tools/objects/listing.h"
#include "tools/objects/selection.h"

enum { FLAG_NICS = FLAG_OWN, FLAG_ORIGIN, FLAG_OSIMAGE, FLAG_TEMPLATE };

static int check_flags(const struct command *command, struct error *err)
{
    const struct arguments *arguments = &command->arguments;
    bool origin = flag_given(arguments, FLAG_ORIGIN);

    if (flag_given(arguments, 'c') && !flag_given(arguments, 'i') &&
        !flag_given(arguments, FLAG_NICS))
        return error_set(err, ERR_USAGE, "-c needs -i or --nics");
    if (flag_given(arguments, FLAG_OSIMAGE) &&
        (flag_given(arguments, 'i') || flag_given(arguments, 'z')))
        return error_set(err, ERR_USAGE, "--osimage cannot be used with -i or -z");
    if (flag_given(arguments, FLAG_NICS) && flag_given(arguments, 'i'))
        return error_set(err, ERR_USAGE, "--nics and -i cannot be used together");
    if (flag_given(arguments, 'z') && (command->json || origin))
        return error_set(err, ERR_USAGE, "-z cannot be used with --json or --origin");
    if (flags_exclude(arguments, "sl", err) < 0 || flags_exclude(arguments, "si", err) < 0)
        return -1;
    return flags_exclude(arguments, "ao", err);
}

static struct listing listing_for(const struct command *command, const struct selection *selection)
{
    const struct arguments *arguments = &command->arguments;
    struct listing listing = {
        .db = command->db,
        .json = command->json,
        .with_origin = flag_given(arguments, FLAG_ORIGIN),
        .with_types = selection->type_count > 1,
        .with_tables = flag_given(arguments, 'V'),
        .with_image = flag_given(arguments, FLAG_OSIMAGE),
    };
    bool details = selection->names || listing.with_origin || listing.with_image ||
                   flag_given(arguments, 'l') || flag_given(arguments, 'i') ||
                   flag_given(arguments, FLAG_NICS);

    if (flag_given(arguments, 's'))
        listing.format = flag_given(arguments, 'a') ? FORMAT_NAMES_NARROW : FORMAT_NAMES;
    else if (flag_given(arguments, 'z'))
        listing.format = FORMAT_STANZA;
    else if (flag_given(arguments, 'c'))
        listing.format = FORMAT_COMPACT;
    else
        listing.format = details ? FORMAT_LONG : FORMAT_NAMES;
    return listing;
}

/* The attributes to show and the conditions to test, for one object type. */
struct lsdef_query {
    struct view view;
    struct conditions conditions;
    bool cannot_match; /* the type does not have the requested attributes */
};

/* Adds an attribute or a condition to the query of each selected type. It fails only if none of the
 * types has that attribute. */
static int ask(const struct selection *selection, struct lsdef_query *queries, const char *text,
               bool is_attribute, struct error *err)
{
    bool understood = false;

    for (int i = 0; i < TYPE_COUNT; i++) {
        enum object_type type = (enum object_type)i;
        struct lsdef_query *query = &queries[type];

        if (!selection->has_type[type])
            continue;
        if (is_attribute ? view_add(&query->view, type, text, err) == 0
                         : conditions_add_attribute(&query->conditions, type, text, err) == 0)
            understood = true;
        else if (!is_attribute)
            query->cannot_match = true;
    }
    return understood ? 0 : -1;
}

static int read_questions(const struct arguments *arguments, const struct selection *selection,
                          struct strlist *attributes, struct lsdef_query *queries,
                          struct error *err)
{
    FOR_EACH (flag, &arguments->flags) {
        if (flag->key == 'i')
            strlist_split(attributes, flag->value, ",");
        if (flag->key == 'w' && ask(selection, queries, flag->value, false, err) < 0)
            return -1;
    }
    if (flag_given(arguments, 'i') && !attributes->count)
        return error_set(err, ERR_USAGE, "-i needs attributes");
    FOR_EACH (attribute, attributes)
        if (ask(selection, queries, *attribute, true, err) < 0)
            return -1;
    for (int type = 0; type < TYPE_COUNT; type++) {
        queries[type].view.only_nics = flag_given(arguments, FLAG_NICS);
        queries[type].view.with_defaults = !flag_given(arguments, 'z');
        queries[type].cannot_match |= attributes->count && !queries[type].view.count;
    }
    return 0;
}

/* Scripts ask for the nodes of a group to find out whether it has any. */
static int refuse_empty_group(struct db *db, const char *name, struct error *err)
{
    struct strlist members = { 0 };
    int result = 0;

    if (object_exists(db, TYPE_NODE, name) || !object_exists(db, TYPE_GROUP, name))
        return 0;
    if (group_members(db, name, &members, err) < 0)
        result = -1;
    else if (!members.count)
        result = error_set(err, ERR_NOT_FOUND,
                           OBJECT_NOT_FOUND "; the group of that name has no members", name,
                           type_name(TYPE_NODE));
    strlist_free(&members);
    return result;
}

static int find_objects(const struct command *command, const struct selection *selection,
                        struct strlist *found, struct strlist *missing, struct error *err)
{
    if (selection->names) {
        if (selection_find(selection, command->db, 0, found, missing, err) < 0)
            return -1;
        return selection->type_count == 1 && selection->type == TYPE_NODE && !found[TYPE_NODE].count
                   ? refuse_empty_group(command->db, selection->names, err)
                   : 0;
    }
    for (int type = 0; type < TYPE_COUNT; type++)
        if (selection->has_type[type])
            object_names(command->db, (enum object_type)type, &found[type]);
    return 0;
}

static int list(const struct command *command, const struct selection *selection,
                const struct lsdef_query *queries, struct strlist *found, bool some_missing,
                struct error *err)
{
    struct listing listing = listing_for(command, selection);
    bool hidden_too = flag_given(&command->arguments, 'S');
    size_t candidates = 0;
    int result = 0;

    for (int i = 0; result == 0 && i < TYPE_COUNT; i++) {
        enum object_type type = (enum object_type)i;

        candidates += found[type].count;
        if (queries[type].cannot_match)
            continue;
        result = conditions_filter(&queries[type].conditions, command->db, type, &found[type], err);
        FOR_EACH (name, &found[type])
            if (result == 0 &&
                (hidden_too || type != TYPE_NODE || !node_is_hidden(command->db, *name)))
                listing_print(&listing, type, *name, &queries[type].view);
    }
    if (result == 0 && !listing.printed && !command->json && db_status(command->db, err) == 0 &&
        (candidates || !some_missing))
        puts(candidates ? "No object definitions have been found"
                        : "Could not find any object definitions to display.");
    if (flag_given(&command->arguments, 'a') && listing.format == FORMAT_STANZA)
        db_warn(command->db, "stanzas leave out xcatdefaults and tables such as passwd; "
                             "use dumpxCATdb for a complete backup");
    listing_free(&listing);
    return result;
}

static int lsdef(struct command *command, struct error *err)
{
    struct strlist found[TYPE_COUNT] = { 0 }, missing = { 0 }, attributes = { 0 };
    struct lsdef_query queries[TYPE_COUNT] = { 0 };
    struct selection selection;
    int result = selection_parse(&selection, &command->arguments, false, err);

    if (flag_given(&command->arguments, 'a') && !flag_given(&command->arguments, 't'))
        selection_take_all_types(&selection);
    if (result < 0 || check_flags(command, err) < 0 ||
        read_questions(&command->arguments, &selection, &attributes, queries, err) < 0 ||
        find_objects(command, &selection, found, &missing, err) < 0 ||
        list(command, &selection, queries, found, missing.count, err) < 0 ||
        selection_report_missing(&selection, command->db, &missing, err) < 0)
        result = -1;
    for (int type = 0; type < TYPE_COUNT; type++) {
        strlist_free(&found[type]);
        view_free(&queries[type].view);
        conditions_free(&queries[type].conditions);
    }
    strlist_free(&missing);
    strlist_free(&attributes);
    selection_free(&selection);
    return result;
}

static const struct flag flags[] = {
    { 't', NULL, "TYPES", TYPES_HELP },
    { 'a', "all", NULL, "list objects of all types" },
    { 'o', NULL, "NAMES", "the names of the objects" },
    { 'w', NULL, "CONDITION", "list only matching objects: ATTR==VALUE, or !=, =~, !~" },
    { 's', "short", NULL, "show only the names" },
    { 'l', "long", NULL, "show all attributes" },
    { 'i', NULL, "ATTRS", "show only these attributes" },
    { 'c', "compress", NULL, "with -i or --nics, print lines of 'NAME: ATTR=VALUE'" },
    { FLAG_NICS, "nics", NULL, "show only the NIC attributes" },
    { FLAG_OSIMAGE, "osimage", NULL, "add the attributes of a node's image" },
    { FLAG_ORIGIN, "origin", NULL, "show the node, group or expression behind each value" },
    { 'V', "verbose", NULL, "show which table holds each value" },
    { 'S', NULL, NULL, "include hidden nodes" },
    { 'z', "stanza", NULL, "print stanzas" },
    { FLAG_NOCACHE, "nocache", NULL, NO_EFFECT },
    { FLAG_TEMPLATE, "template",
      .refusal = "no templates are shipped; mkdef --template copies any object that exists" },
    { 0 },
};

const struct subcommand cmd_lsdef = {
    .name = "lsdef",
    .summary = "show objects and their attributes",
    .usage = "Usage: lsdef [-t TYPES | -a] [[-o] NAMES] [-w CONDITION]... [OPTION]...\n"
             "Use -h -t TYPE to list the attributes of a type.\n",
    .operands = "NAMES...",
    .execute = lsdef,
    .flags = flags,
    .traits = CMD_JSON,
    .more_help = selection_print_attributes,
};
