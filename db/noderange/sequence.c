#include "db/noderange/sequence.h"

#include <stdio.h>
#include <string.h>

#include "common/text.h"
#include "db/limits.h"

enum { MOST_DIGITS = 18 };

/* A name, and the position of one of its numbers. */
struct numbered {
    const char *name;
    size_t start, digits;
};

int too_many_names(struct error *err)
{
    return error_set(err, ERR_LIMIT, "the noderange gives more than the limit of %d names",
                     LIMIT_NAMES);
}

/* Adds one to the number that the text starts with. The text needs room for one more digit. */
static void increment(char *text, size_t *digits)
{
    for (size_t i = *digits; i-- > 0; text[i] = '0')
        if (text[i]++ != '9')
            return;
    memmove(text + 1, text, strlen(text) + 1);
    *text = '1';
    ++*digits;
}

/* Adds the names from "first" up to the number "last". All are padded with zeros to the width of
 * the first. */
static int count_up(struct numbered first, unsigned long long last, struct strlist *names,
                    struct error *err)
{
    unsigned long long number = strtoull(first.name + first.start, NULL, 10);
    char name[LIMIT_NAME + sizeof("18446744073709551615")];

    if (first.digits > MOST_DIGITS || strlen(first.name) > LIMIT_NAME)
        return error_set(err, ERR_LIMIT, "'%.100s' is too long to count from", first.name);
    if (number <= last &&
        (last - number >= LIMIT_NAMES || names->count + last - number >= LIMIT_NAMES))
        return too_many_names(err);
    memcpy(name, first.name, strlen(first.name) + 1);
    for (; number <= last; number++) {
        strlist_add(names, name);
        increment(name + first.start, &first.digits);
    }
    return 1;
}

static int expand_increment(const char *first, const char *count_text, struct strlist *names,
                            struct error *err)
{
    struct numbered numbered = { first, strlen(first) };
    unsigned long count;

    while (numbered.start && !strspn(first + numbered.start - 1, TEXT_DIGITS))
        numbered.start--;
    for (; numbered.start && strspn(first + numbered.start - 1, TEXT_DIGITS); numbered.start--)
        numbered.digits++;
    if (!numbered.digits || !*count_text || count_text[strspn(count_text, TEXT_DIGITS)])
        return 0;
    if (!text_to_number(count_text, 0, LIMIT_NAMES, &count))
        return too_many_names(err);
    return count_up(numbered, strtoull(first + numbered.start, NULL, 10) + count, names, err);
}

/* Expands the sequence between two names, which must differ only in one number. */
static int expand_ends(const char *first, const char *last, struct strlist *names,
                       struct error *err)
{
    size_t start = 0, digits, last_digits;

    while (first[start] && first[start] == last[start])
        start++;
    if (!first[start] && !last[start] && strpbrk(first, TEXT_DIGITS)) {
        strlist_add(names, first);
        return 1;
    }
    while (start && strspn(first + start - 1, TEXT_DIGITS))
        start--;
    digits = strspn(first + start, TEXT_DIGITS);
    last_digits = strspn(last + start, TEXT_DIGITS);
    if (!digits || !last_digits || !text_equal(first + start + digits, last + start + last_digits))
        return 0;
    if (digits > last_digits) /* as in xCAT, t008-t10 is empty */
        return 1;
    return count_up((struct numbered){ first, start, digits }, strtoull(last + start, NULL, 10),
                    names, err);
}

static const char *middle_hyphen(const char *text)
{
    size_t count = 0;

    for (const char *c = text; (c = strchr(c, '-')); c++)
        count++;
    if (count % 2 == 0)
        return NULL;
    for (text = strchr(text, '-'); count > 1; count -= 2)
        text = strchrnul(text + 1, '-');
    return text;
}

static int expand_pair(const char *text, struct strlist *names, struct error *err)
{
    const char *mark = strpbrk(text, "+:");
    char *first;
    int result;

    if (!mark)
        mark = middle_hyphen(text);
    if (!mark || strlen(text) > 2 * LIMIT_NAME + 1)
        return 0;
    first = xstrndup(text, (size_t)(mark - text));
    result = *mark == '+' ? expand_increment(first, mark + 1, names, err)
                          : expand_ends(first, mark + 1, names, err);
    free(first);
    return result;
}

/* Expands a range of letters, such as the a-d in bay1[a-d]. Returns false if the item is not
 * one. */
static bool expand_letters(const char *item, struct strlist *choices)
{
    if (strlen(item) != 3 || !strchr("-:", item[1]) || !strspn(item, TEXT_LETTERS) ||
        !strspn(item + 2, TEXT_LETTERS) || (item[0] < 'a') != (item[2] < 'a'))
        return false;
    for (char letter = item[0]; letter <= item[2]; letter++)
        strlist_addf(choices, "%c", letter);
    return true;
}

static int expand_choices(const char *text, size_t length, struct strlist *choices,
                          struct error *err)
{
    char *inside = xstrndup(text, length);
    struct strlist items = { 0 };
    int result = 0;

    strlist_split(&items, inside, ",");
    if (!items.count)
        result = error_set(err, ERR_INPUT, "there is nothing between '[' and ']'");
    for (size_t i = 0; result >= 0 && i < items.count; i++) {
        result =
            expand_letters(items.items[i], choices) ? 1 : expand_pair(items.items[i], choices, err);
        if (result == 0)
            strlist_add(choices, items.items[i]);
    }
    strlist_free(&items);
    free(inside);
    return result;
}

/* Replaces each stem with stem + text + choice, for each choice. */
static int multiply(struct strlist *stems, const char *text, size_t length,
                    const struct strlist *choices, struct error *err)
{
    struct strlist longer = { 0 };
    int result = 0;

    if (choices->count && stems->count > LIMIT_NAMES / choices->count)
        return too_many_names(err);
    FOR_EACH (stem, stems) {
        FOR_EACH (choice, choices) {
            char name[LIMIT_NAME + 1];

            if (strlen(*stem) + length + strlen(*choice) > LIMIT_NAME) {
                result = error_set(err, ERR_LIMIT, "a name is longer than the limit of %d bytes",
                                   LIMIT_NAME);
                continue;
            }
            memcpy(mempcpy(stpcpy(name, *stem), text, length), *choice, strlen(*choice) + 1);
            strlist_add(&longer, name);
        }
    }
    strlist_free(stems);
    *stems = longer;
    return result;
}

static int expand_brackets(const char *text, struct strlist *stems, struct error *err)
{
    int result = 0;

    strlist_add(stems, "");
    while (result >= 0 && *text) {
        size_t plain = strcspn(text, "[]");
        const char *open = text + plain, *close = *open ? open + 1 + strcspn(open + 1, "[]") : open;
        struct strlist choices = { 0 };

        if (!*open)
            strlist_add(&choices, "");
        else if (*open != '[' || *close != ']')
            return error_set(err, ERR_INPUT, "the brackets in '%.100s' are not balanced", text);
        else
            result = expand_choices(open + 1, (size_t)(close - open - 1), &choices, err);
        if (result >= 0)
            result = multiply(stems, text, plain, &choices, err);
        strlist_free(&choices);
        text = close + (*close != '\0');
    }
    return result;
}

int sequence_expand(const char *text, struct strlist *names, struct error *err)
{
    if (!strpbrk(text, "[]"))
        return expand_pair(text, names, err);
    return expand_brackets(text, names, err) < 0 ? -1 : 1;
}
