#include "common/strlist.h"

#include <string.h>

#include "common/buffer.h"
#include "common/text.h"

void strlist_add_owned(struct strlist *list, char *text)
{
    *APPEND(list) = text;
}

void strlist_add(struct strlist *list, const char *text)
{
    strlist_add_owned(list, xstrdup(text));
}

void strlist_addf(struct strlist *list, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    strlist_add_owned(list, xvasprintf(format, args));
    va_end(args);
}

static size_t position(const struct strlist *list, const char *text)
{
    size_t i = 0;

    while (i < list->count && !text_equal(list->items[i], text))
        i++;
    return i;
}

bool strlist_has(const struct strlist *list, const char *text)
{
    return position(list, text) < list->count;
}

void strlist_add_all(struct strlist *list, const struct strlist *others)
{
    FOR_EACH (item, others)
        strlist_add(list, *item);
}

void strlist_add_once(struct strlist *list, const char *text)
{
    if (!strlist_has(list, text))
        strlist_add(list, text);
}

bool strlist_remove(struct strlist *list, const char *text)
{
    size_t i = position(list, text);

    if (i == list->count)
        return false;
    free(list->items[i]);
    list->count--;
    memmove(&list->items[i], &list->items[i + 1], (list->count - i) * sizeof(*list->items));
    return true;
}

static void split(struct strlist *list, const char *text, const char *separators, bool keep_empty)
{
    if (!text_is_set(text))
        return;
    for (;;) {
        size_t length = strcspn(text, separators);
        char *part = text_trimmed(text, length);

        if (keep_empty || *part)
            strlist_add_owned(list, part);
        else
            free(part);
        if (!text[length])
            return;
        text += length + 1;
    }
}

void strlist_split(struct strlist *list, const char *text, const char *separators)
{
    split(list, text, separators, false);
}

void strlist_split_fields(struct strlist *list, const char *text, const char *separators)
{
    split(list, text, separators, true);
}

char *strlist_join(const struct strlist *list, const char *separator)
{
    struct buffer joined = { 0 };

    for (size_t i = 0; i < list->count; i++) {
        if (i)
            buffer_add_text(&joined, separator);
        buffer_add_text(&joined, list->items[i]);
    }
    return buffer_take(&joined);
}

/* Compares by text and then by position, so that the first duplicate sorts first. */
static int compare_places(const void *a, const void *b)
{
    char **left = *(char **const *)a, **right = *(char **const *)b;
    int order = strcmp(*left, *right);

    return order ? order : (left > right) - (left < right);
}

void strlist_drop_repeats(struct strlist *list)
{
    char ***places = xcalloc(list->count, sizeof(*places));
    size_t kept = 0;

    for (size_t i = 0; i < list->count; i++)
        places[i] = &list->items[i];
    qsort(places, list->count, sizeof(*places), compare_places);
    for (size_t i = list->count; i-- > 1;) {
        if (text_equal(*places[i], *places[i - 1])) {
            free(*places[i]);
            *places[i] = NULL;
        }
    }
    FOR_EACH (item, list)
        if (*item)
            list->items[kept++] = *item;
    list->count = kept;
    free(places);
}

static int compare(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void strlist_sort(struct strlist *list)
{
    if (list->count > 1)
        qsort(list->items, list->count, sizeof(*list->items), compare);
}

void strlist_sort_unique(struct strlist *list)
{
    size_t kept = 0;

    strlist_sort(list);
    FOR_EACH (item, list) {
        if (kept && text_equal(list->items[kept - 1], *item))
            free(*item);
        else
            list->items[kept++] = *item;
    }
    list->count = kept;
}

size_t strlist_sorted_find(const struct strlist *list, const char *text)
{
    char **found = list->count
                       ? bsearch(&text, list->items, list->count, sizeof(*list->items), compare)
                       : NULL;

    return found ? (size_t)(found - list->items) : list->count;
}

bool strlist_sorted_has(const struct strlist *list, const char *text)
{
    return strlist_sorted_find(list, text) < list->count;
}

void strlist_free(struct strlist *list)
{
    FOR_EACH (item, list)
        free(*item);
    free(list->items);
    *list = (struct strlist){ 0 };
}
