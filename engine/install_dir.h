/* install_dir.h - finds the directory that holds the site's postscripts and images
 * (site.installdir). */
#pragma once

#include "db/objects/object.h"

static inline const char *site_install_dir(struct db *db)
{
    const char *dir = site_value(db, "installdir");

    return dir ? dir : "/install";
}
