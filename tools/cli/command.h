/* command.h - runs one command, and holds what it works with: its arguments, the settings and the
 * open database. */
#pragma once

#include "common/buffer.h"
#include "common/strlist.h"
#include "db/store/db.h"
#include "engine/settings.h"
#include "tools/cli/subcommand.h"

struct command {
    const struct subcommand *subcommand;
    const struct settings *settings;
    struct arguments arguments;
    bool json, dry_run;
    struct db *db;
    struct buffer report; /* output to print once the change is committed */
    /* For undo: the number of the change that is being undone, which history records. */
    int64_t undoes;
    bool imported; /* the input came from a file, so errors mention --skip-invalid */
    bool reverts;  /* an undo or a restore, which makes the boot files match the nodes' states */
    int argc;
    char **argv;
};

/* Parses the arguments, loads the settings, runs the command and commits its change, if any.
 * argv[0] is the command's name. Returns the exit status, or -1. */
int command_run(const struct subcommand *subcommand, int argc, char **argv, struct error *err);

/* Opens the database, for a command with CMD_OWN_DB. If the command changes the definitions, other
 * writers are locked out from here until the commit. */
int command_open(struct command *command, struct error *err);

/* Does the same after taking the lock of that name in the state directory, so that the command sees
 * the last writer's result. A dry run takes no lock. The caller closes *lock unless it is -1. */
int command_open_locked(struct command *command, const char *name, int *lock, struct error *err);

/* Fills an empty list with the sorted nodes of the noderange in the first positional argument, or
 * with all nodes if there is no such argument. */
int command_nodes(const struct command *command, struct strlist *nodes, struct error *err);

/* Prints the warnings and errors that were noted on the database handle, and closes it. */
void command_close(struct command *command);

/* Returns the name of the user who ran the command, looking through sudo. The caller frees it. */
char *command_user(void) NEVER_NULL;

/* Prints a line on standard error, with the command's name in front. */
void command_say(const struct command *command, const char *format, ...) PRINTF_LIKE(2, 3);

/* Prints an error after which the command goes on, in the form of the error that ends a command. */
void command_complain(const struct command *command, const char *format, ...) PRINTF_LIKE(2, 3);
