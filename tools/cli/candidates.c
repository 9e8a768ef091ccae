#include "tools/cli/candidates.h"

#include <dirent.h>
#include <string.h>

#include "common/text.h"
#include "common/wire/job.h"
#include "engine/install_dir.h"

#define NEEDS_NO_QUOTES TEXT_LETTERS TEXT_DIGITS "_-.,:=+/@%"

void candidates_add(struct candidates *candidates, const char *typed, const char *name,
                    const char *suffix)
{
    char *word = xasprintf("%s%s", name, suffix);
    const char *ending = text_starts_with(word, typed) ? word + strlen(typed) : NULL;

    if (ending && !ending[strspn(ending, NEEDS_NO_QUOTES)])
        strlist_add(&candidates->endings, ending);
    free(word);
}

static const char *last_item(const char *list, const char *separators)
{
    const char *item = strchr(list, '\0');

    while (item > list && !strchr(separators, item[-1]))
        item--;
    return item;
}

/* Returns the last object type given with -t, or TYPE_NODE. */
static enum object_type chosen_type(const struct candidates *candidates)
{
    const char *types = flag_value(candidates->arguments, 't');
    enum object_type type;
    struct error another_flag;

    return types && type_find(last_item(types, ","), &type, &another_flag) == 0 ? type : TYPE_NODE;
}

static void add_objects(struct candidates *candidates, enum object_type type, const char *typed)
{
    struct strlist names = { 0 };

    if (candidates->db)
        object_names(candidates->db, type, &names);
    FOR_EACH (name, &names)
        candidates_add(candidates, typed, *name, "");
    strlist_free(&names);
}

static void complete_node(struct candidates *candidates, const char *typed)
{
    add_objects(candidates, TYPE_NODE, typed);
}

static void complete_groups(struct candidates *candidates, const char *typed)
{
    add_objects(candidates, TYPE_GROUP, last_item(typed, ","));
}

static void complete_range(struct candidates *candidates, const char *typed)
{
    const char *term = last_item(typed, ",@(");

    if (strchr(last_item(typed, "]"), '['))
        return;
    term += *term == '-';
    add_objects(candidates, TYPE_NODE, term);
    add_objects(candidates, TYPE_GROUP, term);
}

static void complete_names(struct candidates *candidates, const char *typed)
{
    if (chosen_type(candidates) == TYPE_NODE)
        complete_range(candidates, typed);
    else
        add_objects(candidates, chosen_type(candidates), last_item(typed, ","));
}

static void complete_types(struct candidates *candidates, const char *typed)
{
    for (int type = 0; type < TYPE_COUNT; type++)
        candidates_add(candidates, last_item(typed, ","), type_name((enum object_type)type), "");
}

static void complete_scripts(struct candidates *candidates, const char *typed)
{
    const char *top = candidates->db ? site_install_dir(candidates->db) : NULL;
    const char *script = last_item(typed, ","), *name = last_item(script, "/");
    char *path = top ? xasprintf("%s/postscripts/%.*s", top, (int)(name - script), script) : NULL;
    DIR *dir = path ? opendir(path) : NULL;

    for (const struct builtin *builtin = builtins; builtin->name; builtin++)
        candidates_add(candidates, script, builtin->name, "");
    for (const struct dirent *entry; dir && (entry = readdir(dir));)
        if (*entry->d_name != '.')
            candidates_add(candidates, name, entry->d_name, entry->d_type == DT_DIR ? "/" : "");
    if (dir)
        closedir(dir);
    free(path);
}

/* Offers the attribute names of the chosen type. Each is followed by "suffix", or by "nic_suffix"
 * if it is a per-NIC attribute. */
static void add_attributes(struct candidates *candidates, const char *typed, const char *suffix,
                           const char *nic_suffix)
{
    const struct attributes *attributes = type_attributes(chosen_type(candidates));

    FOR_EACH (attribute, attributes)
        candidates_add(candidates, typed, attribute->name,
                       attribute->per_nic ? nic_suffix : suffix);
    if (chosen_type(candidates) == TYPE_SITE && candidates->db) {
        const struct rows *keys = db_rows(candidates->db, type_table(TYPE_SITE));

        FOR_EACH (key, keys)
            candidates_add(candidates, typed, (*key)->now.cells[0], suffix);
    }
}

static void complete_attributes(struct candidates *candidates, const char *typed)
{
    add_attributes(candidates, last_item(typed, ","), "", "");
}

static void complete_condition(struct candidates *candidates, const char *typed)
{
    add_attributes(candidates, typed, "==", ".");
}

static void complete_value(struct candidates *candidates, const char *assignment)
{
    static const struct {
        const char *start;
        enum object_type type;
    } references[] = {
        { "groups=", TYPE_GROUP },        { "members=", TYPE_NODE },
        { "nicnetworks.", TYPE_NETWORK }, { "provmethod=", TYPE_OSIMAGE },
        { "routenames=", TYPE_ROUTE },    { "servicenode=", TYPE_NODE },
    };
    const char *item = last_item(assignment, "=,|");

    for (size_t i = 0; i < ARRAY_LENGTH(references); i++)
        if (text_starts_with(assignment, references[i].start))
            add_objects(candidates, references[i].type, item);
    if (text_starts_with(assignment, "postscripts=") ||
        text_starts_with(assignment, "postbootscripts="))
        complete_scripts(candidates, item);
}

/* Completes an argument of mkdef or chdef. The first one names the objects, unless -o did or the
 * type is site; the others are ATTR=VALUE. */
static void complete_definition(struct candidates *candidates, const char *typed)
{
    if (strchr(typed, '='))
        complete_value(candidates, typed);
    else if (candidates->arguments->words.count > 1 || flag_given(candidates->arguments, 'o') ||
             chosen_type(candidates) == TYPE_SITE)
        add_attributes(candidates, typed, "=", ".");
    else
        complete_names(candidates, typed);
}

static void complete_table(struct candidates *candidates, const char *typed)
{
    for (int i = 0; i < TABLE_COUNT; i++)
        candidates_add(candidates, typed, table_at(i)->name, "");
}

static void complete_column(struct candidates *candidates, const char *typed)
{
    const char *column = last_item(typed, ".");

    for (int i = 0; i < TABLE_COUNT; i++) {
        const struct table *table = table_at(i);

        if (column == typed)
            candidates_add(candidates, typed, table->name, ".");
        else if (text_starts_with(typed, table->name) && typed + strlen(table->name) + 1 == column)
            for (int j = 0; j < table->column_count; j++)
                candidates_add(candidates, column, table->columns[j], "");
    }
}

static void add_choices(struct candidates *candidates, const char *choices, const char *typed)
{
    struct strlist words = { 0 };

    strlist_split(&words, choices, "|");
    FOR_EACH (word, &words)
        candidates_add(candidates, typed, *word, "");
    strlist_free(&words);
}

static void complete_state(struct candidates *candidates, const char *typed)
{
    if (text_starts_with(typed, "osimage="))
        add_objects(candidates, TYPE_OSIMAGE, typed + strlen("osimage="));
    else
        add_choices(candidates, "osimage|osimage=|boot|offline|stat", typed);
}

static void complete_image_state(struct candidates *candidates, const char *typed)
{
    if (text_starts_with(typed, "osimage="))
        complete_state(candidates, typed);
    else
        add_choices(candidates, "osimage|osimage=", typed);
}

static void complete_osimage(struct candidates *candidates, const char *typed)
{
    add_objects(candidates, TYPE_OSIMAGE, typed);
}

static void complete_routes(struct candidates *candidates, const char *typed)
{
    add_objects(candidates, TYPE_ROUTE, last_item(typed, ","));
}

static void complete_files(struct candidates *candidates, const char *typed)
{
    (void)typed;
    candidates->files = true;
}

void candidates_add_kind(struct candidates *candidates, const char *kind, const char *typed)
{
    static const struct {
        const char *kind;
        void (*complete)(struct candidates *candidates, const char *typed);
    } kinds[] = {
        { "ATTRS", complete_attributes },    { "COLUMN", complete_column },
        { "CONDITION", complete_condition }, { "DEFINITION", complete_definition },
        { "FILE", complete_files },          { "DIRECTORY", complete_files },
        { "GROUPS", complete_groups },       { "NAMES", complete_names },
        { "NODE", complete_node },           { "NODERANGE", complete_range },
        { "OBJECT", complete_names },        { "SCRIPTS", complete_scripts },
        { "STATE", complete_state },         { "TABLE", complete_table },
        { "TYPE", complete_types },          { "TYPES", complete_types },
        { "OSIMAGE", complete_osimage },     { "IMAGE_STATE", complete_image_state },
        { "ROUTES", complete_routes },
    };

    for (size_t i = 0; i < ARRAY_LENGTH(kinds); i++)
        if (text_equal(kinds[i].kind, kind))
            kinds[i].complete(candidates, typed);
    if (!strpbrk(kind, "ABCDEFGHIJKLMNOPQRSTUVWXYZ"))
        add_choices(candidates, kind, typed);
}
