/* db.h - railyard.db. A handle is one transaction: it sees one state from open to close, so close
 * it before waiting for anything. Changes are made to its rows in memory (rows.h) and reach the
 * file only through db_commit. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/alloc.h"
#include "common/error.h"

enum db_mode {
    DB_READ,       /* a missing database is empty; changes can be made, but not committed */
    DB_WRITE,      /* makes a missing database, and waits for other writers */
    DB_UPDATE,     /* the same, but a missing database is ERR_NOT_FOUND */
    DB_RESTORE,    /* as DB_WRITE, also where the database was lost */
    DB_TRY_UPDATE, /* as DB_UPDATE, but another writer is ERR_TIMEOUT at once; for an event loop */
};

struct db;

/* Release the result with db_close, which accepts NULL and drops what was not committed. If the
 * folder has had definitions and its database is now missing or empty, only DB_RESTORE opens it:
 * a new one would pass for the site's, and the next dump or hosts file would be written from it. */
struct db *db_open(const char *dir, enum db_mode mode, struct error *err);
void db_close(struct db *db);

/* Fails if the database is missing, or nothing was ever defined in it. A command that writes a file
 * from the definitions asks first, or it would replace a good file with an empty one. */
int db_require(const struct db *db, struct error *err);

/* Fails if no node was ever defined. A state folder that was lost whole, or mistyped, looks like
 * that of a new site, so ask before anything in "path" is lost to what these definitions give.
 * "content" says what that is, as in "nodes". */
int db_require_nodes(const struct db *db, const char *path, const char *content, struct error *err);

/* A handle as for DB_READ on a missing database, whatever the folder holds. */
struct db *db_open_empty(const char *dir) NEVER_NULL;

/* Another handle, for reading the definitions without the pending change of "db". Close it
 * before that one is committed or closed. */
struct db *db_open_as_before(const struct db *db, struct error *err);

/* Whether only DB_RESTORE would open it. */
bool db_is_lost(const char *dir);

/* It reads the whole file to tell. */
bool db_is_damaged(const char *dir);

/* Renames the database, so that a new one can be made. Returns its new path, to be freed. */
char *db_set_aside(const char *dir, struct error *err);

/* After a failed read, rows seem to be missing. The handle remembers the failure; ask before
 * acting on what was read. db_commit and the calls of cluster.h do. */
int db_status(const struct db *db, struct error *err);

/* What history says of a change. */
struct change_meta {
    const char *user, *command;
    int64_t undoes; /* the change that this one takes back, or 0 */
};

/* Notes a fault for each changed value that is malformed and each row that has a twin. */
void db_validate(struct db *db);

/* Validates, then writes all changes and their history, or nothing. Only db_close may follow.
 * "authorship" is NULL if only run status and state (state.h) were set, which are not history. */
int db_commit(struct db *db, const struct change_meta *change_meta, struct error *err);

/* What the user should hear, besides the result. */
struct note {
    bool fault; /* something was refused; it stops a commit */
    const char *text;
};

struct notes {
    struct note *items;
    size_t count;
};

/* A repeated text is noted once. */
void db_warn(struct db *db, const char *format, ...) PRINTF_LIKE(2, 3);
void db_fault(struct db *db, const char *format, ...) PRINTF_LIKE(2, 3);

/* Notes a fault in a line of a file. Its text is unique, so no earlier note is searched for. */
void db_fault_at(struct db *db, const char *file, unsigned line, const char *format, ...)
    PRINTF_LIKE(4, 5);

const struct notes *db_notes(const struct db *db);
size_t db_fault_count(const struct db *db);

/* For the reader of a file to ask at each line. Past LIMIT_NOTES notes, the handle fails. */
bool db_error_limit_hit(struct db *db, const char *file);

/* Fails the handle for a file with more than LIMIT_ROWS of those things. */
void db_refuse_size(struct db *db, const char *file, const char *things);

/* Goes on without what was refused so far: the faults become warnings. */
void db_demote_errors(struct db *db);

/* One zeroed block for the caches of objects/. db_close calls "release" on it. */
void *db_attachment(struct db *db, size_t size, void (*release)(void *));
