/* watchdog.h - the exchange round a change that could cut the node off.
 *
 *   node: WATCHDOG          railyard: a token          node: DETACH, and it makes the change
 *   railyard, on a new connection and in place of a job: the token
 *   node: CHALLENGE      railyard: the token        node: the events since DETACH
 *
 * Without that answer the node undoes the change, and tells so on the next such connection. */
#pragma once

#include "common/wire/frame.h"

enum {
    WATCHDOG_SECONDS = 30,        /* from the change to its confirmation */
    WATCHDOG_REPORT_SECONDS = 90, /* for railyard to fetch the news of a roll-back */
    WATCHDOG_ANSWER_SECONDS = 8,  /* for each step of one attempt */
};

void watchdog_token_encode(const char *token, struct buffer *stream);

/* NULL if the frame is something else. The caller frees the token. */
char *watchdog_token_decode(const struct frame *frame);
