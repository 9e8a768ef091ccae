/* secrets.h - masks passwords and other secrets in history and in previews. */
#pragma once

#include "db/store/rows.h"

#define SECRET_MASK "***"

/* True if the whole cell is a secret. In the site table that depends on "row", the name of the
 * row. */
bool field_is_secret(struct field field, const char *row);

/* Returns a cell's text with its secrets masked: the whole of a secret field, the arguments of a
 * site's scripts, the password in a URL, and whatever follows a word such as password= or
 * --passphrase. The caller frees the result. */
char *secrets_mask(struct field field, const char *row, const char *text);

/* Like secrets_mask(), for one argument of the command that made the handle's changes. */
char *secrets_mask_argument(const struct db *db, const char *argument);

/* Masks a command line from history again, because an earlier release recognized fewer secrets. The
 * caller frees the result. */
char *secrets_mask_command(const char *line);
