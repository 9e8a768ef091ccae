/* verb.h - the verbs of the railyard command. Each is one file and one row in verb.c. */
#pragma once

#include "common/error.h"
#include "engine/settings.h"

struct verb {
    const char *name;
    const char *summary; /* a few words, for the list of verbs */
    const char *usage;   /* printed for -h and --help */

    /* argv[0] is the verb's name. Returns the exit status, or -1 for main to print *err. */
    int (*run)(const struct settings *settings, int argc, char **argv, struct error *err);
};

extern const struct verb *const verbs[]; /* ends with NULL */

const struct verb *verb_find(const char *name);
