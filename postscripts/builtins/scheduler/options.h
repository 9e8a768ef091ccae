/* options.h - a built-in's options, given as "--name VALUE" or "--name=VALUE". */
#pragma once

#include "common/strlist.h"

struct option_rule {
    const char *name;   /* with its dashes; NULL for the one word that is no option */
    const char **value; /* either this is set, to point into the words, */
    bool *flag;         /* or this */
};

/* The first word is the built-in's name. */
int options_read(const struct strlist *words, const struct option_rule *rules, size_t count,
                 struct error *err);
