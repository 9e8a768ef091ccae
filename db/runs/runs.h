/* runs.h - runs.db: what each run did on each node. Long output lies in files beside it.
 * No transaction outlasts a call. */
#pragma once

#include <stdint.h>

#include "common/buffer.h"
#include "common/failure.h"
#include "common/strlist.h"
#include "db/runs/request.h"

/* A node's result before it has one of report.h's. */
#define RUNS_WAITING "waiting"
#define RUNS_RUNNING "running"

struct runs;

enum run_state {
    RUN_RUNNING,
    RUN_ENDED,
    RUN_ABANDONED, /* its process died */
};

/* All zero is empty. */
struct run_record {
    int64_t id;
    char *subcommand, *user;
    char *command; /* to show; without scripts' arguments, which may be secrets */
    struct run_request request;
    bool dry;
    bool is_owed;                 /* only written: its nodes owe its work (owed.h) */
    const struct strlist *spared; /* only written: nodes that its noderange excluded, or NULL */
    double began, ended;          /* seconds since 1970 */
    char *phase;
    char *events;         /* the last few, a line each */
    int64_t output_bytes; /* only written */
    enum run_state state;
};

struct run_records {
    struct run_record *items;
    size_t count;
};

struct node_record {
    char *node, *result;
    char *cause;     /* why it did not succeed, or what it is doing; or NULL */
    char *last_line; /* that the script which failed first printed, or NULL */
    double began, ended;
    char *report; /* JSON, as from report_to_json_apart; NULL until it ends */
    struct buffer output;
    enum failure failure; /* FAIL_NONE also in the records of format 1 */
};

struct node_records {
    struct node_record *items;
    size_t count;
};

/* Without "writes", a missing file is empty. Release the result with runs_close(), which accepts
 * NULL. */
struct runs *runs_open(const char *dir, bool writes, struct error *err);
void runs_close(struct runs *runs);

/* How long runs_open, and the calls after it, wait for another writer. */
enum { RUNS_BUSY_TIMEOUT_MS = 5000 };

/* For a writer that chooses that time itself. Past it, a call is ERR_TIMEOUT. */
struct runs *runs_open_with_timeout(const char *dir, int milliseconds, struct error *err);
void runs_set_busy_timeout(struct runs *runs, int milliseconds);

/* Sets the id, and adds the nodes as waiting. The run counts as going until the handle is closed.
 */
int runs_begin(struct runs *runs, struct run_record *run, const struct strlist *nodes,
               struct error *err);

/* Stores the run's phase, events and end, and these nodes, all or none. */
int runs_update(struct runs *runs, const struct run_record *run, const struct node_records *nodes,
                struct error *err);

/* Gives a node's records, and what it owes, its new name. */
int runs_rename_node(struct runs *runs, const char *old, const char *new, struct error *err);

bool runs_has_room(const struct runs *runs, size_t bytes);

/* Removes the runs that began before then, and the oldest beyond 4 GiB of output; none that is
 * going. */
int runs_prune(struct runs *runs, double before, struct error *err);

/* What is set must match. */
struct run_filter {
    int64_t id;
    const char *subcommand, *user, *node;
    bool not_dry;
    size_t most; /* 0: all */
};

/* The newest first. Free the lists after a failure too. */
int runs_find(struct runs *runs, const struct run_filter *filter, struct run_records *found,
              struct error *err);

/* Sorted by name, without "report" and "output"; runs_load_node adds those. */
int runs_nodes(struct runs *runs, int64_t run, struct node_records *nodes, struct error *err);
int runs_load_node(struct runs *runs, int64_t run, struct node_record *node, struct error *err);

void run_record_free(struct run_record *run);
void run_records_free(struct run_records *records);
void node_record_free(struct node_record *node);
void node_records_free(struct node_records *nodes);
