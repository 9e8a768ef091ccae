/* owners.h - maps user and group names to the node's numeric ids.
 *
 * A static program cannot use NSS, so this reads /etc/passwd and /etc/group, and runs getent for
 * names that are not there. */
#pragma once

#include "common/content/manifest.h"

/* A cache of the names looked up so far. A zeroed struct is empty. */
struct owners {
    struct known_owner {
        const char *database;
        char *name;
        long number; /* This is -1 if the node does not know the name. */
    } * items;
    size_t count;
};

/* Returns the node's id for the account, or account->number if the node does not know the name.
 * "database" is "passwd" or "group". */
unsigned owners_number(struct owners *owners, const char *database, const struct account *account);
void owners_forget(struct owners *owners);
