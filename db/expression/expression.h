/* expression.h - attribute values that are computed from a node's name. There are three forms:
 *
 *   /PATTERN/TEXT/    replaces the part of the name that matches PATTERN with TEXT
 *   |PATTERN|TEXT|    the same, but each outermost ( ) in TEXT is evaluated as a formula
 *   |TEXT|            replaces the whole name; $1, $2... are the numbers in the name */
#pragma once

#include <stdbool.h>

#include "common/buffer.h"

/* An expression with an empty result, with which a node hides its group's value. */
#define EXPRESSION_FOR_NOTHING "|^.*$||"

struct expression;

/* True if the value has one of the three forms. */
bool is_expression(const char *value);

struct expression *expression_compile(const char *value, struct error *err);
void expression_free(struct expression *expression);

/* Appends the expression's value for a node's name. Returns 1 on success and -1 on error. Returns 0
 * if the name does not match the pattern; it then appends what xCAT would, which is usually the
 * name itself. */
int expression_apply(const struct expression *expression, const char *name, struct buffer *out,
                     struct error *err);
