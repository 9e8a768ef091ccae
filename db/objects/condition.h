/* condition.h - selections such as os==alma9 or nodetype.arch=~86. */
#pragma once

#include "db/objects/object.h"

enum comparison { IS, IS_NOT, MATCHES, MATCHES_NOT };

struct condition {
    enum comparison comparison;
    char *subject, *operand;
    struct pattern *pattern;
    struct field field;                /* for TABLE.COLUMN */
    const struct attribute *attribute; /* for an attribute; the site's keys have neither */
    const char *nic;
};

/* All must hold. All zero is empty. */
struct conditions {
    struct condition *items;
    size_t count;
};

/* Whether its first operator is one of == != =~ !~, rather than = or none. */
bool is_condition(const char *text);

/* On TABLE.COLUMN: an unset value counts as "". Free the list after a failure too. */
int conditions_add_field(struct conditions *conditions, const char *text, struct error *err);

/* On an attribute: an unset value meets no condition. */
int conditions_add_attribute(struct conditions *conditions, enum object_type type, const char *text,
                             struct error *err);

/* Those of a dynamic group, which are joined by "::". */
int conditions_add_wherevals(struct conditions *conditions, const char *text, struct error *err);

/* Parts them; a "::" in front of anything but a condition belongs to an IPv6 address. */
void wherevals_split(struct strlist *parts, const char *text);

/* The value that the condition is about, or NULL if no value can meet it. It lives as long as the
 * object. If an expression could not be evaluated, *fault says why. */
struct object;
const char *condition_subject(const struct condition *condition, struct object *object,
                              const char **fault);

/* Whether that value meets it: 1, 0 or -1. */
int condition_test(const struct condition *condition, const char *value, struct error *err);

/* Drops the names of the objects that do not meet them. */
int conditions_filter(const struct conditions *conditions, struct db *db, enum object_type type,
                      struct strlist *names, struct error *err);

void conditions_free(struct conditions *conditions);

/* SQL's LIKE: % and _ are wild, and letter case is not minded. */
bool cell_is_like(const char *cell, const char *pattern);
