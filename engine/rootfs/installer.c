#include "engine/rootfs/installer.h"

#include <string.h>

#include "common/file.h"

int installer_run(struct root_build *build, const char *words, const struct strlist *operands,
                  const struct pairs *variables, struct error *err)
{
    struct strlist all = { 0 };
    struct pairs environment = { 0 };
    const char **argv;
    int result;

    FOR_EACH (word, &build->command)
        strlist_add(&all, *word);
    strlist_split(&all, words, " ");
    for (size_t i = 0; operands && i < operands->count; i++)
        strlist_add(&all, operands->items[i]);
    FOR_EACH (variable, &build->variables)
        pairs_set(&environment, variable->name, variable->value);
    for (size_t i = 0; variables && i < variables->count; i++)
        pairs_set(&environment, variables->items[i].name, variables->items[i].value);
    argv = subprocess_argv(&all);
    result =
        root_step_run(build->observer,
                      &(struct step_program){ .argv = argv,
                                              .where = build->where,
                                              .variables = &environment,
                                              .is_talkative = true,
                                              .is_interactive = build->options->is_interactive },
                      err);
    free(argv);
    pairs_free(&environment);
    strlist_free(&all);
    return result;
}

int installer_write(struct root_build *build, const char *name, const char *text, struct error *err)
{
    return file_replace(pool_printf(&build->pool, "%s/%s", build->dir->scratch, name), text,
                        strlen(text), 0644, err);
}
