/* pattern.h - Perl-compatible regular expressions, with a limit on the work that one match may
 * take. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "common/error.h"

enum { MOST_CAPTURES = 32 };

struct span {
    const char *text; /* not NUL-terminated */
    size_t length;
};

/* The groups of a match. items[0] is the whole match, and a group that did not take part is
 * empty. */
struct captures {
    struct span items[MOST_CAPTURES];
    size_t count;
};

struct pattern;

/* Compiles a pattern. If "whole" is true, it must match the entire subject. */
struct pattern *pattern_compile(const char *text, size_t length, bool whole, struct error *err);
void pattern_free(struct pattern *pattern);

size_t pattern_group_count(const struct pattern *pattern);

/* Returns 1 for a match, 0 for none, or -1. "captures" may be NULL. */
int pattern_match(struct pattern *pattern, const char *subject, struct captures *captures,
                  struct error *err);
