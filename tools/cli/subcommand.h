/* subcommand.h - the verbs of the railyard command. Each is a struct subcommand and a row in
 * subcommand.c. */
#pragma once

#include "common/error.h"
#include "tools/cli/arguments.h"

struct command;

enum {
    CMD_JSON = 1,       /* it takes --json */
    CMD_CHANGES_DB = 2, /* it changes the definitions, and takes --dry-run and --verbose */
    CMD_DRY_RUN = 4,    /* it writes something else, and takes --dry-run */
    CMD_IMPORTS = 8,    /* it takes --skip-invalid */
    CMD_OWN_DB = 16,    /* it opens the definitions itself, if at all */
    CMD_GENERATES = 32, /* it writes files from the definitions, so missing ones are an error */
};

struct subcommand {
    const char *name;
    const char *summary; /* a few words, for the list of verbs */
    const char *usage;   /* --help prints it, and then the flags */

    /* What its words are, in the terms of candidates.c; the last may end in "...". Or NULL. */
    const char *operands;

    /* Returns the exit status, or -1 for main to print *err. */
    int (*execute)(struct command *command, struct error *err);

    /* Each ends with a zero key, or is NULL. Of two flags with one key, the verb's own counts. */
    const struct flag *flags, *family_flags;
    unsigned traits;
    char version_letter;           /* where xCAT's is not v */
    size_t last_word;              /* after that many words nothing is a flag; 0: no such end */
    const char *stray_flag_advice; /* for an unknown flag after the second word; or NULL */
    int (*more_help)(const struct command *command, struct error *err); /* or NULL */
};

const struct subcommand *subcommand_find(const char *name);
/* Iterates over the names of all commands. Start with *position at 0; NULL marks the end. */
const char *subcommand_next_name(size_t *position);

char subcommand_version_letter(const struct subcommand *subcommand);

/* Appends its own flags, its family's and those of its traits. The caller frees flags->items. */
void subcommand_flags(const struct subcommand *subcommand, struct flags *flags);

/* argv[0] is the verb's name. Where --retry stands for the noderange, the first word is NULL.
 * Free *arguments after a failure too. */
int subcommand_parse(const struct subcommand *subcommand, int argc, char **argv,
                     struct arguments *arguments, struct error *err);

/* Prints the list of all commands, by task. */
void subcommand_print_list(void);

/* Prints the command's usage text and its flags, from the same tables that the parser reads. */
void subcommand_print_help(const struct subcommand *subcommand);
