/* runs.h - runs.db, which records what each run did on each node. Long output is stored in separate
 * files beside it. No transaction stays open between calls. */
#pragma once

#include <stdint.h>

#include "common/buffer.h"
#include "common/failure.h"
#include "common/strlist.h"
#include "db/runs/request.h"

/* The results that a node has before it gets one of the final results in report.h. */
#define RUNS_WAITING "waiting"
#define RUNS_RUNNING "running"

struct runs;

enum run_state {
    RUN_RUNNING,
    RUN_ENDED,
    RUN_ABANDONED, /* its process died */
};

/* The record of one run. A zeroed struct is an empty record. */
struct run_record {
    int64_t id;
    char *subcommand, *user;
    char *command;      /* for display; scripts' arguments are left out, as they may be secrets */
    char *command_line; /* write only: as it was typed, or NULL; see runs_command_line() */
    struct run_request request;
    bool dry;
    bool is_owed;                    /* write only: its nodes owe its work (owed.h) */
    const struct strlist *spared;    /* write only: the excluded nodes, or NULL */
    const struct strlist *ungated;   /* write only: sorted nodes that owe only the gate, or NULL */
    const struct run_record *undone; /* write only: the run that this one takes back, or NULL */
    double began, ended;             /* seconds since 1970 */
    char *phase;
    char *events;         /* the last few events, one per line */
    int64_t output_bytes; /* write only */
    enum run_state state;
};

struct run_records {
    struct run_record *items;
    size_t count;
};

/* What the result of one script says about a node's drift; see drift.h. */
enum drift_verdict {
    VERDICT_NONE,    /* The script was in the job, but its result shows nothing. */
    VERDICT_DIFFERS, /* A check has failed. */
    VERDICT_MATCHES, /* A check has passed, or a real run has succeeded. */
    VERDICT_WARNS,   /* A real run has taken all of its steps, but has warned of something else. */
    VERDICT_UNMET,   /* A real run has left a setting unmet. */
};

/* How a script came to be in a job. These numbers are stored. */
enum script_origin { ORIGIN_NAMED, ORIGIN_FILES, ORIGIN_PACKAGES, ORIGIN_LISTS };

struct script_verdict {
    char *script;
    char *identity; /* This is equal for two scripts that do the same work. */
    enum script_origin origin;
    enum drift_verdict verdict;
    bool needs_only_steps;      /* The check has failed because steps are due. */
    struct strlist differences; /* for VERDICT_DIFFERS and VERDICT_UNMET */
};

/* What runs_update() does with a node's record. */
enum record_kind {
    RECORD_WHOLE,
    RECORD_PROVISIONAL, /* It is stored whole, but the node owes the work until an amendment. */
    RECORD_AMENDMENT,   /* It changes only the result, the cause and the failure. */
    RECORD_GATE_PASSED, /* It changes nothing, but the node no longer owes the gate. */
};

struct node_record {
    char *node, *result;
    char *cause;     /* why it did not succeed, or what it is doing; or NULL */
    char *last_line; /* the last line that the first failed script printed, or NULL */
    double began, ended;
    char *report; /* JSON, as from report_to_json_apart; NULL until it ends */
    struct buffer output;
    enum failure failure; /* FAIL_NONE also in the records of format 1 */
    enum record_kind kind;
    /* These two are write only, like "kind". A complete job was not cut short. */
    struct {
        struct script_verdict *items;
        size_t count;
    } verdicts;
    bool is_complete;
};

struct node_records {
    struct node_record *items;
    size_t count;
};

/* Opens runs.db. If "writes" is false, a missing file is treated as empty. Release the result with
 * runs_close(), which accepts NULL. */
struct runs *runs_open(const char *dir, bool writes, struct error *err);
void runs_close(struct runs *runs);

/* How long runs_open, and the calls after it, wait for another writer. */
enum { RUNS_BUSY_TIMEOUT_MS = 5000 };

/* Opens runs.db for writing with a different timeout. A call that waits longer fails with
 * ERR_TIMEOUT. */
struct runs *runs_open_with_timeout(const char *dir, int milliseconds, struct error *err);
void runs_set_busy_timeout(struct runs *runs, int milliseconds);

/* Records a new run, sets run->id, and adds the nodes as waiting. The run counts as running until
 * runs_release() or until the handle is closed. One handle can record many runs at once, if none of
 * them is owed. */
int runs_begin(struct runs *runs, struct run_record *run, const struct strlist *nodes,
               struct error *err);
void runs_release(struct runs *runs, int64_t run);

/* Stores the run's phase, events and end time, and the records of these nodes, in one
 * transaction. */
int runs_update(struct runs *runs, const struct run_record *run, const struct node_records *nodes,
                struct error *err);

/* Between these two, runs_begin() and runs_update() share one transaction. After any failure,
 * nothing of it is stored, and the caller makes no further call but runs_end_batch(). */
int runs_begin_batch(struct runs *runs, struct error *err);
int runs_end_batch(struct runs *runs, struct error *err);

/* Returns true if runs.db has been moved away since the handle was opened. */
bool runs_has_moved(const struct runs *runs);

/* Moves a node's records, owed work and drift to its new name. */
int runs_rename_node(struct runs *runs, const char *old, const char *new, struct error *err);

bool runs_has_room(const struct runs *runs, size_t bytes);

/* Removes the runs that began before the given time, and the oldest runs once the output exceeds 4
 * GiB. A run that is still running is never removed. Returns how many runs it removed, which may
 * not be all that are due, or -1. */
int runs_prune(struct runs *runs, double before, struct error *err);

/* Selects runs. A run must match every member that is set. */
struct run_filter {
    int64_t id;
    const char *subcommand, *user, *node;
    bool not_dry;
    size_t most; /* the most runs to return; 0 means all */
};

/* Lists the matching runs, the newest first. Free the list even after a failure, here and below. */
int runs_find(struct runs *runs, const struct run_filter *filter, struct run_records *found,
              struct error *err);

/* Sets *line to the run's whole command line, which may hold secrets, or to NULL if none was
 * recorded. The caller frees it. */
int runs_command_line(struct runs *runs, int64_t run, char **line, struct error *err);

/* Lists a run's nodes by name, without "report" and "output". runs_load_node() loads those for one
 * node. */
int runs_nodes(struct runs *runs, int64_t run, struct node_records *nodes, struct error *err);
int runs_load_node(struct runs *runs, int64_t run, struct node_record *node, struct error *err);

void run_record_free(struct run_record *run);
void run_records_free(struct run_records *records);
void node_record_free(struct node_record *node);
void node_records_free(struct node_records *nodes);
