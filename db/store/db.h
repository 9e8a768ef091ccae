/* db.h - opens and commits railyard.db, the database of definitions.
 *
 * A handle is one transaction. It sees the same state from open to close, so close it before
 * waiting for anything. Changes are made to rows in memory (see rows.h), and reach the file only
 * through db_commit(). */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/alloc.h"
#include "common/error.h"

enum db_mode {
    DB_READ,    /* a missing database is empty; changes can be made, but not committed */
    DB_WRITE,   /* creates a missing database, and waits for other writers */
    DB_UPDATE,  /* the same, but a missing database is ERR_NOT_FOUND */
    DB_RESTORE, /* like DB_WRITE, but also works if the database was lost */
    /* Like DB_UPDATE, but fails at once with ERR_TIMEOUT if there is another writer; for use in an
     * event loop. */
    DB_TRY_UPDATE,
};

struct db;

/* Opens the database in a state directory. Release the result with db_close(), which accepts NULL
 * and discards uncommitted changes.
 *
 * If the directory has held definitions but its database is now missing or empty, only DB_RESTORE
 * succeeds. A new, empty database would look like the site's own, and the next dump or hosts file
 * would be generated from it. */
struct db *db_open(const char *dir, enum db_mode mode, struct error *err);
void db_close(struct db *db);

/* While this is on, db_close() keeps its connection to SQLite for the next db_open(), which then
 * need not read the schema again. No transaction stays open. Switch it off as soon as the burst of
 * work is over, because railyard.db is complete without its -wal file only while nothing is
 * connected. */
void db_keep_connection(bool keeps);

/* Fails if the database is missing, or if nothing was ever defined in it. A command that generates
 * a file calls this first, so that it does not replace a good file with an empty one. */
int db_require(const struct db *db, struct error *err);

/* Fails if no node was ever defined. A lost or mistyped state directory looks like that of a new
 * site, so call this before overwriting existing content in "path". "content" names that content
 * for the error message, such as "nodes". */
int db_require_nodes(const struct db *db, const char *path, const char *content, struct error *err);

/* Returns a read-only handle on an empty database, whatever the directory contains. */
struct db *db_open_empty(const char *dir) NEVER_NULL;

/* Returns a second handle that reads the definitions as they were before the uncommitted changes of
 * "db". Close it before "db" is committed or closed. */
struct db *db_open_as_before(const struct db *db, struct error *err);

/* True if the directory has held definitions but its database is missing or empty. */
bool db_is_lost(const char *dir);

/* True if the database is damaged. This runs SQLite's integrity check, which reads the whole
 * file. */
bool db_is_damaged(const char *dir);

/* Renames the database, so that a new one can be created. Returns the new path for the caller to
 * free, or NULL. */
char *db_set_aside(const char *dir, struct error *err);

/* Returns -1 if any read on this handle has failed. A failed read makes rows look as if they were
 * missing, so call this before acting on what was read. db_commit() and the functions in cluster.h
 * call it themselves. */
int db_status(const struct db *db, struct error *err);

/* What history records about a change, besides the rows. */
struct change_meta {
    const char *user, *command;
    int64_t undoes; /* the number of the change that this one undoes, or 0 */
};

/* Reports, with db_fault(), each changed value that is malformed and each row that duplicates
 * another. */
void db_validate(struct db *db);

/* Validates the changes, and then writes all of them and their history, or nothing. Afterwards the
 * handle may only be closed. "change_meta" is NULL if only run status and state (state.h) were
 * changed, which history does not record. */
int db_commit(struct db *db, const struct change_meta *change_meta, struct error *err);

/* A warning or an error, which the command prints when it closes the handle. */
struct note {
    bool fault; /* true for an error, which prevents the commit */
    const char *text;
};

struct notes {
    struct note *items;
    size_t count;
};

/* These add a warning or an error to the handle. A message that it already has is not added
 * again. */
void db_warn(struct db *db, const char *format, ...) PRINTF_LIKE(2, 3);
void db_fault(struct db *db, const char *format, ...) PRINTF_LIKE(2, 3);

/* Adds an error about a line of a file. Such a message is unique, so there is no search for
 * duplicates. */
void db_fault_at(struct db *db, const char *file, unsigned line, const char *format, ...)
    PRINTF_LIKE(4, 5);

const struct notes *db_notes(const struct db *db);
size_t db_fault_count(const struct db *db);

/* Returns true if the handle has failed, which it does once it has more than LIMIT_NOTES notes.
 * Code that parses a file calls this for each line. */
bool db_error_limit_hit(struct db *db, const char *file);

/* Puts the handle in a failed state, because a file has more than LIMIT_ROWS "things", such as
 * "rows". */
void db_refuse_size(struct db *db, const char *file, const char *things);

/* Turns the errors so far into warnings, so that the valid changes can be committed. */
void db_demote_errors(struct db *db);

/* Returns the handle's one block of memory for the caches in db/objects, zeroed on first use.
 * db_close() calls "release" on it. */
void *db_attachment(struct db *db, size_t size, void (*release)(void *));
