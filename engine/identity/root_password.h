/* root_password.h - hashes the password that the passwd table has for root under the key "system".
 */
#pragma once

#include "db/store/db.h"

/* A zeroed struct is empty. */
struct root_password {
    char *hash;  /* This is in the form of /etc/shadow, or NULL if the site has set no password. */
    char *error; /* This says why the site's password cannot be used, or is NULL. */
    char *password, *method; /* The hash was made from these. */
};

/* Brings the struct up to date. Hashing is slow on purpose, so it is done only after a change. */
void root_password_update(struct root_password *root, struct db *db);
void root_password_free(struct root_password *root);
