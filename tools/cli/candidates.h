/* candidates.h - lists the possible completions for a word of a given kind, such as NODERANGE. */
#pragma once

#include "common/strlist.h"
#include "db/store/db.h"
#include "tools/cli/arguments.h"

struct candidates {
    struct db *db;                     /* NULL if the definitions cannot be read */
    const struct arguments *arguments; /* the arguments typed so far */
    struct strlist endings;            /* the texts that may follow the cursor */
    bool files;
};

/* Offers "name" followed by "suffix", if that starts with "typed" and the rest needs no quoting. */
void candidates_add(struct candidates *candidates, const char *typed, const char *name,
                    const char *suffix);

/* Offers the completions for a flag's value or a positional argument. "kind" is either a name from
 * the table in candidates.c, or a list of lower-case choices such as "a|b". Nothing is offered for
 * any other kind. */
void candidates_add_kind(struct candidates *candidates, const char *kind, const char *typed);
