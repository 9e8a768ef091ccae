/* dump.h - the directory that dumpxCATdb writes and restorexCATdb reads.
 *
 * A dump is replaced atomically. The new files are written to a hidden subdirectory, one rename of
 * that subdirectory commits them, and they are then moved into place. A reader prefers a file that
 * is still in the committed subdirectory, so it sees either the whole old dump or the whole new
 * one, wherever the writer was interrupted. Unrelated files in the directory are left alone. */
#pragma once

#include "common/buffer.h"
#include "common/strlist.h"
#include "db/store/db.h"

/* xCAT's restorexCATdb treats every file as a table, unless its name starts with "x_teal". */
#define DUMP_STATE_FILE "x_teal-railyard.json"

#define DUMP_RETIRED_FILE "x_teal-%s.old" /* never read by a restore */

struct dump {
    char *dir;
    int lock;
    bool has_tmp;
};

/* Opens and locks the directory, waiting for other commands that use it. Call dump_close()
 * afterwards, even after a failure; it discards files that were not committed. */
int dump_open(struct dump *dump, const char *dir, struct error *err);
void dump_close(struct dump *dump);

/* Appends the paths of the dump's files to *paths, sorted by file name. Hidden files are
 * skipped. */
int dump_list(const struct dump *dump, struct strlist *paths, struct error *err);

/* Writes one file of a new dump, with mode 0600. Readers see none of the new files until
 * dump_commit() succeeds. */
int dump_add(struct dump *dump, const char *name, const struct buffer *content, struct error *err);
/* Makes the added files the current dump. Does nothing if none was added. */
int dump_commit(struct dump *dump, struct error *err);

/* Removes a file of the old dump from the new one. At dump_commit() the file is renamed according
 * to DUMP_RETIRED_FILE. */
int dump_retire(struct dump *dump, const char *name, struct error *err);

/* Adds DUMP_STATE_FILE, which holds the nodes' state (db/store/state.h) and host keys. The file is
 * skipped if it would be empty and the old dump does not have one. */
int dump_add_state(struct dump *dump, struct db *db, const char *state_dir, struct error *err);

/* Reads a DUMP_STATE_FILE. Imports the state into "db", and appends the host keys to *host_keys for
 * the caller to pass to known_hosts_edit_import(). */
int dump_read_state(struct db *db, const char *path, struct strlist *host_keys, struct error *err);
