/* builtin_arguments.h - reads a built-in's arguments by the rules in its row. The node does this
 * before it runs the built-in, and "railyard check" does it to find mistakes ahead of a boot. */
#pragma once

#include "common/error.h"
#include "common/pairs.h"
#include "common/strlist.h"
#include "common/wire/builtins.h"

/* All zero is empty. */
struct builtin_arguments {
    struct pairs options; /* The names have no dashes. An option without a value has "". */
    struct strlist operands;
};

/* The first word is the built-in's name. After a failure, *err names the first mistake and
 * *arguments holds the words that were understood, so the caller frees it in either case. */
int builtin_arguments_parse(const struct builtin *builtin, const struct strlist *words,
                            struct builtin_arguments *arguments, struct error *err);
void builtin_arguments_free(struct builtin_arguments *arguments);

/* Returns the option's last value, or NULL if it was not given. "name" has no dashes. */
const char *builtin_option(const struct builtin_arguments *arguments, const char *name);
