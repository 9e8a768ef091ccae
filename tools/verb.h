/* verb.h - the verbs of the railyard command. Each is a struct verb and a row in verb.c. */
#pragma once

#include "common/error.h"
#include "tools/frame/arguments.h"

struct command;

enum {
    VERB_ANSWERS = 1,     /* it takes --json */
    VERB_CHANGES = 2,     /* it changes the definitions, and takes --dry-run and --verbose */
    VERB_PREVIEWS = 4,    /* it writes something else, and takes --dry-run */
    VERB_IMPORTS = 8,     /* it takes --skip-invalid */
    VERB_OPENS_LATE = 16, /* it opens the definitions itself, if at all */
    VERB_GENERATES = 32,  /* it writes files from the definitions, so missing ones are an error */
};

struct verb {
    const char *name;
    const char *summary; /* a few words, for the list of verbs */
    const char *usage;   /* --help prints it, and then the flags */

    /* What its words are, in the terms of frame/offers.c; the last may end in "...". Or NULL. */
    const char *operands;

    /* Returns the exit status, or -1 for main to print *err. */
    int (*perform)(struct command *command, struct error *err);

    /* Each ends with a zero key, or is NULL. Of two flags with one key, the verb's own counts. */
    const struct flag *flags, *family_flags;
    unsigned traits;
    char version_letter;           /* where xCAT's is not v */
    size_t last_word;              /* after that many words nothing is a flag; 0: no such end */
    const char *stray_flag_advice; /* for an unknown flag after the second word; or NULL */
    int (*more_help)(const struct command *command, struct error *err); /* or NULL */
};

struct task {
    const char *title;
    const struct verb *const *verbs; /* ends with NULL */
};

extern const struct task tasks[]; /* ends with a NULL title */

const struct verb *verb_find(const char *name);
char verb_version_letter(const struct verb *verb);

/* Appends its own flags, its family's and those of its traits. The caller frees flags->items. */
void verb_flags(const struct verb *verb, struct flags *flags);

/* argv[0] is the verb's name. Where --retry stands for the noderange, the first word is NULL.
 * Free *arguments after a failure too. */
int verb_parse(const struct verb *verb, int argc, char **argv, struct arguments *arguments,
               struct error *err);
