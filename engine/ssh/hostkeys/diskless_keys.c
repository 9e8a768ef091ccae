#include "engine/ssh/hostkeys/diskless_keys.h"

void diskless_keys_copy(struct diskless_keys *copy, const struct diskless_keys *keys)
{
    *copy = (struct diskless_keys){ keys->image ? xstrdup(keys->image) : NULL, keys->is_diskless };
    strlist_add_all(&copy->given, &keys->given);
    strlist_add_all(&copy->shown, &keys->shown);
    strlist_add_all(&copy->revoked, &keys->revoked);
}

void diskless_keys_free(struct diskless_keys *keys)
{
    free(keys->image);
    strlist_free(&keys->given);
    strlist_free(&keys->shown);
    strlist_free(&keys->revoked);
    *keys = (struct diskless_keys){ 0 };
}
