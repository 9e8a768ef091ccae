/* root_command.h - what import-image, genimage and copycds share: they show their progress, stop
 * cleanly on a signal, and replace a directory and define its osimage only once all has gone well.
 */
#pragma once

#include "engine/rootfs/staged_dir.h"
#include "tools/cli/command.h"

struct root_command {
    struct step_observer observer; /* This is first, so that its functions can find the rest. */
    struct command *command;
    struct staged_dir dir;
    struct pool pool;

    int lock;
    double step_began, last_shown;
    bool is_drawn; /* A progress line is on the terminal. */
};

/* Always call root_command_end() afterwards. */
void root_command_init(struct root_command *run, struct command *command);

/* Removes the temporary files and releases the lock. It adds to a failure's message that the
 * directory is unchanged, and returns "result". */
int root_command_end(struct root_command *run, int result, struct error *err);

/* Closes the database, locks the directory that holds "target", and opens run->dir. It refuses to
 * replace what a live xCAT may have made, unless "is_ours". */
int root_command_stage(struct root_command *run, const char *target, bool is_ours,
                       struct error *err);

/* Does that for the root in a rootimgdir. */
int root_command_stage_root(struct root_command *run, const char *rootimgdir, struct error *err);

/* Sets these attributes of an osimage, which is defined if it is new, and commits the change or
 * previews it. The database must be closed, and is closed again. */
int root_command_define(struct root_command *run, const char *name, const struct pairs *values,
                        struct error *err);

/* Flushes run->dir, defines the osimage unless "values" is empty, and puts the new content in
 * place. */
int root_command_commit(struct root_command *run, const char *name, const struct pairs *values,
                        struct error *err);

/* Fails unless the user is root. */
int root_command_require_root(struct error *err);
