/* journal.h - how far a list of scripts has come, on disk, so that it can go on after a reboot or a
 * lost connection, and be reported later. */
#pragma once

#include "common/wire/event.h"
#include "common/wire/job.h"

/* All zero is empty. */
struct journal {
    const char *path;
    json_t *record;
    json_t **entries; /* one for each script of the job */
};

/* Takes up what the file has on the job's scripts, unless "anew". Free it after a failure too. */
int journal_open(struct journal *journal, const char *path, const struct job *job, bool anew,
                 struct error *err);
void journal_free(struct journal *journal);

/* Whether the file tells of a list that is unfinished and should go on in this boot. */
bool journal_wants_resuming(const char *path);

/* If the script has had its turn, appends what it printed, fills a FINISH event and says true. */
bool journal_recall(const struct journal *journal, size_t script, struct buffer *output,
                    struct event *finish);

/* Each writes the file. */
int journal_started(struct journal *journal, size_t script, bool may_reboot, struct error *err);
int journal_finished(struct journal *journal, size_t script, const struct buffer *output,
                     const struct event *finish, struct error *err);
int journal_halt(struct journal *journal, struct error *err); /* the node is going down */
int journal_complete(struct journal *journal, struct error *err);

bool journal_is_halted(const struct journal *journal);
