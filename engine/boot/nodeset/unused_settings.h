/* unused_settings.h - finds the settings that change a diskless boot under xCAT, but that Railyard
 * cannot act on. nodeset and "railyard check" report them. */
#pragma once

#include "common/strlist.h"
#include "db/store/db.h"

/* Each of these appends one sentence for each such setting. */
void unused_settings_of_site(struct db *db, struct strlist *notes);
void unused_settings_of_image(struct db *db, const char *image, struct strlist *notes);
