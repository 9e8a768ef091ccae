#include "db/store/secrets.h"

#include <string.h>

#include "common/buffer.h"
#include "common/text.h"
#include "common/wire/builtins.h"

/* True for the name of a secret key, such as munge_key or sshkey. The column "key" and InfiniBand's
 * pkey are not secrets. */
static bool names_a_key(const char *word)
{
    static const char *const others[] = { "key", "site.key", "passwd.key" };
    size_t length = strlen(word);

    for (size_t i = 0; i < ARRAY_LENGTH(others); i++)
        if (text_equal_nocase(word, others[i]))
            return false;
    if (length >= 4 && text_equal_nocase(word + length - 4, "pkey") &&
        (length == 4 || !strspn(word + length - 5, TEXT_LETTERS)))
        return false;
    return (length >= 3 && text_equal_nocase(word + length - 3, "key")) ||
           strcasestr(word, "_key_");
}

static bool names_a_secret(const char *name, size_t length)
{
    static const char *const marks[] = { "passw",      "passphrase", "secret",  "token",
                                         "community",  "authkey",    "privkey", "snmpc",
                                         "productkey", "apikey",     "api_key", "api-key",
                                         "credential", "jwt" };
    static const char *const endings[] = { "pass", "pw", "pwd" };
    char *word = xstrndup(name, length);
    bool found = names_a_key(word);

    for (size_t i = 0; i < ARRAY_LENGTH(marks); i++)
        found = found || strcasestr(word, marks[i]);
    for (size_t i = 0; i < ARRAY_LENGTH(endings); i++)
        found = found || (length >= strlen(endings[i]) &&
                          text_equal_nocase(word + length - strlen(endings[i]), endings[i]));
    /* In the table passwd, the user name and the comments are not secrets. */
    found = found && !text_equal(word, "passwd.username") && !text_equal(word, "passwd.comments");
    free(word);
    return found;
}

bool field_is_secret(struct field field, const char *row)
{
    const char *name = field_is(field, "site", "value") ? row : field_name(field);

    return names_a_secret(name, strlen(name)) || field_is(field, "prodkey", "key") ||
           field_is(field, "railyard_host_keys", "value");
}

/* Finds the password in scheme://user:password@host, or returns NULL. The password ends at the last
 * '@' of the word. */
static const char *password_in_url(const char *word, size_t length, const char **end)
{
    const char *user = memmem(word, length, "://", 3), *colon;

    *end = memrchr(word, '@', length);
    if (!user || !*end || *end < user)
        return NULL;
    colon = memchr(user + 1, ':', (size_t)(*end - user));
    return colon ? colon + 1 : NULL;
}

/* Returns the end of a secret value. In chtab's list of keys a value may contain spaces and commas,
 * and only ",NAME=" ends it. */
static const char *end_of_secret(const char *text, bool is_key)
{
    if (*text == '"' || *text == '\'')
        text = strchrnul(text + 1, *text);
    text += strcspn(text, is_key ? "," : ", ");
    while (is_key && *text && text[1 + strcspn(text + 1, ",=")] != '=')
        text = strchrnul(text + 1, ',');
    return text;
}

static void add_masked(struct buffer *out, const char *text, bool is_argument)
{
    for (const char *start = text; *text;) {
        size_t length = strcspn(text, "=, ");
        const char *end, *password = password_in_url(text, strcspn(text, ", "), &end);
        bool takes_value = text[length] == '=' || (text[length] == ' ' && *text == '-');
        bool is_key = is_argument && text > start && text[-1] == ',';

        if (takes_value && text[length + 1] && names_a_secret(text, length)) {
            password = text + length + 1;
            end = end_of_secret(password, is_key);
        } else if (!password || memmem(text, length, "://", 3) == NULL) {
            password = NULL;
            end = text + length + (text[length] != '\0');
        }
        buffer_add(out, text, (size_t)((password ? password : end) - text));
        buffer_add_text(out, password ? SECRET_MASK : "");
        text = end;
    }
}

/* True for a flag of the form -x or --word, which cannot contain a value. */
static bool is_bare_flag(const char *word, size_t length)
{
    return *word == '-' &&
           (length == 2 || (word[1] == '-' && strspn(word, TEXT_LETTERS "-") == length));
}

/* Appends a list of scripts. Any argument of a site's script could be a passphrase, so all but bare
 * flags are masked. */
static void add_masked_scripts(struct buffer *out, const char *text)
{
    while (*text) {
        size_t length = strspn(text, "," TEXT_BLANKS);
        char *name;
        bool shown;

        buffer_add(out, text, length);
        text += length;
        name = xstrndup(text, strcspn(text, "," TEXT_BLANKS));
        shown = builtin_find(name) || text_starts_with(name, BUILTIN_PREFIX);
        for (bool first = true; *text && *text != ','; first = false) {
            length = strcspn(text, "," TEXT_BLANKS);
            if (first || shown || is_bare_flag(text, length))
                buffer_add(out, text, length);
            else
                buffer_add_text(out, SECRET_MASK);
            text += length;
            length = strspn(text, TEXT_BLANKS);
            buffer_add(out, text, length);
            text += length;
        }
        free(name);
    }
}

/* True for the name of a list of scripts. The name may end in the first character of an operator,
 * as with nodech's ",=". */
static bool names_scripts(const char *name, size_t length)
{
    char *word = xstrndup(name, length);
    const char *column = strchr(word, '.') ? strchr(word, '.') + 1 : word;
    bool found = strstr(column, "postscripts") || strstr(column, "postbootscripts");

    free(word);
    return found;
}

char *secrets_mask(struct field field, const char *row, const char *text)
{
    struct buffer out = { 0 };

    if (field_is_secret(field, row))
        buffer_add_text(&out, SECRET_MASK);
    else if (names_scripts(field_name(field), strlen(field_name(field))))
        add_masked_scripts(&out, text);
    else
        add_masked(&out, text, false);
    return buffer_take(&out);
}

/* True if the change sets a secret key of the site table. In "chtab key=snmpc site.value=x", the
 * last argument alone does not show that it is a secret. */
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
    struct buffer out = { 0 };

    if (argument[length] && argument[length + 1] &&
        (names_a_secret(argument, length) ||
         (text_starts_with(argument, "site.value") && sets_secret_of_site(db))))
        return xasprintf("%.*s=" SECRET_MASK, (int)length, argument);
    if (argument[length] && names_scripts(argument, length)) {
        buffer_add(&out, argument, length + 1);
        add_masked_scripts(&out, argument + length + 1);
    } else {
        add_masked(&out, argument, true);
    }
    return buffer_take(&out);
}

/* Returns the length of a word in a recorded command line, which ends at the next space outside
 * single quotes. */
static size_t shell_word_length(const char *text)
{
    bool quoted = false;
    size_t length = 0;

    for (; text[length] && (quoted || text[length] != ' '); length++) {
        if (!quoted && text[length] == '\\' && text[length + 1])
            length++;
        else
            quoted ^= text[length] == '\'';
    }
    return length;
}

char *secrets_mask_command(const char *line)
{
    const char *key = strstr(line, " key=");
    bool sets_secret = key && names_a_secret(key + 5, strcspn(key + 5, ", "));
    struct buffer out = { 0 };

    for (size_t length; *line; line += length) {
        const char *name = line + (*line == '\'');
        size_t name_length = strspn(name, TEXT_LETTERS TEXT_DIGITS "_.-");

        length = *line == ' ' ? 1 : shell_word_length(line);
        if (name[name_length] == '=' && !strchr("' ", name[name_length + 1]) &&
            (names_a_secret(name, name_length) ||
             (sets_secret && text_starts_with(name, "site.value="))))
            buffer_printf(&out, "'%.*s=" SECRET_MASK "'", (int)name_length, name);
        else
            buffer_add(&out, line, length);
    }
    return buffer_take(&out);
}
