#include "common/wire/builtins.h"

#include <stdint.h>

#include "common/text.h"

const struct builtin builtins[] = {
#define BUILTIN(id, ...) { .name = #id, __VA_ARGS__ },
#include "common/wire/builtins.def"
#undef BUILTIN
    { 0 },
};

const struct builtin *builtin_find(const char *name)
{
    for (const struct builtin *builtin = builtins; builtin->name; builtin++)
        if (text_equal(builtin->name, name))
            return builtin;
    return NULL;
}

bool builtin_needs_secrets(const struct builtin *builtin)
{
    return builtin && builtin->inputs & ~PUBLIC_INPUTS;
}

bool builtin_configures_nics(const struct builtin *builtin)
{
    return builtin && builtin->configures & ~(unsigned)CONFIGURES_ROUTES;
}

unsigned builtin_file_secrets(const char *name)
{
    if (text_equal(name, BUILTIN_FILE_AUTHORIZED_KEYS) || text_equal(name, BUILTIN_FILE_NO_IMAGE) ||
        text_starts_with(name, BUILTIN_FILE_ERROR))
        return 0;
    if (text_starts_with(name, BUILTIN_FILE_HOST_KEYS) ||
        text_starts_with(name, BUILTIN_FILE_HOST_KEY_DIGESTS))
        return INPUT_HOST_KEYS;
    return text_starts_with(name, BUILTIN_FILE_IDENTITY) ? INPUT_IDENTITY : ~PUBLIC_INPUTS;
}
