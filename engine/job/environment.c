#include "engine/job/environment.h"

#include <string.h>

#include "common/alloc.h"

void environment_add(struct environment_size *size, const struct pairs *variables)
{
    FOR_EACH (variable, variables) {
        size_t length = strlen(variable->name) + 1 + strlen(variable->value);

        size->bytes += length + 1 + sizeof(char *);
        if (length > ENVIRONMENT_LONGEST_WORD && !size->too_long)
            size->too_long = variable->name;
    }
}

int environment_check(const struct environment_size *size, struct error *err)
{
    if (size->too_long)
        return error_set(err, ERR_LIMIT,
                         "no script can start, since the variable %.100s is over the limit of 128 "
                         "KiB; shorten the site key or the attribute that gives it",
                         size->too_long);
    if (size->bytes > ENVIRONMENT_MOST_BYTES)
        return error_set(
            err, ERR_LIMIT,
            "no script can start, since its variables are over the limit of 1.5 MiB; they include "
            "every site key and every network, so shorten or remove some");
    return 0;
}
