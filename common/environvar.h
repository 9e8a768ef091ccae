/* environvar.h - the variables in an osimage's environvar. Scripts get them, and paths in the
 * image's synclists and package lists can refer to them. */
#pragma once

#include "common/error.h"
#include "common/pairs.h"

/* Sets the variables of "NAME=VALUE,NAME=VALUE", which may be NULL. Quotes around a whole value
 * are removed. */
void environvar_parse(const char *text, struct pairs *variables);

/* Returns the text with each $NAME and ${NAME} replaced by its value, and "\$" by "$". A value is
 * not expanded again. The caller frees the result. Returns NULL if a variable is not set. */
char *environvar_expand(const char *text, const struct pairs *variables, struct error *err);
