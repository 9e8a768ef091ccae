#include "tools/cli/help.h"

#include <stdio.h>

#include "common/buffer.h"

enum { FORMS_WIDTH = 24 };

void help_list_subcommands(void)
{
    puts("usage: railyard VERB [ARGUMENT]...");
    for (const struct command_group *group = command_groups; group->title; group++) {
        printf("\n%s:\n", group->title);
        for (const struct subcommand *const *subcommand = group->subcommands; *subcommand;
             subcommand++)
            printf("  %-15s %s\n", (*subcommand)->name, (*subcommand)->summary);
    }
    puts("\n'railyard VERB --help' describes one; 'man railyard' leads to the manual.");
}

static void describe_flag(const struct flag *flag)
{
    struct buffer forms = { 0 };

    if (flag_has_letter(flag))
        buffer_printf(&forms, "-%c%s", flag->key, flag->name ? ", " : "");
    if (flag->name)
        buffer_printf(&forms, "--%s", flag->name);
    if (flag->value)
        buffer_printf(&forms, flag->value_is_optional ? "[=%s]" : " %s", flag->value);
    if (forms.length > FORMS_WIDTH) {
        printf("  %s\n", buffer_text(&forms));
        buffer_truncate(&forms, 0);
    }
    printf("  %-*s  %s\n", FORMS_WIDTH, buffer_text(&forms), flag->help);
    buffer_free(&forms);
}

void help_describe(const struct subcommand *subcommand)
{
    struct flags flags = { 0 };

    subcommand_flags(subcommand, &flags);
    printf("%s\n", subcommand->usage);
    FOR_EACH (flag, &flags)
        if (!flag->refusal)
            describe_flag(flag);
    free(flags.items);
}
