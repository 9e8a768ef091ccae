/* sql.h - one SQLite file. Private to db/. The first failure is kept, and after it the calls do
 * nothing; so do they while there is no connection. */
#pragma once

#include <sqlite3.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/error.h"

struct sql {
    char *path;
    int busy_timeout; /* milliseconds to wait for a writer */
    const char *hint; /* what to do if the file is damaged */
    bool is_damaged;
    sqlite3 *connection; /* or NULL */
    struct error failure;
};

/* The file must exist. It is "path", or a draft of it. */
void sql_connect(struct sql *sql, const char *file);
void sql_disconnect(struct sql *sql);
bool sql_has_failed(const struct sql *sql);

void sql_set_busy_timeout(struct sql *sql, int milliseconds);

/* Notes the failure "PATH is damaged (CAUSE); REMEDY". */
void sql_note_damage(struct sql *sql, const char *cause);

/* If the last failure came from a disk with no room for the index that readers share, connects
 * again as the only reader, which needs none. Returns whether it did. */
bool sql_retry_alone(struct sql *sql);

/* Returns the file's user_version, which is 0 for an empty one. Past "newest" it is a failure. */
int64_t sql_format(struct sql *sql, int newest);

void sql_run(struct sql *sql, const char *text);

/* Runs one statement that gives no rows, with values as for sql_bind. */
void sql_run_with(struct sql *sql, const char *text, const char *kinds, ...);
int64_t sql_ask_number(struct sql *sql, const char *query);
sqlite3_stmt *sql_prepare(struct sql *sql, const char *text);

/* Binds by a letter each: i for int64_t, d for double, t for a text or NULL, b for a buffer or
 * NULL. Texts and buffers are not copied. */
void sql_bind(struct sql *sql, sqlite3_stmt *statement, const char *kinds, ...);
void sql_bind_text(struct sql *sql, sqlite3_stmt *statement, int place, const char *text);

/* Returns whether there is a row; NULL has none. After the last, it can be bound again. */
bool sql_next(struct sql *sql, sqlite3_stmt *statement);
