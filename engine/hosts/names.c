#include "engine/hosts/names.h"

#include <stdio.h>

#include "common/hash.h"
#include "common/text.h"
#include "db/limits.h"

/* Two conflicting uses per rank are enough: any further use conflicts with one of them. */
struct host_name {
    const struct name_use *uses[NAME_RANK_COUNT][2];
    UT_hash_handle hh;
};

struct name_key {
    char text[LIMIT_NAME + 8];
};

static struct name_key key_for(const char *name, const struct name_use *use)
{
    struct name_key key = { { (char)('0' + use->address.version) } };

    memcpy(key.text + 1, name, strnlen(name, sizeof(key.text) - 2));
    text_lower(key.text);
    return key;
}

static bool compete(const struct name_use *a, const struct name_use *b)
{
    return !address_equal(&a->address, &b->address) &&
           !(a->nic && text_equal(a->nic, b->nic) && text_equal(a->node, b->node));
}

void host_names_add(struct host_names *names, const char *name, const struct name_use *use)
{
    struct name_key key = key_for(name, use);
    const struct name_use **uses;
    struct host_name *found;
    struct name_use *kept;

    HASH_FIND_STR(names->by_text, key.text, found);
    if (!found) {
        const char *text = pool_text(&names->pool, key.text);

        found = pool_alloc(&names->pool, sizeof(*found));
        HASH_ADD_KEYPTR(hh, names->by_text, text, strlen(text), found);
    }
    uses = found->uses[use->rank];
    if (uses[1] || (uses[0] && !compete(uses[0], use)))
        return;
    kept = pool_alloc(&names->pool, sizeof(*kept));
    *kept = *use;
    kept->nic = use->nic ? pool_text(&names->pool, use->nic) : NULL;
    uses[uses[0] != NULL] = kept;
}

const struct name_use *host_names_conflict(const struct host_names *names, const char *name,
                                           const struct name_use *use)
{
    struct name_key key = key_for(name, use);
    const struct host_name *found;

    HASH_FIND_STR(names->by_text, key.text, found);
    for (enum name_rank rank = NAME_OF_NODE; found && rank <= use->rank; rank++)
        for (int i = 0; i < 2; i++)
            if (found->uses[rank][i] && compete(found->uses[rank][i], use))
                return found->uses[rank][i];
    return NULL;
}

void host_names_free(struct host_names *names)
{
    HASH_CLEAR(hh, names->by_text);
    pool_free(&names->pool);
}
