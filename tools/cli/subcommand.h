/* subcommand.h - describes the commands of the railyard program, and parses their flags.
 *
 * Each command defines one struct subcommand in its own file, and has one row in commands.def. The
 * parser, --help and the shell completion all work from that descriptor. docs/architecture.md lists
 * the steps for adding a command. */
#pragma once

#include "common/error.h"
#include "tools/cli/arguments.h"

struct command;

/* The traits of a command. Each one turns on some shared flags or shared behaviour. */
enum {
    CMD_JSON = 1,       /* it takes --json */
    CMD_CHANGES_DB = 2, /* it changes the definitions, and takes --dry-run and --verbose */
    CMD_DRY_RUN = 4,    /* it writes something other than definitions, and takes --dry-run */
    CMD_IMPORTS = 8,    /* it takes --skip-invalid */
    CMD_OWN_DB = 16,    /* it opens the database itself, or does not need it */
    CMD_GENERATES = 32, /* it generates files, so a missing database is an error */
    CMD_DEBUG_LOG = 64, /* It reaches nodes, and takes -V for the debug log. */
};

struct subcommand {
    const char *name;
    const char *summary; /* a few words for the list in "railyard help" */
    const char *usage;   /* the text that --help prints above the flags */

    /* The kinds of its positional arguments, for completion, such as "NODERANGE FILE...". The kinds
     * are listed in candidates.c, and "..." repeats the last one. May be NULL. */
    const char *operands;

    /* Runs the command. Returns the exit status, or -1 to have main() print *err. */
    int (*execute)(struct command *command, struct error *err);

    /* The command's own flags, and those that it shares with related commands. Each array ends with
     * a zero key, and may be NULL. If both have a key, the command's own flag is used. */
    const struct flag *flags, *family_flags;
    unsigned traits;
    /* In xCAT's xdsh and xdcp, -V prints the version and -v means something else. */
    bool capital_v_prints_version;
    size_t last_word; /* flags end after this many positional arguments; 0 means never */
    /* Advice to add to the error if an unknown flag is given with two or more positional arguments;
     * may be NULL. */
    const char *stray_flag_advice;

    /* Prints more after --help; may be NULL. */
    int (*more_help)(const struct command *command, struct error *err);
};

const struct subcommand *subcommand_find(const char *name);
/* Iterates over the names of all commands. Start with *position at 0; NULL marks the end. */
const char *subcommand_next_name(size_t *position);

/* These return the word in front of the command's errors, and the line that --version prints. For
 * xCAT's commands they have xCAT's words, which sites' scripts look for. The first takes NULL. */
const char *subcommand_error_label(const struct subcommand *subcommand);
const char *subcommand_version(const struct subcommand *subcommand);

/* Returns the key of its flag --version. */
int subcommand_version_key(const struct subcommand *subcommand);

/* Appends all flags that the command takes: its own, its family's, and those that its traits add.
 * The caller frees flags->items. */
void subcommand_flags(const struct subcommand *subcommand, struct flags *flags);

/* Parses a command line whose argv[0] is the command's name. If --retry was given in place of a
 * noderange, the first positional argument is NULL. Free *arguments even after a failure. */
int subcommand_parse(const struct subcommand *subcommand, int argc, char **argv,
                     struct arguments *arguments, struct error *err);

/* Prints the list of all commands, by task. */
void subcommand_print_list(void);

/* Prints the command's usage text and its flags, from the same tables that the parser reads. */
void subcommand_print_help(const struct subcommand *subcommand);
