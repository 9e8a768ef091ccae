/* boot_record.h - what the server knows of a node's boots. It outlasts the server, in the database.
 */
#pragma once

#include "common/strlist.h"
#include "common/wire/boot_notify.h"
#include "db/store/db.h"

/* All zero is a node that has never called. */
struct boot_record {
    struct boot_id boot; /* the latest */
    bool done;           /* that boot has had its push */
    bool established;    /* its postscripts have succeeded, so a disk holds what they did */

    /* A diskless node forgets these when it reboots. They hold until a list has run to its end. */
    struct strlist reboot_scripts; /* entries that have rebooted it */
    struct strlist
        interrupted_scripts;    /* entries during which it vanished once, for no known cause */
    char *failure;              /* the first before such a reboot */
    char *lost_in;              /* the entry at which the last push lost it, or NULL */
    bool lost_in_reboot_script; /* and that entry is known to reboot */
};

/* Fills an empty one. It stays empty if what is stored makes no sense. */
void boot_record_load(struct db *db, const char *node, struct boot_record *record);
void boot_record_store(struct db *db, const char *node, const struct boot_record *record);

/* The node has come up with another boot id. */
void boot_record_begin(struct boot_record *record, const struct boot_id *boot);

/* The list has run to its end. */
void boot_record_conclude(struct boot_record *record, bool succeeded);

void boot_record_free(struct boot_record *record);
