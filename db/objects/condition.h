/* condition.h - parses and tests conditions that select objects, such as os==alma9 or
 * nodetype.arch=~86. */
#pragma once

#include "db/objects/object.h"

enum comparison { IS, IS_NOT, MATCHES, MATCHES_NOT };

struct condition {
    enum comparison comparison;
    char *subject, *operand;
    struct pattern *pattern;
    struct field field;                /* for TABLE.COLUMN */
    const struct attribute *attribute; /* for an attribute; a site key has neither */
    const char *nic;
};

/* Conditions that must all be true. A zeroed struct is an empty list. */
struct conditions {
    struct condition *items;
    size_t count;
};

/* True if the first operator in the text is ==, !=, =~ or !~, and false if it is = or there is
 * none. */
bool is_condition(const char *text);

/* Adds a condition on TABLE.COLUMN, where an unset value counts as "". Free the list even after a
 * failure. */
int conditions_add_field(struct conditions *conditions, const char *text, struct error *err);

/* Adds a condition on an attribute, where an unset value never matches. */
int conditions_add_attribute(struct conditions *conditions, enum object_type type, const char *text,
                             struct error *err);

/* Adds the conditions of a dynamic group, which are joined by "::". */
int conditions_add_wherevals(struct conditions *conditions, const char *text, struct error *err);

/* Splits the conditions of a dynamic group. A "::" that is not followed by a condition is part of
 * an IPv6 address. */
void wherevals_split(struct strlist *parts, const char *text);

/* Returns the object's value that the condition tests, or NULL if it is unset and so cannot match.
 * It is valid until the object is closed. If an expression could not be evaluated, *fault says
 * why. */
struct object;
const char *condition_subject(const struct condition *condition, struct object *object,
                              const char **fault);

/* Tests a value. Returns 1 if it matches, 0 if not, or -1. */
int condition_test(const struct condition *condition, const char *value, struct error *err);

/* Removes from the list the objects that do not match all conditions. */
int conditions_filter(const struct conditions *conditions, struct db *db, enum object_type type,
                      struct strlist *names, struct error *err);

void conditions_free(struct conditions *conditions);

/* Matches like SQL's LIKE: % and _ are wildcards, and case is ignored. */
bool cell_is_like(const char *cell, const char *pattern);
