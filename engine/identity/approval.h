/* approval.h - the administrator's word that the next host to boot at a node's address is that
 * node. An approval is good for one boot and for APPROVAL_SECONDS. It proves nothing for a node
 * that has an enrolled TPM. */
#pragma once

#include <time.h>

#include "db/store/db.h"

enum { APPROVAL_SECONDS = 3600 };

/* A zeroed struct means that the node has no approval. */
struct approval {
    time_t given;
    char by[16];       /* This is the command that gave it. */
    bool pushes_again; /* The boot server is to push again to the boot that is waiting. */
};

/* Approves the node's next boot, in place of any earlier approval. "by" is the name of the command.
 * The caller commits the change. */
void approval_give(struct db *db, const char *node, const char *by);

void approval_store(struct db *db, const char *node, const struct approval *approval);
void approval_remove(struct db *db, const char *node);

/* Returns the stored approval, which may have expired. */
struct approval approval_load(struct db *db, const char *node);

/* Returns true if there is an approval and it has not expired. */
bool approval_is_valid(const struct approval *approval);
