/* internal.h - declarations that only the files of db/runs share. After an error, these functions
 * do nothing until runs_finish() reports it. */
#pragma once

#include "db/runs/runs.h"
#include "db/sql.h"

struct runs {
    char *dir;
    struct sql sql; /* not connected if the file is missing */
    int lock;       /* runs.lock, with one byte locked per running run */
    bool is_in_batch;
    /* These are prepared once, since the boot server runs them for every node. */
    sqlite3_stmt *add_run, *add_node, *update_run, *update_node, *find_drift;
    int64_t work; /* the work of the run that this handle records */
    struct {
        int64_t *items;
        size_t count;
    } covered; /* the owed work that a success in that run completes */
};

/* Lists of node results, for use in SQL. */
#define SUCCESSES "('changed', 'unchanged')"
#define FAILURES "('failed', 'unreachable')"

/* Returns a copy of a text column for the caller to free, or NULL if the column is NULL. */
char *runs_text_at(sqlite3_stmt *row, int column);

/* These run inside the caller's transaction. Call owed_begin() after the run's nodes have been
 * inserted. */
void owed_begin(struct runs *runs, const struct run_record *run);
void owed_update(struct runs *runs, const struct run_record *run, const struct node_records *nodes);
void owed_drop_settled_work(struct runs *runs);
void drift_update(struct runs *runs, const struct run_record *run,
                  const struct node_records *nodes);

/* Begins a transaction and upgrades to the next format in it. If "in_memory" is true, the file is
 * not changed, and only this handle sees the result. */
void runs_upgrade(struct runs *runs, bool in_memory);

/* Commits the open transaction, if any, or rolls it back after an error. Returns 0, or -1 with that
 * error. */
int runs_finish(struct runs *runs, struct error *err);

int runs_mark_running(struct runs *runs, int64_t run, bool running, struct error *err);
bool runs_is_running(const struct runs *runs, int64_t run);

/* Returns the path of a node's output file, or of the run's directory if "node" is NULL. The caller
 * frees it. */
char *runs_output_path(const struct runs *runs, int64_t run, const char *node) NEVER_NULL;
