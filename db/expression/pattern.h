/* pattern.h - Perl's regular expressions, with a bound on the work of one match. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "common/error.h"

enum { MOST_CAPTURES = 32 };

struct span {
    const char *text; /* not ended by a NUL */
    size_t length;
};

/* [0] is the whole match. A group that took no part is empty. */
struct captures {
    struct span items[MOST_CAPTURES];
    size_t count;
};

struct pattern;

/* "whole" anchors it at both ends. */
struct pattern *pattern_compile(const char *text, size_t length, bool whole, struct error *err);
void pattern_free(struct pattern *pattern);

size_t pattern_group_count(const struct pattern *pattern);

/* Returns 1 for a match, 0 for none, or -1. "captures" may be NULL. */
int pattern_match(struct pattern *pattern, const char *subject, struct captures *captures,
                  struct error *err);
