/* candidates.h - the ways in which a word of some kind, such as NODERANGE, can go on. */
#pragma once

#include "common/strlist.h"
#include "db/store/db.h"
#include "tools/cli/arguments.h"

struct candidates {
    struct db *db;                     /* NULL if the definitions cannot be read */
    const struct arguments *arguments; /* of the line so far */
    struct strlist endings;            /* what may follow the cursor */
    bool files;
};

/* Offers NAME and then SUFFIX, if that starts with what is typed and the rest needs no quotes. */
void candidates_add(struct candidates *candidates, const char *typed, const char *name,
                    const char *suffix);

/* "kind" is a flag's value or a verb's operand: a row of the table in candidates.c, or choices in
 * lower case, as "a|b". For any other there is no offer. */
void candidates_add_kind(struct candidates *candidates, const char *kind, const char *typed);
