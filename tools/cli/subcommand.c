#include "tools/cli/subcommand.h"

#include <stdio.h>
#include <string.h>

#include "common/buffer.h"
#include "common/text.h"

enum { FORMS_WIDTH = 24 }; /* the width of the column of flags in --help */

#define HEADING(text)
#define OWN_COMMAND(name) extern const struct subcommand cmd_##name;
#define XCAT_COMMAND OWN_COMMAND
#include "tools/cli/commands.def"
#undef HEADING
#undef OWN_COMMAND
#undef XCAT_COMMAND

/* Each row holds either a heading or a command. */
static const struct {
    const char *heading;
    const struct subcommand *subcommand;
    bool is_xcats;
} rows[] = {
#define HEADING(text) { .heading = (text) },
#define OWN_COMMAND(name) { .subcommand = &cmd_##name },
#define XCAT_COMMAND(name) { .subcommand = &cmd_##name, .is_xcats = true },
#include "tools/cli/commands.def"
};

static const struct {
    unsigned traits;
    struct flag flag;
} trait_flags[] = {
    { CMD_JSON, { FLAG_JSON, "json", NULL, "print one JSON object per line" } },
    { CMD_CHANGES_DB | CMD_DRY_RUN,
      { FLAG_DRY_RUN, "dry-run", NULL, "show what would change, without changing anything" } },
    { CMD_CHANGES_DB, { 'V', "verbose", NULL, "make the change, and show what changed" } },
    { CMD_DEBUG_LOG, { 'V', "verbose", NULL, "print a debug log on standard error" } },
    { CMD_IMPORTS,
      { FLAG_SKIP_INVALID, "skip-invalid", NULL,
        "load the valid entries, and report the others" } },
};

const struct subcommand *subcommand_find(const char *name)
{
    for (size_t i = 0; i < ARRAY_LENGTH(rows); i++)
        if (rows[i].subcommand && text_equal(rows[i].subcommand->name, name))
            return rows[i].subcommand;
    return NULL;
}

const char *subcommand_next_name(size_t *position)
{
    while (*position < ARRAY_LENGTH(rows)) {
        const struct subcommand *subcommand = rows[(*position)++].subcommand;

        if (subcommand)
            return subcommand->name;
    }
    return NULL;
}

static bool is_xcats(const struct subcommand *subcommand)
{
    for (size_t i = 0; subcommand && i < ARRAY_LENGTH(rows); i++)
        if (rows[i].subcommand == subcommand)
            return rows[i].is_xcats;
    return false;
}

const char *subcommand_error_label(const struct subcommand *subcommand)
{
    if (!subcommand)
        return "railyard";
    return is_xcats(subcommand) ? "Error" : subcommand->name;
}

const char *subcommand_version(const struct subcommand *subcommand)
{
    return is_xcats(subcommand) ? "Version " PACKAGE_VERSION " (" PACKAGE_NAME ")" : PACKAGE_STRING;
}

int subcommand_version_key(const struct subcommand *subcommand)
{
    return subcommand->capital_v_prints_version ? FLAG_VERSION : 'v';
}

static void add_flag(struct flags *flags, const struct flag *flag)
{
    if (!flags_find(flags, flag->key))
        *APPEND(flags) = *flag;
}

void subcommand_flags(const struct subcommand *subcommand, struct flags *flags)
{
    for (const struct flag *flag = subcommand->flags; flag && flag->key; flag++)
        add_flag(flags, flag);
    for (const struct flag *flag = subcommand->family_flags; flag && flag->key; flag++)
        add_flag(flags, flag);
    for (size_t i = 0; i < ARRAY_LENGTH(trait_flags); i++)
        if (trait_flags[i].traits & subcommand->traits)
            add_flag(flags, &trait_flags[i].flag);
    add_flag(flags, &(struct flag){ 'h', "help", NULL, "print this help" });
    add_flag(flags, &(struct flag){ subcommand_version_key(subcommand), "version", NULL,
                                    "print the version of Railyard" });
}

int subcommand_parse(const struct subcommand *subcommand, int argc, char **argv,
                     struct arguments *arguments, struct error *err)
{
    struct flags known = { 0 };
    bool lacks_range;
    int result;

    /* xCAT's commands take these two with one dash. */
    if (argc == 2 && (text_equal(argv[1], "-help") || text_equal(argv[1], "-version"))) {
        *arguments = (struct arguments){ 0 };
        *APPEND(&arguments->flags) =
            (struct given_flag){ argv[1][1] == 'h' ? 'h' : subcommand_version_key(subcommand) };
        return 0;
    }
    subcommand_flags(subcommand, &known);
    /* Parse twice. A noderange must come before --retry, so if the first pass meets --retry before
     * any positional argument, the noderange was left out and the flags end one argument
     * earlier. */
    result = arguments_parse(arguments, &known, 1, argc, argv, err);
    lacks_range = flag_given(arguments, FLAG_RETRY);
    arguments_free(arguments);
    if (result == 0)
        result = arguments_parse(arguments, &known,
                                 subcommand->last_word ? subcommand->last_word - lacks_range : 0,
                                 argc, argv, err);
    if (lacks_range) {
        (void)APPEND(&arguments->words);
        memmove(arguments->words.items + 1, arguments->words.items,
                (arguments->words.count - 1) * sizeof(*arguments->words.items));
        arguments->words.items[0] = NULL;
    }
    if (arguments->foreign_flag && arguments->words.count > 1 && subcommand->stray_flag_advice)
        result = error_set(err, ERR_USAGE, "%s; %s", arguments->foreign_flag,
                           subcommand->stray_flag_advice);
    free(known.items);
    return result;
}

void subcommand_print_list(void)
{
    puts("Usage: railyard COMMAND [ARGUMENT]...");
    for (size_t i = 0; i < ARRAY_LENGTH(rows); i++) {
        if (rows[i].heading)
            printf("\n%s:\n", rows[i].heading);
        else
            printf("  %-15s %s\n", rows[i].subcommand->name, rows[i].subcommand->summary);
    }
    puts(
        "\nRun 'railyard COMMAND --help' for help on a command, or 'man railyard' for the manual.");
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

void subcommand_print_help(const struct subcommand *subcommand)
{
    struct flags flags = { 0 };

    subcommand_flags(subcommand, &flags);
    printf("%s\n", subcommand->usage);
    FOR_EACH (flag, &flags)
        if (!flag->refusal)
            describe_flag(flag);
    free(flags.items);
}
