/* pairs.h - a small map from strings to strings that keeps insertion order. Lookups are linear. */
#pragma once

#include <stddef.h>

/* The map owns its strings. A zeroed struct is an empty map. */
struct pairs {
    struct pair {
        char *name;
        char *value;
    } * items;
    size_t count;
};

/* Returns the value, or NULL if the name is not set. */
const char *pairs_get(const struct pairs *pairs, const char *name);
/* Adds or replaces a value. Both strings are copied. */
void pairs_set(struct pairs *pairs, const char *name, const char *value);
void pairs_free(struct pairs *pairs);
