#include "tools/database/change_id.h"

#include <limits.h>

#include "common/text.h"

int change_id_read(const struct arguments *arguments, int64_t *id, struct error *err)
{
    unsigned long number;

    if (!arguments->words.count)
        return 0;
    if (!text_to_number(arguments->words.items[0], 1, INT_MAX, &number))
        return error_set(
            err, ERR_USAGE,
            "'%.100s' is not the number of a change; run 'railyard history -s' to list them",
            arguments->words.items[0]);
    *id = (int64_t)number;
    return words_expect(arguments, 0, 1, "", err);
}
