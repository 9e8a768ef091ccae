/* watchdog.h - the protocol that confirms a change which could cut the node off from the network.
 *  - The node sends WATCHDOG, and railyard answers with a token.
 *  - The node sends DETACH and makes the change.
 *  - railyard opens a new connection, and sends the token instead of a job.
 *  - The node sends CHALLENGE, and railyard answers with the token again.
 *  - The node sends the events since DETACH.
 *
 * If that confirmation does not arrive in time, the node undoes the change, and reports this on the
 * next such connection. */
#pragma once

#include "common/wire/frame.h"

enum {
    WATCHDOG_SECONDS = 30,        /* from the change to its confirmation */
    WATCHDOG_REPORT_SECONDS = 90, /* for railyard to fetch the report of a rollback */
    WATCHDOG_ANSWER_SECONDS = 8,  /* for each step of one attempt */
};

void watchdog_token_encode(const char *token, struct buffer *stream);

/* Returns the token in a frame, which the caller frees, or NULL if the frame is something else. */
char *watchdog_token_decode(const struct frame *frame);
