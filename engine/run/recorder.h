/* recorder.h - keeps a run's record in runs.db up to date.
 *
 * A failure to write the record never stops the run, because an administrator needs xdsh most
 * when the disk is full. Nodes are numbered from 0, in the order of their names. */
#pragma once

#include "common/wire/report.h"
#include "db/runs/request.h"
#include "engine/settings.h"

struct recorder;

/* The fields are those of struct run_record in db/runs/runs.h. */
struct run_info {
    const char *subcommand, *user, *command;
    struct run_request request;
    bool dry;
    /* The run is a boot. Its nodes owe no work, and it never waits long for another writer. */
    bool is_of_server;
    /* These nodes were excluded from the run. The list may be NULL, and must outlive the
     * recorder. */
    const struct strlist *spared;
    const char *command_line; /* This may be NULL. */
    /* These nodes get no work, since they owe only the gate. The list is sorted, and otherwise like
     * "spared". */
    const struct strlist *ungated;
    const struct run_record *undone; /* This may be NULL, and must outlive the recorder. */
};

/* Starts a record and prunes old ones; for a boot, the first flush does both. "nodes" must outlive
 * the recorder, which recorder_finish() frees. */
struct recorder *recorder_create(const struct settings *settings, const struct run_info *info,
                                 const struct strlist *nodes) NEVER_NULL;

/* Returns the run's number, or 0 if there is no record yet or none could be written. */
int64_t recorder_id(const struct recorder *recorder);
struct run_key recorder_key(const struct recorder *recorder);

void recorder_phase(struct recorder *recorder, const char *phase);
void recorder_note(struct recorder *recorder, const char *text); /* Adds to the recent events. */
void recorder_started(struct recorder *recorder, size_t node);
void recorder_event(struct recorder *recorder, size_t node, const struct report *report,
                    const struct event *event);
void recorder_ended(struct recorder *recorder, size_t node, const struct report *report);

/* Does the same, but the node goes on owing the work until recorder_amend(). */
void recorder_ended_provisionally(struct recorder *recorder, size_t node,
                                  const struct report *report);

/* Gives a node that has ended its final result. Its output stays. "failure" is NULL for a success.
 */
void recorder_amend(struct recorder *recorder, size_t node, enum outcome outcome,
                    const struct error *failure);

/* In a run with a gate, a node that has succeeded owes the gate until this call. */
void recorder_passed_gate(struct recorder *recorder, size_t node);

/* Writes what has happened since the last call. Call this about once per second. If another
 * program has locked the file, the write is left for the next call. */
void recorder_flush(struct recorder *recorder);

/* Flushes many recorders of the boot server in one transaction. */
struct recorders {
    struct recorder **items;
    size_t count;
};
void recorder_flush_together(const struct recorders *recorders);

/* Marks the run as ended, for the next flush. */
void recorder_mark_end(struct recorder *recorder);

/* Marks the run as ended and flushes. Returns false if the file was locked, so that another call
 * may succeed. */
bool recorder_try_to_end(struct recorder *recorder);

/* Ends the run and frees the recorder. Returns 0, or -1 with *err set if the record is missing
 * or incomplete. */
int recorder_finish(struct recorder *recorder, struct error *err);
