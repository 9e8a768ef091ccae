#include "engine/identity/root_password.h"

#include <crypt.h>
#include <errno.h>
#include <string.h>

#include "common/text.h"
#include "db/store/rows.h"

void root_password_free(struct root_password *root)
{
    free(root->hash);
    free(root->error);
    free(root->password);
    free(root->method);
    *root = (struct root_password){ 0 };
}

/* Returns true for text that starts as a hash does, with "$METHOD$", after any "!" that locks it.
 */
static bool looks_like_hash(const char *password)
{
    const char *hash = password + strspn(password, "!");
    size_t length = *hash == '$' ? strspn(hash + 1, TEXT_LETTERS TEXT_DIGITS) : 0;

    return length >= 1 && length <= 2 && hash[1 + length] == '$' && strchr(hash + 2 + length, '$');
}

/* As in xCAT, the table may hold a hash in place of the password. It may also hold only the marks
 * with which /etc/shadow locks an account. */
static bool is_for_shadow(const char *password)
{
    const char *hash = password + strspn(password, "!");

    return !password[strspn(password, "!*")] ||
           (looks_like_hash(password) && !hash[strspn(hash, TEXT_LETTERS TEXT_DIGITS "$./=")]);
}

static void hash(struct root_password *root)
{
    const char *prefix = !root->method || text_equal(root->method, "sha512") ? "$6$"
                         : text_equal(root->method, "sha256")                ? "$5$"
                         : text_equal(root->method, "md5")                   ? "$1$"
                                                                             : NULL;
    struct crypt_data *data = xcalloc(1, sizeof(*data));
    char salt[CRYPT_GENSALT_OUTPUT_SIZE];
    const char *result = prefix && crypt_gensalt_rn(prefix, 0, NULL, 0, salt, sizeof(salt))
                             ? crypt_rn(root->password, salt, data, sizeof(*data))
                             : NULL;

    if (result)
        root->hash = xstrdup(result);
    else if (prefix)
        root->error =
            xasprintf("root's password in the table passwd cannot be hashed: %s", strerror(errno));
    else
        root->error = xasprintf("passwd.cryptmethod is '%.40s'; set it to sha512, sha256 or md5",
                                root->method);
    free(data);
}

void root_password_update(struct root_password *root, struct db *db)
{
    const struct row *row = db_row(db, table_named("passwd"), "system");
    const char *password, *method;

    while (row && (row_is_disabled(row) || !text_equal(row_cell(row, "username"), "root")))
        row = row_next(row);
    password = row ? row_cell(row, "password") : NULL;
    method = password ? row_cell(row, "cryptmethod") : NULL;
    if (text_equal(password, root->password) && text_equal(method, root->method))
        return;
    root_password_free(root);
    if (!password)
        return;
    root->password = xstrdup(password);
    root->method = method ? xstrdup(method) : NULL;
    if (is_for_shadow(password))
        root->hash = xstrdup(password);
    else if (looks_like_hash(password + strspn(password, TEXT_BLANKS)))
        root->error =
            xstrdup("root's password in the table passwd looks like a hash, but has a blank or "
                    "another character that no hash has");
    else
        hash(root);
}
