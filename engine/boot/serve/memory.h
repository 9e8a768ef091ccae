/* memory.h - what the server knows of a node's boots. It outlasts the server, in the database. */
#pragma once

#include "common/strlist.h"
#include "common/wire/boot_notify.h"
#include "db/store/db.h"

/* All zero is a node that has never called. */
struct boot_memory {
    struct boot_id boot; /* the latest */
    bool done;           /* that boot has had its push */
    bool established;    /* its postscripts have succeeded, so a disk holds what they did */

    /* A diskless node forgets these when it reboots. They hold until a list has run to its end. */
    struct strlist rebooters; /* entries that have rebooted it */
    struct strlist suspects;  /* entries during which it vanished once, for no known cause */
    char *failure;            /* the first before such a reboot */
    char *lost_in;            /* the entry at which the last push lost it, or NULL */
    bool lost_in_rebooter;    /* and that entry is known to reboot */
};

/* Fills an empty one. It stays empty if what is stored makes no sense. */
void boot_memory_load(struct db *db, const char *node, struct boot_memory *memory);
void boot_memory_store(struct db *db, const char *node, const struct boot_memory *memory);

/* The node has come up with another boot id. */
void boot_memory_begin(struct boot_memory *memory, const struct boot_id *boot);

/* The list has run to its end. */
void boot_memory_conclude(struct boot_memory *memory, bool succeeded);

void boot_memory_free(struct boot_memory *memory);
