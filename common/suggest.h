/* suggest.h - finds the closest match for a mistyped name, for "did you mean" messages. */
#pragma once

#include <stddef.h>

/* Initialize with { .typed = WORD }, then call suggestion_offer() with each name that exists. */
struct suggestion {
    const char *typed;
    const char *best; /* the closest candidate (not copied), or NULL */
    size_t distance;
};

struct suggestion_text {
    char text[160];
};

/* Keeps the candidate if it is the closest so far and within two edits (one for a short word). */
void suggestion_offer(struct suggestion *suggestion, const char *candidate);

/* Returns "; did you mean BEST?", or "" if nothing was close. The text is returned by value, so it
 * is valid until the end of the full expression. */
struct suggestion_text suggestion_text(const struct suggestion *suggestion);
