#include "engine/scheduler/resources.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "common/text.h"

#define BINARY_PREFIXES "KMGTPE"

int64_t amount_sum(int64_t a, int64_t b)
{
    int64_t sum;

    return __builtin_add_overflow(a, b, &sum) ? INT64_MAX : sum;
}

int64_t amount_product(int64_t a, int64_t b)
{
    int64_t product;

    return __builtin_mul_overflow(a, b, &product) ? INT64_MAX : product;
}

static struct resource_amount *find(const struct resources *resources, const char *name)
{
    FOR_EACH (amount, resources)
        if (text_equal(amount->name, name))
            return amount;
    return NULL;
}

int64_t resources_get(const struct resources *resources, const char *name)
{
    const struct resource_amount *amount = find(resources, name);

    return amount ? amount->value : 0;
}

void resources_set(struct resources *resources, const char *name, int64_t value)
{
    struct resource_amount *amount = find(resources, name);

    if (amount)
        amount->value = value;
    else
        *APPEND(resources) = (struct resource_amount){ xstrdup(name), value };
}

void resources_add(struct resources *resources, const struct resources *more, int64_t times)
{
    FOR_EACH (each, more)
        resources_set(
            resources, each->name,
            amount_sum(resources_get(resources, each->name), amount_product(each->value, times)));
}

void resources_raise(struct resources *resources, const struct resources *at_least)
{
    FOR_EACH (least, at_least)
        if (resources_get(resources, least->name) < least->value)
            resources_set(resources, least->name, least->value);
}

void resources_free(struct resources *resources)
{
    FOR_EACH (amount, resources)
        free(amount->name);
    free(resources->items);
    *resources = (struct resources){ 0 };
}

static bool counts_bytes(const char *name)
{
    return text_equal(name, RESOURCE_MEMORY) || text_equal(name, "ephemeral-storage") ||
           text_starts_with(name, "hugepages-");
}

/* Formats a size, rounded down so that a node never appears to have more than it does. */
static struct amount_text bytes_text(int64_t bytes)
{
    struct amount_text shown;
    int steps = 0;
    int64_t tenths;

    while (steps < 5 && bytes >> (10 * (steps + 1)))
        steps++;
    tenths = (bytes & ((INT64_C(1) << (10 * steps)) - 1)) * 10 >> (10 * steps);
    snprintf(shown.text, sizeof(shown.text), "%" PRId64 "%s%.0d%.*s%s", bytes >> (10 * steps),
             tenths ? "." : "", (int)tenths, steps > 0, &BINARY_PREFIXES[steps ? steps - 1 : 0],
             steps ? "i" : "");
    return shown;
}

struct amount_text amount_number(const char *name, int64_t value)
{
    struct amount_text shown;

    if (counts_bytes(name))
        return bytes_text(value);
    if (text_equal(name, RESOURCE_CPU))
        snprintf(shown.text, sizeof(shown.text), "%.15g", (double)value / MILLI);
    else
        snprintf(shown.text, sizeof(shown.text), "%" PRId64, value);
    return shown;
}

struct amount_text amount_words(const char *name, int64_t value)
{
    struct amount_text number = amount_number(name, value), words;
    const char *noun = text_equal(name, RESOURCE_CPU)    ? "CPU"
                       : text_equal(name, RESOURCE_GPU)  ? "GPU"
                       : text_equal(name, RESOURCE_PODS) ? "pod"
                                                         : NULL;

    snprintf(words.text, sizeof(words.text), "%.30s %s%.120s%s", number.text,
             counts_bytes(name) ? "of " : "", noun ? noun : name,
             noun && !text_equal(number.text, "1") ? "s" : "");
    return words;
}

struct amount_text amount_of_time(int64_t seconds)
{
    int64_t unit = seconds < 120 ? 1 : seconds < 2 * 3600 ? 60 : seconds < 2 * 86400 ? 3600 : 86400;
    struct amount_text shown;

    snprintf(shown.text, sizeof(shown.text), "%" PRId64 "%s", seconds < 0 ? 0 : seconds / unit,
             unit == 1      ? "s"
             : unit == 60   ? "m"
             : unit == 3600 ? "h"
                            : "d");
    return shown;
}

/* The exact value digits * 2^twos * 10^tens. Floating point would round 0.1 up to 101
 * thousandths. */
struct exact {
    uint64_t digits;
    int twos;
    long tens;
};

/* Returns what follows the number, or NULL if there is none. */
static const char *read_digits(const char *text, struct exact *number)
{
    bool after_point = false, any = false, lost = false;

    for (; isdigit((unsigned char)*text) || (*text == '.' && !after_point); text++) {
        if (*text == '.') {
            after_point = true;
            continue;
        }
        any = true;
        if (number->digits < UINT64_C(1000000000000000000)) {
            number->digits = number->digits * 10 + (uint64_t)(*text - '0');
            number->tens -= after_point;
        } else {
            number->tens += !after_point;
            lost = lost || *text != '0';
        }
    }
    number->digits += lost;
    return any ? text : NULL;
}

static bool read_suffix(const char *suffix, struct exact *number)
{
    static const char decimal[] = "num kMGTPE";
    const char *binary = strchr(BINARY_PREFIXES, *suffix), *power = strchr(decimal, *suffix);
    unsigned long exponent;

    if (!*suffix)
        return true;
    if (binary && text_equal(suffix + 1, "i")) {
        number->twos = 10 * (int)(1 + strcspn(BINARY_PREFIXES, (char[]){ *suffix, '\0' }));
        return true;
    }
    if (power && *suffix != ' ' && !suffix[1]) {
        number->tens += 3 * (power - decimal - 3);
        return true;
    }
    if ((*suffix != 'e' && *suffix != 'E') ||
        !text_to_number(suffix + 1 + (suffix[1] == '-' || suffix[1] == '+'), 0, INT32_MAX / 2,
                        &exponent))
        return false;
    number->tens += suffix[1] == '-' ? -(long)exponent : (long)exponent;
    return true;
}

static int64_t round_up(struct exact number)
{
    unsigned __int128 value = (unsigned __int128)number.digits << number.twos;

    for (; number.tens > 0 && value && value <= INT64_MAX; number.tens--)
        value *= 10;
    for (; number.tens < 0 && value > 1; number.tens++)
        value = (value + 9) / 10;
    return value > INT64_MAX ? INT64_MAX : (int64_t)value;
}

bool quantity_parse(const char *text, int64_t *thousandths)
{
    struct exact number = { .tens = 3 };
    const char *suffix = read_digits(text + (*text == '+'), &number);

    if (!suffix || !read_suffix(suffix, &number))
        return false;
    *thousandths = round_up(number);
    return true;
}

static bool parse_bytes(const char *text, int64_t *value)
{
    struct exact number = { 0 };
    const char *unit = read_digits(text, &number), *rest;

    if (!unit || !*unit) {
        *value = 0;
        return unit && !number.digits;
    }
    unit += *unit == ' ';
    rest = *unit ? unit + 1 + (unit[1] == 'i' || unit[1] == 'I') : unit;
    if ((*rest && !text_equal_nocase(rest, "B")) ||
        !read_suffix((char[]){ (char)toupper((unsigned char)*unit), 'i', '\0' }, &number) ||
        !number.twos)
        return false;
    *value = round_up(number);
    return true;
}

int amount_parse(const char *name, const char *text, int64_t *value, struct error *err)
{
    const char *expected = "a whole number";
    unsigned long count = 0;
    bool valid;

    if (counts_bytes(name)) {
        expected = "a size with its unit, such as 512M or 64G";
        valid = parse_bytes(text, value);
    } else if (text_equal(name, RESOURCE_CPU)) {
        expected = "a number of CPUs, such as 8, 0.5 or 500m";
        valid = quantity_parse(text, value);
    } else {
        valid = text_to_number(text, 0, INT32_MAX, &count);
        *value = (int64_t)count;
    }
    return valid ? 0 : error_set(err, ERR_USAGE, "'%.100s' is not %s", text, expected);
}
