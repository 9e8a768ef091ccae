/* verb.h - the verbs of the railyard command. Each is one file and one row in verb.c. */
#pragma once

#include "common/error.h"
#include "engine/settings.h"

struct command;
struct flag;

enum {
    VERB_ANSWERS = 1,    /* it takes --json */
    VERB_CHANGES = 2,    /* it changes the definitions, and takes --dry-run and --verbose */
    VERB_PREVIEWS = 4,   /* it writes something else, and takes --dry-run */
    VERB_IMPORTS = 8,    /* it takes --skip-invalid */
    VERB_OPENS_LATE = 16 /* it calls command_open itself, once it has its input */
};

struct verb {
    const char *name;
    const char *summary; /* a few words, for the list of verbs */
    const char *usage;   /* printed for -h and --help */

    /* argv[0] is the verb's name. Returns the exit status, or -1 for main to print *err. */
    int (*run)(const struct settings *settings, int argc, char **argv, struct error *err);

    /* Instead of "run", for a verb that works on the definitions; see frame/command.h. */
    int (*perform)(struct command *command, struct error *err);
    const struct flag *flags; /* ends with a zero key; may be NULL */
    unsigned traits;
    void (*more_help)(const struct command *command); /* may be NULL */
};

extern const struct verb *const verbs[]; /* ends with NULL */

const struct verb *verb_find(const char *name);
