#include "common/environvar.h"

#include <string.h>

#include "common/buffer.h"
#include "common/strlist.h"
#include "common/text.h"

void environvar_parse(const char *text, struct pairs *variables)
{
    struct strlist settings = { 0 };

    strlist_split(&settings, text, ",");
    FOR_EACH (setting, &settings) {
        size_t length = strcspn(*setting, "=");
        char *name = text_trimmed(*setting, length);

        if (*name && (*setting)[length]) {
            char *value = text_unquoted(*setting + length + 1);

            pairs_set(variables, name, value);
            free(value);
        }
        free(name);
    }
    strlist_free(&settings);
}

char *environvar_expand(const char *text, const struct pairs *variables, struct error *err)
{
    struct buffer result = { 0 };

    while (*text) {
        char *name = text_take_variable(&text);
        const char *value = name ? pairs_get(variables, name) : NULL;

        if (name && !value) {
            error_format(err, ERR_INPUT,
                         "the variable %.100s is not in the image's environvar; set it there, or "
                         "write \\$ for a plain $",
                         name);
            free(name);
            buffer_free(&result);
            return NULL;
        }
        if (name) {
            buffer_add_text(&result, value);
        } else {
            text += text_starts_with(text, "\\$");
            buffer_add_char(&result, *text++);
        }
        free(name);
    }
    return buffer_take(&result);
}
