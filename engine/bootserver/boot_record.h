/* boot_record.h - what the boot server knows about a node's boots. The record is kept in the
 * database, so it survives a restart of the server. */
#pragma once

#include "common/strlist.h"
#include "common/wire/boot_notify.h"
#include "db/store/db.h"

/* A zeroed record describes a node that has never called. */
struct boot_record {
    struct boot_id boot; /* This is the node's latest boot. */
    bool done;           /* The push for that boot has finished. */
    /* The postscripts have succeeded, and their effects are on the node's disk. */
    bool established;
    /* "railyard approve" has asked for another push. The node no longer calls, so the server must
     * remember this until the push has finished. */
    bool is_repeated;
    char *image; /* This is the value of the node's kernel argument railyard.image, or NULL. */

    /* The server keeps the fields below because a diskless node forgets them when it reboots.
     * They are cleared at the first boot after a script list has run to its end. An entry is a
     * script with its arguments. */
    struct strlist reboot_scripts; /* These entries have rebooted the node. */
    struct strlist
        /* The node vanished once, for no known reason, during each of these. */
        interrupted_scripts;
    char *failure;              /* This is the first failure before such a reboot. */
    char *lost_in;              /* The last push lost the node during this entry; or NULL. */
    bool lost_in_reboot_script; /* The entry in "lost_in" is known to reboot. */
};

/* Loads the node's record into an empty *record, which stays empty if the stored data is missing
 * or invalid. Free it with boot_record_free(). */
void boot_record_load(struct db *db, const char *node, struct boot_record *record);
void boot_record_store(struct db *db, const char *node, const struct boot_record *record);

/* Updates the record for a node that has called with a new boot id. */
void boot_record_begin(struct boot_record *record, const struct boot_id *boot);

/* Marks the boot as done, once its script list has run to the end. */
void boot_record_conclude(struct boot_record *record, bool succeeded);

/* Returns true if the node has booted without a disk and is waiting for secrets. */
bool boot_record_is_waiting(struct db *db, const char *node);

void boot_record_free(struct boot_record *record);

/* Returns the id of the node's latest boot, which is empty if the node has never called. */
struct boot_id boot_record_latest(struct db *db, const char *node);

/* Loads the node's proof as boot_proof_load() does, but with PROOF_UNKNOWN and no note if it
 * belongs to an earlier boot than the latest. */
struct boot_proof;
void boot_record_load_proof(struct db *db, const char *node, struct boot_proof *proof);
