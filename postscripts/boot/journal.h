/* journal.h - records on disk which scripts of a job have run, with their results.
 *
 * The job can then continue after a reboot or a lost connection, and its results can be reported
 * later. */
#pragma once

#include "common/wire/event.h"
#include "common/wire/job.h"

/* A zeroed struct is a journal that is not open. */
struct journal {
    const char *path;
    json_t *record;
    json_t **entries; /* There is one entry per script of the job. */
};

/* Opens the journal and loads the earlier results of the job's scripts, unless "anew" is set. Call
 * journal_free() after a failure too. */
int journal_open(struct journal *journal, const char *path, const struct job *job, bool anew,
                 struct error *err);
void journal_free(struct journal *journal);

/* Returns true if the file describes an unfinished job that should resume in this boot. */
bool journal_wants_resuming(const char *path);

/* If the script already has a result, appends its output, fills a FINISH event and returns true. */
bool journal_recall(const struct journal *journal, size_t script, struct buffer *output,
                    struct event *finish);

/* Marks that the script runs without the secrets that it, or a script before it, should have had.
 * The next write stores the mark. */
void journal_mark_unproven(struct journal *journal, size_t script);

/* Forgets the results of the marked scripts, so that they run again. */
void journal_forget_unproven(struct journal *journal);

/* Each of these four updates the journal and writes the file. */
int journal_started(struct journal *journal, size_t script, bool may_reboot, struct error *err);
int journal_finished(struct journal *journal, size_t script, const struct buffer *output,
                     const struct event *finish, struct error *err);
/* Records that the node is shutting down. */
int journal_halt(struct journal *journal, struct error *err);
int journal_complete(struct journal *journal, struct error *err);

bool journal_is_halted(const struct journal *journal);
