/* sql.h - a thin wrapper around one SQLite connection, private to db/.
 *
 * The wrapper keeps the first error, and after it every call does nothing, so a caller can make
 * several calls and check once. The calls also do nothing while there is no connection. */
#pragma once

#include <sqlite3.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/error.h"

struct sql {
    char *path;
    int busy_timeout; /* milliseconds to wait for a writer */
    const char *hint; /* advice for the user if the file is damaged */
    bool is_damaged;
    sqlite3 *connection; /* or NULL */
    int host_lock;       /* from host_lock_take(), while there is a connection */
    bool is_alone;       /* after sql_retry_alone() */
    struct error failure;
};

/* Connects to an existing file, which is either sql->path or a temporary file that will become
 * it. */
void sql_connect(struct sql *sql, const char *file);
void sql_disconnect(struct sql *sql);
bool sql_has_failed(const struct sql *sql);

/* While sql_keep_connection() is on, sql_put_away() ends the transaction and keeps one connection,
 * and sql_connect_again() uses that if it is still the file at sql->path. Otherwise the two are
 * sql_disconnect() and sql_connect(). Switching it off closes the kept connection. */
void sql_keep_connection(bool keeps);
void sql_connect_again(struct sql *sql);
void sql_put_away(struct sql *sql);

/* Returns true if the connected file has been renamed, replaced or removed. */
bool sql_has_moved(sqlite3 *connection);

void sql_set_busy_timeout(struct sql *sql, int milliseconds);

/* Records the error "PATH is damaged (CAUSE); HINT". */
void sql_note_damage(struct sql *sql, const char *cause);

/* Recovers from a full disk. If the last error was that SQLite could not create the shared-memory
 * index for readers, this reconnects in exclusive mode, which needs no such index. Returns whether
 * it reconnected. */
bool sql_retry_alone(struct sql *sql);

/* Returns the file's user_version, which is 0 for an empty file. A version above "newest" is
 * recorded as an error. */
int64_t sql_format(struct sql *sql, int newest);

void sql_run(struct sql *sql, const char *text);

/* Runs one statement that returns no rows. The values are given as for sql_bind(). */
void sql_run_with(struct sql *sql, const char *text, const char *kinds, ...);
int64_t sql_ask_number(struct sql *sql, const char *query);
sqlite3_stmt *sql_prepare(struct sql *sql, const char *text);

/* Binds the statement's parameters. "kinds" has one letter per value: i for int64_t, d for double,
 * t for a string or NULL, and b for a struct buffer pointer or NULL. Strings and buffers are not
 * copied. */
void sql_bind(struct sql *sql, sqlite3_stmt *statement, const char *kinds, ...);
void sql_bind_text(struct sql *sql, sqlite3_stmt *statement, int place, const char *text);

/* Steps to the next row, and returns whether there is one. A NULL statement has no rows. After the
 * last row the statement is reset, so it can be bound again. */
bool sql_next(struct sql *sql, sqlite3_stmt *statement);
