/* owners.h - the node's numbers for users and groups. A static program cannot use NSS, so they come
 * from /etc/passwd and /etc/group, and else from getent. */
#pragma once

#include "common/content/manifest.h"

/* The answers so far. All zero is empty. */
struct owners {
    struct known_owner {
        const char *database;
        char *name;
        long number; /* -1: the node does not know it */
    } * items;
    size_t count;
};

/* "database" is "passwd" or "group". For a name that the node lacks, the account's own number. */
unsigned owners_number(struct owners *owners, const char *database, const struct account *account);
void owners_forget(struct owners *owners);
