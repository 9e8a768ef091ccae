/* internal.h - the inside of runs.db. Private to this folder.
 * After a failure the calls do nothing, until runs_finish reports it. */
#pragma once

#include <sqlite3.h>

#include "db/runs/runs.h"

struct runs {
    char *folder, *path;
    sqlite3 *sql; /* NULL for a missing file */
    int lock;     /* a byte is locked for each run that is going */
    struct error failure;
};

void runs_execute(struct runs *runs, const char *text);
sqlite3_stmt *runs_prepare(struct runs *runs, const char *text);

/* Binds by a letter each: i for int64_t, d for double, t for a text or NULL, b for a buffer or
 * NULL.
 */
void runs_bind(struct runs *runs, sqlite3_stmt *statement, const char *kinds, ...);

/* Returns whether there is a row. After the last, the statement can be bound again. */
bool runs_step(struct runs *runs, sqlite3_stmt *statement);

/* Ends the transaction, if there is one, and returns 0 or the failure. */
int runs_finish(struct runs *runs, struct error *err);

int runs_mark_going(struct runs *runs, int64_t run, bool going, struct error *err);
bool runs_is_going(const struct runs *runs, int64_t run);

/* "node" may be NULL, for the run's folder. The caller frees the path. */
char *runs_output_path(const struct runs *runs, int64_t run, const char *node) NEVER_NULL;
