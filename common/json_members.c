#include "common/json_members.h"

#include <string.h>

/* Returns what follows the string whose opening quote is at "at". */
static const char *skip_string(const char *at)
{
    for (at++; *at && *at != '"'; at++)
        at += at[0] == '\\' && at[1];
    return *at ? at + 1 : at;
}

static bool is_listed(const char *const *keys, const char *key, size_t length)
{
    for (; *keys; keys++)
        if (**keys == *key && strncmp(*keys, key, length) == 0 && !(*keys)[length])
            return true;
    return false;
}

json_t *json_load_members(const char *text, const char *const *keys)
{
    struct buffer kept = { 0 };
    json_t *value;

    for (const char *at = strchr(text, '"'); at; at = strchr(at, '"')) {
        const char *start = at;

        at = skip_string(start);
        if (*at != ':' || at[1] == '[' || at[1] == '{' ||
            is_listed(keys, start + 1, (size_t)(at - start) - 2))
            continue;
        at = at[1] == '"' ? skip_string(at + 1) : at + strcspn(at, ",}");
        buffer_add(&kept, text, (size_t)(start - text));
        /* The comma after the member goes with it, or else the one before it. */
        if (*at == ',')
            at++;
        else if (kept.length && kept.data[kept.length - 1] == ',')
            buffer_truncate(&kept, kept.length - 1);
        text = at;
    }
    buffer_add_text(&kept, text);
    value = json_loads(buffer_text(&kept), 0, NULL);
    buffer_free(&kept);
    return value;
}
