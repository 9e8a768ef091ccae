/* command.h - one call of a verb: its arguments, the settings, and the open definitions. */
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
    struct buffer report; /* printed once the change is committed */
    int64_t undoes;
    bool imported; /* from a file, so --skip-invalid is worth a mention */
    bool reverts;  /* it is an undo or a restore, so the boot files follow the nodes' states */
    int argc;
    char **argv;
};

/* argv[0] is the verb's name. Returns the exit status, or -1. */
int command_run(const struct subcommand *subcommand, int argc, char **argv, struct error *err);

/* For CMD_OWN_DB: no other writer gets in from here to the commit. */
int command_open(struct command *command, struct error *err);

/* The nodes of the first word, a noderange; all nodes if there is no word. Sorted. */
int command_nodes(const struct command *command, struct strlist *nodes, struct error *err);

/* Prints the notes and closes the database. */
void command_close(struct command *command);

/* Who gave the command, also through sudo. The caller frees the name. */
char *command_user(void) NEVER_NULL;

/* A line on standard error, after the verb's name. */
void command_say(const struct command *command, const char *format, ...) PRINTF_LIKE(2, 3);
