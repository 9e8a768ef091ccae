/* strlist.h - a growable list of strings.
 *
 * The list owns its strings: strlist_add() copies its argument, and strlist_add_owned() takes over
 * a malloc'ed one. A zeroed struct is an empty list. */
#pragma once

#include <stdbool.h>

#include "common/alloc.h"

struct strlist {
    char **items;
    size_t count;
};

void strlist_add(struct strlist *list, const char *text);
void strlist_add_owned(struct strlist *list, char *text);
void strlist_addf(struct strlist *list, const char *format, ...) PRINTF_LIKE(2, 3);

/* These search linearly, so use them only on short lists. strlist_remove() removes the first match,
 * and returns false if there is none. */
bool strlist_has(const struct strlist *list, const char *text);
void strlist_add_once(struct strlist *list, const char *text);
/* Appends a copy of each item of another list. */
void strlist_add_all(struct strlist *list, const struct strlist *others);
bool strlist_remove(struct strlist *list, const char *text);

/* Splits the text at any of the separator characters and appends the parts, trimmed of whitespace.
 * Empty parts are skipped. "text" may be NULL. */
void strlist_split(struct strlist *list, const char *text, const char *separators);

/* Like strlist_split(), but keeps empty parts, for fields whose position matters. An empty text has
 * no parts. */
void strlist_split_fields(struct strlist *list, const char *text, const char *separators);

/* Returns the items joined by the separator. The caller frees the result. */
char *strlist_join(const struct strlist *list, const char *separator) NEVER_NULL;

/* Removes duplicates, keeping the first occurrence of each string and the original order. */
void strlist_drop_repeats(struct strlist *list);

void strlist_sort(struct strlist *list); /* in strcmp() order */
void strlist_sort_unique(struct strlist *list);
/* These search a sorted list by bisection. The index is list->count if the text is not there. */
size_t strlist_sorted_find(const struct strlist *list, const char *text);
bool strlist_sorted_has(const struct strlist *list, const char *text);

void strlist_free(struct strlist *list);
