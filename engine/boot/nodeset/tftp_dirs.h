/* tftp_dirs.h - decides whether this state directory owns the boot files in a TFTP directory.
 *
 * A copy of the state directory, or a dump restored elsewhere, names the same TFTP directory as the
 * original. Changes made in such a copy must not touch the files that real nodes boot from, so
 * nodeset records the owner's path in the database. */
#pragma once

#include "common/pairs.h"
#include "db/objects/object.h"
#include "engine/settings.h"

#define BOOT_FILES_LOCK "bootfiles.lock" /* in the state directory */

enum ownership {
    OWNED_BY_NOBODY,
    OWNED_BY_ANOTHER,
    OWNED_BY_US_OR_ORIGINAL, /* no owner is recorded; this may be a copy */
    OWNED_BY_INHERITANCE,    /* the recorded owner no longer exists */
    OWNED_BY_US,
};

struct tftp_dirs {
    const struct settings *settings;
    enum ownership ownership;
    struct pairs known; /* cached answers by directory: "yes" if in use, else "" */
};

/* Works out who owns the boot files. Release *dirs with tftp_dirs_close(). */
void tftp_dirs_open(struct tftp_dirs *dirs, struct db *db, const struct settings *settings);
void tftp_dirs_close(struct tftp_dirs *dirs);

/* Returns true if this state directory, or one that it was copied from, may have boot files in the
 * TFTP directory. */
bool tftp_dir_is_in_use(struct tftp_dirs *dirs, const char *tftpdir);

/* Returns the node's TFTP directory if that is in use, and otherwise NULL. The string is valid as
 * long as the object. */
const char *tftp_dir_of(struct tftp_dirs *dirs, struct object *node);

/* Returns true if this state directory may change the boot files. */
bool tftp_dirs_are_ours(const struct tftp_dirs *dirs);

/* Records in the pending database change that this state directory owns the boot files. */
int tftp_dirs_claim(struct db *db, const struct settings *settings, struct error *err);
