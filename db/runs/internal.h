/* internal.h - the inside of runs.db. Private to this folder.
 * After a failure the calls do nothing, until runs_finish reports it. */
#pragma once

#include "db/runs/runs.h"
#include "db/sql.h"

struct runs {
    char *dir;
    struct sql sql; /* not connected if the file is missing */
    int lock;       /* a byte is locked for each run that is going */
    int64_t work;   /* of the run that this handle records */
    struct {
        int64_t *items;
        size_t count;
    } covered; /* the work that a success in that run settles */
};

/* A node's results, for SQL. */
#define SUCCESSES "('changed', 'unchanged')"
#define FAILURES "('failed', 'unreachable')"

/* A copy, or NULL. */
char *runs_text_at(sqlite3_stmt *row, int column);

/* These work within the caller's transaction; owed_begin follows the insertion of the nodes. */
void owed_begin(struct runs *runs, const struct run_record *run);
void owed_update(struct runs *runs, const struct run_record *run, const struct node_records *nodes);
void owed_drop_settled_work(struct runs *runs);

/* Begins the transaction that writes the next format. With "in_memory" the file stays as it is, and
 * only this handle sees the result. */
void runs_upgrade(struct runs *runs, bool in_memory);

/* Ends the transaction, if there is one, and returns 0 or the failure. */
int runs_finish(struct runs *runs, struct error *err);

int runs_mark_running(struct runs *runs, int64_t run, bool running, struct error *err);
bool runs_is_running(const struct runs *runs, int64_t run);

/* "node" may be NULL, for the run's folder. The caller frees the path. */
char *runs_output_path(const struct runs *runs, int64_t run, const char *node) NEVER_NULL;
