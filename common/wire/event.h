/* event.h - the events that the node program sends while it runs a job.
 *
 * For each script it sends START, any number of OUTPUT events, and FINISH. END follows the last
 * script. The other kinds serve file transfers and the watchdog. Each event is one frame
 * (frame.h). */
#pragma once

#include "common/address.h"
#include "common/pairs.h"
#include "common/wire/frame.h"

/* The first three are ordered from best to worst. */
enum outcome {
    OUTCOME_UNCHANGED,
    OUTCOME_CHANGED,
    OUTCOME_FAILED,
    OUTCOME_UNREACHABLE,
    OUTCOME_SKIPPED,
};

enum event_kind {
    EVENT_ALIVE, /* at any time: a keep-alive after a second of silence */
    EVENT_START,
    EVENT_OUTPUT,
    EVENT_FINISH,
    EVENT_END,
    EVENT_IDENTITY, /* before the job: answers a request; see identity.h */
    EVENT_NEED,     /* at any time: requests content, to be sent in order as FRAME_DATA */
    EVENT_FILE,     /* during a pull: starts the next file or directory */
    EVENT_DATA,     /* part of that file; an empty event ends the file */
    EVENT_DIFF,     /* during a script: describes a file that changes; see diff.h */
    EVENT_WATCHDOG, /* these three come during a script; see watchdog.h */
    EVENT_DETACH,
    EVENT_CHALLENGE,
};

struct event {
    enum event_kind kind;
    const char *bytes; /* OUTPUT, DATA */
    size_t length;
    bool is_error;        /* OUTPUT: from a shell command's standard error */
    enum outcome outcome; /* FINISH */
    int code;             /* FINISH: 0 unless it failed */
    double seconds;       /* FINISH */
    /* FINISH: NULL, or an object with the built-in's "steps" and "subjects". NEED: an array of
     * digests. FILE: an object with "path", "folder", "mode", "modified" and "size". */
    json_t *details;
    char *cause;          /* FINISH: why it failed. END: why the job stopped early. Else NULL. */
    enum failure failure; /* the code for "cause", or FAIL_NONE */
    struct address master, after; /* WATCHDOG: see postscripts/runner/watchdog.h */
};

enum { EVENT_NEED_LIMIT = 10000 }; /* the most digests in one NEED event */

const char *outcome_name(enum outcome outcome);
const char *event_kind_name(enum event_kind kind);

/* Turns *finish into a failed FINISH event. "cause" is copied; if it is NULL, the report shows the
 * exit code instead. */
void event_fail(struct event *finish, int code, enum failure failure, const char *cause);

/* Returns the END event for a job that was stopped by *err, or for a complete job if "err" is NULL.
 * The event points into *err, so do not call event_free() on it. */
struct event event_end(struct error *err);

/* Notes in a FINISH event that the script has reported a status of the node, or of the named
 * application on it. */
void event_put_status(struct event *finish, const char *application, const char *status);

/* Sets those statuses in *statuses, each under its application's name, or under "" for the node's.
 * Those that are not plain words are left out, and so is any past a limit on *statuses. */
void event_get_statuses(const struct event *event, struct pairs *statuses);

void event_encode(const struct event *event, struct buffer *stream);

/* Decodes and validates a frame, which may come from a hostile node. event->bytes points into the
 * frame. Call event_free() afterwards, even after a failure. */
int event_decode(const struct frame *frame, struct event *event, struct error *err);
void event_free(struct event *event);
