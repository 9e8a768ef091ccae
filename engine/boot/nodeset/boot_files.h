/* boot_files.h - keeps the nodes' boot files in step with the definitions.
 *
 * Files cannot be part of a database transaction. The new files are therefore staged under
 * temporary names before the commit, and the commit records which nodes' files are due. If the
 * command dies before the files are in place, the next change or nodeset writes them from the
 * definitions.
 *
 * The lock on the files is taken after the database's lock, and is released before the database is
 * opened again. */
#pragma once

#include "engine/boot/nodeset/nodeset.h"

/* Start with a zeroed struct, and release it with boot_files_free(). */
struct boot_files {
    struct nodeset_plan plan;
    /* The caller may list nodes here whose image has a new version. */
    const struct strlist *outdated;
    bool is_undo; /* Nodes then return to the version that the undone change moved them from. */
    bool is_locked;
    int lock;
    char *due; /* the id of the "due" record that this command made, or NULL */
};

/* Takes the lock, and records this state directory as the owner of the boot files. nodeset calls
 * this before it adds to the plan. */
int boot_files_begin(struct boot_files *files, struct db *db, const struct settings *settings,
                     struct error *err);

/* Returns true if an earlier command committed a change but has not put its files in place. */
bool boot_files_are_due(struct db *db);

/* Adds to the plan the file changes that follow from the pending database change:
 *  - A removed node's files are deleted.
 *  - The files of a node that is renamed, or gets another TFTP directory, are moved.
 *  - If "reverts" is set, as for an undo or a restore, a node whose boot state changes gets the
 *    files for the new state.
 *  - The files of the nodes in files->outdated are written again, if they are Railyard's.
 *
 * If a node's files cannot be updated, an error is recorded on the database handle. No file is
 * changed from a copy of the state directory, or from a dump that was restored for inspection. */
int boot_files_follow(struct boot_files *files, struct db *db, const struct settings *settings,
                      bool reverts, bool previews, struct error *err);

/* Call boot_files_stage() just before the database commit, and boot_files_publish() after it.
 * Staging also removes the temporary files of a command that was killed. */
int boot_files_stage(struct boot_files *files, struct db *db, const struct settings *settings,
                     struct error *err);
int boot_files_publish(struct boot_files *files, const struct settings *settings,
                       struct error *err);

void boot_files_free(struct boot_files *files);
