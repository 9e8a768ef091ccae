/* synced.h - finds the private files of a root that the image's synclists also bring. xCAT's
 * packimage copies synced files into the root, and a site syncs a file because it is secret. */
#pragma once

#include "common/strlist.h"
#include "engine/image/pack/scan.h"

/* Sets "is_synced_secret" for each such file, and appends its path to *paths. "synclists" and
 * "environvar" are the osimage's attributes, and may be NULL. A synclist that does not exist yet
 * brings nothing. */
int synced_secrets_mark(const char *synclists, const char *environvar, struct root_scan *scan,
                        struct strlist *paths, struct error *err);
