#include "tools/subcommand.h"

#include <string.h>

#include "common/text.h"

extern const struct subcommand cmd_chdef, cmd_check, cmd_chtab, cmd_diagnose, cmd_dumpxcatdb,
    cmd_fit, cmd_gettab, cmd_history, cmd_lsdef, cmd_makedhcp, cmd_makehosts, cmd_makeknownhosts,
    cmd_makenetworks, cmd_mkdef, cmd_nodeadd, cmd_nodech, cmd_nodegrpch, cmd_nodels, cmd_noderm,
    cmd_nodeset, cmd_nodestat, cmd_prepare_image, cmd_psh, cmd_release, cmd_resources,
    cmd_restorexcatdb, cmd_rmdef, cmd_runs, cmd_serve, cmd_status, cmd_tabch, cmd_tabdump,
    cmd_tabedit, cmd_tabgrep, cmd_tabrestore, cmd_undo, cmd_updatenode, cmd_xcoll, cmd_xdcp,
    cmd_xdsh, cmd_xdshbak;

#define SUBCOMMANDS(...) ((const struct subcommand *const[]){ __VA_ARGS__, NULL })

const struct command_group command_groups[] = {
    { "Define the cluster",
      SUBCOMMANDS(&cmd_lsdef, &cmd_mkdef, &cmd_chdef, &cmd_rmdef, &cmd_makenetworks) },
    { "Review the definitions", SUBCOMMANDS(&cmd_check, &cmd_history, &cmd_undo) },
    { "Work on nodes", SUBCOMMANDS(&cmd_updatenode, &cmd_xdsh, &cmd_psh, &cmd_xdcp, &cmd_xcoll,
                                   &cmd_xdshbak, &cmd_makeknownhosts) },
    { "See how they stand",
      SUBCOMMANDS(&cmd_status, &cmd_nodestat, &cmd_runs, &cmd_diagnose, &cmd_resources, &cmd_fit) },
    { "Name and boot them", SUBCOMMANDS(&cmd_makehosts, &cmd_makedhcp, &cmd_prepare_image,
                                        &cmd_nodeset, &cmd_serve, &cmd_release) },
    { "Import and back up", SUBCOMMANDS(&cmd_restorexcatdb, &cmd_dumpxcatdb, &cmd_tabrestore) },
    { "Work by table and column",
      SUBCOMMANDS(&cmd_nodels, &cmd_nodech, &cmd_nodeadd, &cmd_nodegrpch, &cmd_noderm, &cmd_tabdump,
                  &cmd_tabedit, &cmd_tabgrep, &cmd_gettab, &cmd_chtab, &cmd_tabch) },
    { 0 },
};

static const struct {
    unsigned traits;
    struct flag flag;
} trait_flags[] = {
    { CMD_JSON, { FLAG_JSON, "json", NULL, "print one JSON object a line" } },
    { CMD_CHANGES_DB | CMD_DRY_RUN,
      { FLAG_DRY_RUN, "dry-run", NULL, "show the change, and make none" } },
    { CMD_CHANGES_DB, { 'V', "verbose", NULL, "make the change, and show it" } },
    { CMD_IMPORTS,
      { FLAG_SKIP_INVALID, "skip-invalid", NULL, "load what is valid, and report the rest" } },
};

const struct subcommand *subcommand_find(const char *name)
{
    for (const struct command_group *group = command_groups; group->title; group++)
        for (const struct subcommand *const *subcommand = group->subcommands; *subcommand;
             subcommand++)
            if (text_equal((*subcommand)->name, name))
                return *subcommand;
    return NULL;
}

char subcommand_version_letter(const struct subcommand *subcommand)
{
    return (char)(subcommand->version_letter ? subcommand->version_letter : 'v');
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
    add_flag(flags, &(struct flag){ 'h', "help", NULL, "print this" });
    add_flag(flags, &(struct flag){ subcommand_version_letter(subcommand), "version", NULL,
                                    "print the release" });
}

int subcommand_parse(const struct subcommand *subcommand, int argc, char **argv,
                     struct arguments *arguments, struct error *err)
{
    struct flags known = { 0 };
    bool lacks_range;
    int result;

    subcommand_flags(subcommand, &known);
    /* A noderange goes before --retry; without one there, the first word is already the second. */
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
    if (result < 0 && arguments->words.count > 1 && subcommand->stray_flag_advice &&
        (err->kind == ERR_REFUSED || text_starts_with(err->text, "unknown flag")) &&
        !text_ends_with(err->text, "?")) {
        struct error plain = *err;

        error_set(err, ERR_USAGE, "%.*s; %s", (int)strcspn(plain.text, ";"), plain.text,
                  subcommand->stray_flag_advice);
    }
    free(known.items);
    return result;
}
