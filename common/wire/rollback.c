#include "common/wire/rollback.h"

#include <stdio.h>
#include <string.h>

#include "common/text.h"

struct run_key run_key_of(double began)
{
    struct run_key key;

    snprintf(key.text, sizeof(key.text), "%lld", (long long)(began * 1e6));
    return key;
}

bool run_key_parse(const char *text, struct run_key *key)
{
    if (!text_is_set(text) || strlen(text) >= sizeof(key->text) || text[strspn(text, TEXT_DIGITS)])
        return false;
    memcpy(key->text, text, strlen(text) + 1);
    return true;
}
