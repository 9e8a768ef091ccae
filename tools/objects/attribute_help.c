#include "tools/objects/attribute_help.h"

#include <stdio.h>
#include <string.h>

#include "common/text.h"
#include "tools/objects/selection.h"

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

int attribute_help_print(const struct command *command, struct error *err)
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
