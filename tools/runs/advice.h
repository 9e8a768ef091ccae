/* advice.h - what "railyard diagnose" recommends for a failure, and which nodes share a cause. */
#pragma once

#include <stdint.h>

#include "common/alloc.h"
#include "common/failure.h"

/* What the advice needs to name real nodes and real commands. */
struct advice_context {
    const char *range; /* the nodes that failed in this way, as a noderange */
    const char *node;  /* the first of them */
    int64_t run;
    const char *again; /* how to repeat the run, such as "run 'updatenode --retry'" */
};

/* Returns the noderange as one word of a command in the advice. The caller frees it. */
char *advice_quote_range(const char *range) NEVER_NULL;

/* Returns what to do next, for the caller to free. A failure without a name, as in the records of
 * release 0.1, gets general advice. */
char *advice_for(enum failure failure, const struct advice_context *context) NEVER_NULL;

/* Returns the cause without the node's own name, addresses and host key, so that nodes with the
 * same trouble get the same text. The caller frees it. */
char *advice_generalize(const char *cause, const char *node) NEVER_NULL;
