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

/* As in xCAT, the table may hold a hash in place of the password. */
static bool is_hash(const char *password)
{
    static const char *const prefixes[] = { "$1$", "$5$", "$6$", "$y$", "$gy$", "$2b$", "$7$" };

    for (size_t i = 0; i < ARRAY_LENGTH(prefixes); i++)
        if (text_starts_with(password, prefixes[i]) && strchr(password + strlen(prefixes[i]), '$'))
            return !password[strspn(password, TEXT_LETTERS TEXT_DIGITS "$./=")];
    return false;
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
    if (is_hash(password))
        root->hash = xstrdup(password);
    else
        hash(root);
}
