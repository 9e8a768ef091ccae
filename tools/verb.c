#include "tools/verb.h"

#include "common/text.h"

const struct verb *const verbs[] = {
    NULL,
};

const struct verb *verb_find(const char *name)
{
    for (const struct verb *const *verb = verbs; *verb; verb++)
        if (text_equal((*verb)->name, name))
            return *verb;
    return NULL;
}
