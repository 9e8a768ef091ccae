/* expression.h - values that are computed from a node's name:
 *   /PATTERN/TEXT/    a plain substitution
 *   |PATTERN|TEXT|    the same, and each outermost ( ) in TEXT is a formula
 *   |TEXT|            $1, $2... are the numbers in the name, and all of it is replaced */
#pragma once

#include <stdbool.h>

#include "common/buffer.h"

#define EXPRESSION_FOR_NOTHING "|^.*$||" /* on a node, it hides the value of a group */

struct expression;

/* Whether the value has one of the three shapes. */
bool is_expression(const char *value);

struct expression *expression_compile(const char *value, struct error *err);
void expression_free(struct expression *expression);

/* Appends the value for that name. Returns 1, or -1; or 0 if the name does not fit the pattern,
 * in which case the value is what xCAT gives, usually the name itself. */
int expression_apply(const struct expression *expression, const char *name, struct buffer *out,
                     struct error *err);
