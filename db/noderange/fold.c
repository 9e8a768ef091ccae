/* Turns a list of names into a short noderange, by merging names that differ only in their last
 * number. */
#include <ctype.h>
#include <string.h>

#include "common/buffer.h"
#include "db/noderange/noderange.h"

enum { MOST_DIGITS = 18 };

/* A name, split around its last number. */
struct split_name {
    const char *name;
    int start, digits; /* digits is 0 if the name has no usable number */
    unsigned long long number;
};

static struct split_name part(const char *name)
{
    int length = (int)strlen(name), end = length, start;

    while (end && !isdigit((unsigned char)name[end - 1]))
        end--;
    for (start = end; start && isdigit((unsigned char)name[start - 1]);)
        start--;
    if (start == end || end - start > MOST_DIGITS)
        return (struct split_name){ name, length };
    return (struct split_name){ name, start, end - start, strtoull(name + start, NULL, 10) };
}

static const char *suffix_of(const struct split_name *parted)
{
    return parted->name + parted->start + parted->digits;
}

static int compare_families(const struct split_name *a, const struct split_name *b)
{
    int order = memcmp(a->name, b->name, (size_t)(a->start < b->start ? a->start : b->start));

    if (!order)
        order = a->start - b->start;
    if (!order)
        order = (a->digits > 0) - (b->digits > 0);
    return order ? order : strcmp(suffix_of(a), suffix_of(b));
}

static int compare(const void *left, const void *right)
{
    const struct split_name *a = left, *b = right;
    int order = compare_families(a, b);

    if (!order)
        order = a->digits - b->digits;
    return order ? order : (a->number > b->number) - (a->number < b->number);
}

/* True if "next" follows "last" when counting up from "first", with the zero padding of "first". */
static bool continues(const struct split_name *first, const struct split_name *last,
                      const struct split_name *next)
{
    return next->number == last->number + 1 &&
           (next->digits == first->digits || next->name[next->start] != '0');
}

static void add_family(struct buffer *out, const struct split_name *family, size_t count)
{
    buffer_add(out, family->name, (size_t)family->start);
    for (size_t first = 0, last; first < count; first = last + 1) {
        for (last = first;
             last + 1 < count && continues(&family[first], &family[last], &family[last + 1]);)
            last++;
        if (count > 1)
            buffer_add_char(out, first ? ',' : '[');
        buffer_add(out, family[first].name + family->start, (size_t)family[first].digits);
        if (last > first)
            buffer_printf(out, "-%.*s", family[last].digits, family[last].name + family->start);
    }
    if (count > 1)
        buffer_add_char(out, ']');
    buffer_add_text(out, suffix_of(family));
}

char *noderange_fold(const struct strlist *names)
{
    struct split_name *all = xcalloc(names->count, sizeof(*all));
    struct buffer out = { 0 };
    size_t count = 0;

    for (size_t i = 0; i < names->count; i++)
        all[i] = part(names->items[i]);
    qsort(all, names->count, sizeof(*all), compare);
    for (size_t i = 0; i < names->count; i++)
        if (!count || compare(&all[count - 1], &all[i]) != 0)
            all[count++] = all[i];
    for (size_t first = 0, end; first < count; first = end) {
        for (end = first + 1; end < count && compare_families(&all[first], &all[end]) == 0;)
            end++;
        if (first)
            buffer_add_char(&out, ',');
        add_family(&out, &all[first], end - first);
    }
    free(all);
    return buffer_take(&out);
}
