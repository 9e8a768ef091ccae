#include "tools/objects/selection.h"

#include <stdio.h>
#include <string.h>

#include "common/text.h"
#include "db/noderange/noderange.h"
#include "db/objects/condition.h"
#include "tools/cli/command.h"

static int read_types(struct selection *selection, const char *list, struct error *err)
{
    struct strlist names = { 0 };
    int result = 0;

    strlist_split(&names, list, ",");
    if (!names.count)
        result = error_set(err, ERR_USAGE, "-t needs a type");
    for (size_t i = 0; result == 0 && i < names.count; i++) {
        result = type_find(names.items[i], &selection->type, err);
        if (result == 0 && !selection->has_type[selection->type]) {
            selection->has_type[selection->type] = true;
            selection->type_count++;
        }
    }
    strlist_free(&names);
    return result;
}

/* Tells ATTRIBUTE=VALUE from a name. A first argument such as nodetype.os==alma9 is a noderange,
 * although it contains '='. */
static bool is_assignment(const char *word, bool names_given)
{
    return strchr(word, '=') && (names_given || !is_condition(word));
}

int selection_parse(struct selection *selection, const struct arguments *arguments,
                    bool takes_values, struct error *err)
{
    const char *types = flag_value(arguments, 't');
    struct strlist names = { 0 };
    int result;

    *selection = (struct selection){ 0 };
    result = read_types(selection, types ? types : "node", err);
    FOR_EACH (flag, &arguments->flags)
        if (flag->key == 'o')
            strlist_add(&names, flag->value);
    FOR_EACH (word, &arguments->words) {
        if (is_assignment(*word, names.count || selection->type != TYPE_NODE) && takes_values)
            *APPEND(&selection->assignments) = *word;
        else if (!takes_values || !names.count)
            strlist_add(&names, *word);
        else if (result == 0)
            result = error_set(err, ERR_USAGE,
                               "'%.100s' is not ATTRIBUTE=VALUE; join names with commas, and quote "
                               "a value that contains spaces",
                               *word);
    }
    if (names.count)
        selection->names = strlist_join(&names, ",");
    strlist_free(&names);
    /* xCAT accepts xcatdefaults, the row of default scripts, as the name of a node. */
    if (result == 0 && selection->type_count == 1 && selection->type == TYPE_NODE &&
        text_equal(selection->names, DEFAULTS_NAME)) {
        selection->type = TYPE_GROUP;
        selection->has_type[TYPE_NODE] = false;
        selection->has_type[TYPE_GROUP] = true;
    }
    return result;
}

void selection_take_all_types(struct selection *selection)
{
    selection->type_count = 0;
    for (int type = 0; type < TYPE_COUNT; type++) {
        selection->has_type[type] = type != TYPE_AUDITLOG && type != TYPE_EVENTLOG;
        selection->type_count += selection->has_type[type];
    }
}

void selection_free(struct selection *selection)
{
    free(selection->names);
    free(selection->assignments.items);
}

int selection_names(const struct selection *selection, struct db *db, enum object_type type,
                    unsigned flags, struct strlist *names, struct error *err)
{
    if (type == TYPE_NODE && selection->names)
        return noderange_names(db, selection->names, flags | RANGE_UNKNOWN_TOO, names, err);
    strlist_split(names, !selection->names && type == TYPE_SITE ? SITE_NAME : selection->names,
                  ",");
    strlist_sort_unique(names);
    return 0;
}

static bool is_known(const struct selection *selection, struct db *db, const char *name)
{
    for (int type = 0; type < TYPE_COUNT; type++)
        if (selection->has_type[type] && object_exists(db, (enum object_type)type, name))
            return true;
    return false;
}

int selection_find(const struct selection *selection, struct db *db, unsigned flags,
                   struct strlist found[TYPE_COUNT], struct strlist *missing, struct error *err)
{
    for (int i = 0; i < TYPE_COUNT; i++) {
        enum object_type type = (enum object_type)i;
        struct strlist names = { 0 };

        if (!selection->has_type[type])
            continue;
        if (selection_names(selection, db, type, flags, &names, err) < 0)
            return -1;
        FOR_EACH (name, &names) {
            if (object_exists(db, type, *name))
                strlist_add(&found[type], *name);
            else if ((type == TYPE_NODE || !selection->has_type[TYPE_NODE]) &&
                     !is_known(selection, db, *name))
                strlist_add(missing, *name);
        }
        strlist_free(&names);
    }
    strlist_sort_unique(missing);
    return 0;
}

static int refuse_missing(struct db *db, enum object_type wanted, const char *name,
                          struct error *err)
{
    for (int i = 0; i < TYPE_COUNT; i++) {
        enum object_type type = (enum object_type)i;

        if (type != TYPE_SITE && type != TYPE_GROUP && object_exists(db, type, name))
            return error_set(err, ERR_NOT_FOUND,
                             OBJECT_NOT_FOUND "; for the %s of that name, give -t %s", name,
                             type_name(wanted), type_name(type), type_name(type));
    }
    return object_missing(db, wanted, name, err);
}

int selection_report_missing(const struct selection *selection, struct db *db,
                             const struct strlist *missing, struct error *err)
{
    enum { MOST_NAMED = 1000 }; /* one by one; the last line has them all */
    char *range;

    if (!missing->count)
        return 0;
    if (missing->count == 1 && selection->type_count == 1)
        return refuse_missing(db, selection->type, missing->items[0], err);
    for (size_t i = 0; i < missing->count && i < MOST_NAMED; i++)
        db_fault(db, OBJECT_NOT_FOUND ".", missing->items[i], type_name(selection->type));
    range = noderange_fold(missing);
    error_set(err, ERR_NOT_FOUND, "these do not exist: %s", range);
    free(range);
    return -1;
}

static void print_attributes(enum object_type type, const struct strlist *wanted)
{
    const struct attributes *all = type_attributes(type);

    printf("\nAttributes of type %s:\n", type_name(type));
    if (type == TYPE_SITE)
        puts("  any key of the site table");
    FOR_EACH (attribute, all) {
        if (wanted->count && !strlist_has(wanted, attribute->name))
            continue;
        FOR_EACH (column_ref, &attribute->columns) {
            printf("  %-22s %s.%s", attribute->name, column_ref->spec->table,
                   column_ref->spec->column);
            if (column_ref->condition)
                printf(", if %s=%s", column_ref->spec->only_if, column_ref->spec->is_one_of);
            puts(attribute->per_nic ? "; add .NIC for one NIC" : "");
        }
    }
}

int selection_print_attributes(const struct command *command, struct error *err)
{
    struct strlist wanted = { 0 };
    struct selection selection;
    int result;

    if (!flag_given(&command->arguments, 't'))
        return 0;
    result = selection_parse(&selection, &command->arguments, false, err);
    strlist_split(&wanted, flag_value(&command->arguments, 'i'), ",");
    FOR_EACH (name, &wanted)
        if (text_starts_with(*name, "nic"))
            *strchrnul(*name, '.') = '\0';
    for (int type = 0; result == 0 && type < TYPE_COUNT; type++)
        if (selection.has_type[type])
            print_attributes((enum object_type)type, &wanted);
    strlist_free(&wanted);
    selection_free(&selection);
    return result;
}
