/* boot_files.h - keeps the nodes' boot files in step with the definitions.
 *
 * The new files wait beside their places while the change is committed, and the change itself
 * records whose files are due. If the command dies before they are in place, the next change, or
 * the next nodeset, writes them from the definitions.
 *
 * The lock on the files is taken after the database's, and given up before that is opened again. */
#pragma once

#include "engine/boot/nodeset/nodeset.h"

/* All zero is empty. */
struct boot_files {
    struct nodeset_plan plan;
    bool is_locked;
    int lock;
    char *due; /* the record that this command has made, or NULL */
};

/* For nodeset, before it adds to the plan. From now on the files follow this state folder. */
int boot_files_begin(struct boot_files *files, struct db *db, const struct settings *settings,
                     struct error *err);

/* Whether a command has died before it could put its files in place. */
bool boot_files_are_due(struct db *db);

/* Adds to the plan what the pending change means for the files: those of a removed node go, and
 * those of a renamed one move, as do those of one that gets another TFTP folder. If it "reverts",
 * as an undo or a restore does, a node whose state it changes gets the files for that state. A node
 * whose files cannot follow is a fault of the handle. A copy of the state folder, or a dump that
 * was restored to look at, changes no file. */
int boot_files_follow(struct boot_files *files, struct db *db, const struct settings *settings,
                      bool reverts, bool previews, struct error *err);

/* Call the first just before the commit, and the second after it. The first also removes the drafts
 * of a command that was killed. */
int boot_files_stage(struct boot_files *files, struct db *db, const struct settings *settings,
                     struct error *err);
int boot_files_publish(struct boot_files *files, const struct settings *settings,
                       struct error *err);

void boot_files_free(struct boot_files *files);
