/* event.h - what a node says while it works: START, OUTPUT... and FINISH for each script, then END.
 */
#pragma once

#include "common/address.h"
#include "common/wire/frame.h"

/* From best to worst, as far as FAILED. */
enum outcome {
    OUTCOME_UNCHANGED,
    OUTCOME_CHANGED,
    OUTCOME_FAILED,
    OUTCOME_UNREACHABLE,
    OUTCOME_SKIPPED,
};

enum event_kind {
    EVENT_ALIVE, /* at any time: a second has passed with nothing else to say */
    EVENT_START,
    EVENT_OUTPUT,
    EVENT_FINISH,
    EVENT_END,
    EVENT_NEED,     /* at any time: send this content, in this order, each as FRAME_DATA */
    EVENT_FILE,     /* within a pull: the next file or folder */
    EVENT_DATA,     /* part of that file; an empty one ends it */
    EVENT_WATCHDOG, /* these three come within a script; see watchdog.h */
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
    enum failure failure; /* names the cause, or is FAIL_NONE */
    struct address master, after; /* WATCHDOG: see postscripts/runner/watchdog.h */
};

enum { EVENT_NEED_LIMIT = 10000 }; /* digests in one event */

const char *outcome_name(enum outcome outcome);
const char *event_kind_name(enum event_kind kind);

/* Makes a FINISH event a failure. Without a cause, the code speaks for itself. */
void event_fail(struct event *finish, int code, enum failure failure, const char *cause);

/* Returns the END event of a job that *err has stopped, or of a whole one if "err" is NULL. It
 * points into *err. */
struct event event_end(struct error *err);

void event_encode(const struct event *event, struct buffer *stream);

/* Trusts nothing in the frame. "bytes" points into it. Free *event after a failure too. */
int event_decode(const struct frame *frame, struct event *event, struct error *err);
void event_free(struct event *event);
