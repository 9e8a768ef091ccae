/* recorder.h - keeps a run's record up to date. A record that cannot be written stops no run: an
 * administrator needs xdsh most when the disk is full. Nodes count from 0, in the order of the
 * names.
 */
#pragma once

#include "common/wire/report.h"
#include "db/runs/request.h"
#include "engine/settings.h"

struct recorder;

/* As in db/runs/runs.h. */
struct run_info {
    const char *subcommand, *user, *command;
    struct run_request request;
    bool dry;
    bool is_of_server; /* a boot: its nodes owe nothing, and other writers are never waited for long
                        */
    const struct strlist *spared; /* or NULL; it must outlive the recorder */
};

/* Prunes old records too. The names must outlive the result, which recorder_finish releases. */
struct recorder *recorder_create(const struct settings *settings, const struct run_info *info,
                                 const struct strlist *nodes) NEVER_NULL;

/* 0 if there is no record, or none yet. */
int64_t recorder_id(const struct recorder *recorder);

void recorder_phase(struct recorder *recorder, const char *phase);
void recorder_note(struct recorder *recorder, const char *text); /* among the last events */
void recorder_started(struct recorder *recorder, size_t node);
void recorder_event(struct recorder *recorder, size_t node, const struct report *report,
                    const struct event *event);
void recorder_ended(struct recorder *recorder, size_t node, const struct report *report);

/* Writes what has happened since the last time. Call it about once a second. If another
 * program holds the file, that is left for the next call. */
void recorder_flush(struct recorder *recorder);

/* The same for the run's end. Returns false if another call may yet succeed. */
bool recorder_try_to_end(struct recorder *recorder);

/* Fails if the record is incomplete. */
int recorder_finish(struct recorder *recorder, struct error *err);
