#include "db/secrets.h"

#include <string.h>

#include "common/buffer.h"
#include "common/text.h"

static bool names_a_secret(const char *name, size_t length)
{
    static const char *const marks[] = { "passw",       "passphrase", "secret",  "token",
                                         "community",   "authkey",    "privkey", "snmpc",
                                         "prodkey.key", "productkey" };
    char *word = xstrndup(name, length);
    bool found = false;

    for (size_t i = 0; i < ARRAY_LENGTH(marks); i++)
        found = found || strcasestr(word, marks[i]);
    /* Of the table passwd, only the password is one. */
    found = found && !text_equal(word, "passwd.username") && !text_equal(word, "passwd.comments");
    free(word);
    return found;
}

bool field_is_secret(struct field field, const char *row)
{
    const char *name = field_is(field, "site", "value") ? row : field_name(field);

    return names_a_secret(name, strlen(name)) || field_is(field, "prodkey", "key");
}

char *secrets_mask(const char *text)
{
    struct buffer out = { 0 };

    while (*text) {
        size_t length = strcspn(text, "=, ");
        bool takes_value = text[length] == '=' || (text[length] == ' ' && *text == '-');
        bool secret = takes_value && names_a_secret(text, length);

        length += text[length] != '\0';
        buffer_add(&out, text, length);
        text += length;
        if (!secret || !*text)
            continue;
        buffer_add_text(&out, SECRET_MASK);
        if (*text == '"' || *text == '\'')
            text = strchrnul(text + 1, *text);
        text += strcspn(text, ", ");
    }
    return buffer_take(&out);
}

/* In "chtab key=snmpc site.value=x", the argument alone does not tell. */
static bool sets_secret_of_site(const struct db *db)
{
    const struct table *site = table_named("site");
    const struct rows *touched = db_touched_rows(db);

    FOR_EACH (row, touched)
        if ((*row)->table == site &&
            field_is_secret((struct field){ site, SITE_VALUE }, row_name(*row)))
            return true;
    return false;
}

char *secrets_mask_argument(const struct db *db, const char *argument)
{
    size_t length = strcspn(argument, "=");

    if (argument[length] && argument[length + 1] &&
        (names_a_secret(argument, length) ||
         (text_starts_with(argument, "site.value") && sets_secret_of_site(db))))
        return xasprintf("%.*s=" SECRET_MASK, (int)length, argument);
    return secrets_mask(argument);
}
