/* secrets.h - keeps passwords out of what history and previews show. */
#pragma once

#include "db/store/rows.h"

#define SECRET_MASK "***"

/* "row" is the row's name, which decides in the site table. */
bool field_is_secret(struct field field, const char *row);

/* Masks a secret field, the arguments of a site's scripts, a URL's password, and what follows a
 * word such as password= or --passphrase. The caller frees the result. */
char *secrets_mask(struct field field, const char *row, const char *text);

/* The same for one argument of the command that made the handle's changes. */
char *secrets_mask_argument(const struct db *db, const char *argument);

/* A command line from history, with values masked that an earlier release took for no secrets. */
char *secrets_mask_command(const char *line);
