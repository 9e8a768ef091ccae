#include "tools/verb.h"

#include "common/text.h"

extern const struct verb verb_chdef, verb_lsdef, verb_mkdef, verb_rmdef;
extern const struct verb verb_updatenode;

const struct verb *const verbs[] = {
    /* objects */
    &verb_lsdef,
    &verb_mkdef,
    &verb_chdef,
    &verb_rmdef,
    /* runs */
    &verb_updatenode,
    NULL,
};

const struct verb *verb_find(const char *name)
{
    for (const struct verb *const *verb = verbs; *verb; verb++)
        if (text_equal((*verb)->name, name))
            return *verb;
    return NULL;
}
