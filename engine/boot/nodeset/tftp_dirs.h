/* tftp_dirs.h - whether the boot files in a TFTP folder are those of this state folder. */
#pragma once

#include "common/pairs.h"
#include "db/objects/object.h"
#include "engine/settings.h"

#define BOOT_FILES_LOCK "bootfiles.lock" /* in the state folder */

enum ownership {
    OWNED_BY_NOBODY,
    OWNED_BY_ANOTHER,
    OWNED_BY_US_OR_ORIGINAL, /* no owner is on record, and this may be a copy of the one */
    OWNED_BY_INHERITANCE,    /* the state folder whose nodeset wrote them is gone */
    OWNED_BY_US,
};

struct tftp_dirs {
    const struct settings *settings;
    enum ownership ownership;
    struct pairs known; /* each folder that was asked about; "yes" if it is in use, else "" */
};

void tftp_dirs_open(struct tftp_dirs *dirs, struct db *db, const struct settings *settings);
void tftp_dirs_close(struct tftp_dirs *dirs);

/* Whether a state folder of these definitions may have boot files there. */
bool tftp_dir_is_in_use(struct tftp_dirs *dirs, const char *tftpdir);

/* The node's TFTP folder if that is in use, else NULL. It lives as long as the object. */
const char *tftp_dir_of(struct tftp_dirs *dirs, struct object *node);

/* Whether this state folder may change the files. */
bool tftp_dirs_are_ours(const struct tftp_dirs *dirs);

/* Records in the pending change that this state folder owns the files. */
int tftp_dirs_claim(struct db *db, const struct settings *settings, struct error *err);
