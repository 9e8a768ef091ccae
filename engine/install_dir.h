/* install_dir.h - where the site keeps its scripts and images. */
#pragma once

#include "db/objects/object.h"

static inline const char *site_install_dir(struct db *db)
{
    const char *dir = site_value(db, "installdir");

    return dir ? dir : "/install";
}
