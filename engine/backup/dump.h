/* dump.h - the folder that dumpxCATdb writes and restorexCATdb reads.
 *
 * A new dump is written whole into a hidden folder inside it. One rename makes it count, and then
 * its files move to their places. A reader takes each from the hidden folder while it is still
 * there, so it finds the old dump or the new one, wherever the writer was stopped. Other files
 * stay. */
#pragma once

#include "common/buffer.h"
#include "common/strlist.h"
#include "db/store/db.h"

/* xCAT's restorexCATdb takes every file in the folder for a table, unless its name starts so. */
#define DUMP_STATE_FILE "x_teal-railyard.json"

#define DUMP_RETIRED_FILE "x_teal-%s.old" /* no restore reads it */

struct dump {
    char *dir;
    int lock;
    bool has_tmp;
};

/* Waits for other commands that use the folder. Close *dump after a failure too. */
int dump_open(struct dump *dump, const char *dir, struct error *err);
void dump_close(struct dump *dump);

/* Appends the path of each file that is not hidden, sorted by its name. */
int dump_list(const struct dump *dump, struct strlist *paths, struct error *err);

/* The files are for the caller alone to read. None counts before dump_commit. */
int dump_add(struct dump *dump, const char *name, const struct buffer *content, struct error *err);
int dump_commit(struct dump *dump, struct error *err);

/* With dump_commit, that file of the old dump stops counting, and is kept as DUMP_RETIRED_FILE. */
int dump_retire(struct dump *dump, const char *name, struct error *err);

/* Adds DUMP_STATE_FILE, with the state of db/store/state.h and the nodes' host keys; but not if it
 * would be empty and the old dump has none. */
int dump_add_state(struct dump *dump, struct db *db, const char *state_dir, struct error *err);

/* Adds the state to the handle, and the keys to *host_keys, for known_hosts_edit_import. */
int dump_read_state(struct db *db, const char *path, struct strlist *host_keys, struct error *err);
