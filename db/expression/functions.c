/* All the functions that a formula can call: xCAT's helpers, and a few of Perl's own. */
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "common/buffer.h"
#include "common/strlist.h"
#include "common/suggest.h"
#include "common/text.h"
#include "db/expression/formula.h"

#define refuse(call, ...) error_set((call)->evaluation->err, ERR_INPUT, __VA_ARGS__)

static int64_t number_at(const struct function_call *call, size_t i)
{
    return scalar_number(call->arguments[i]);
}

static const char *text_at(const struct function_call *call, size_t i)
{
    return scalar_text(call->arguments[i], call->evaluation);
}

static int give_text(const struct function_call *call, const char *text, struct scalar *result)
{
    return scalar_set_text(result, text, strlen(text), call->evaluation);
}

/* Fails unless all arguments fit in 32 bits, so that sums and products of a few of them cannot
 * overflow. */
static int need_small_numbers(const struct function_call *call)
{
    for (size_t i = 0; i < call->count; i++)
        if (number_at(call, i) < -INT32_MAX || number_at(call, i) > INT32_MAX)
            return refuse(call, "a number is out of range");
    return 0;
}

static int letter_from_zero(const struct function_call *call, struct scalar *result)
{
    const char *text = text_at(call, 0);

    if (!strspn(text, TEXT_LETTERS))
        return refuse(call, "'%.20s' is not a letter", text);
    result->number = tolower((unsigned char)*text) - 'a';
    return 0;
}

static int letter_from_one(const struct function_call *call, struct scalar *result)
{
    int status = letter_from_zero(call, result);

    result->number++;
    return status;
}

/* dim2idx(VALUE, SIZE, VALUE, ...) returns a position in a grid, counted row by row from 1. */
static int grid_index(const struct function_call *call, struct scalar *result)
{
    if (call->count % 2 == 0)
        return refuse(call, "it takes a value, then pairs of a size and a value");
    if (need_small_numbers(call) < 0)
        return -1;
    result->number = number_at(call, 0);
    for (size_t i = 1; i < call->count; i += 2) {
        result->number = (result->number - 1) * number_at(call, i) + number_at(call, i + 1);
        if (result->number < -INT32_MAX || result->number > INT32_MAX)
            return refuse(call, "a number is out of range");
    }
    return 0;
}

/* skip(INDEX, "START:COUNT,START") returns INDEX less the number of skipped values below it, or -1
 * if INDEX itself is skipped. */
static int close_gaps(const struct function_call *call, struct scalar *result)
{
    int64_t index = number_at(call, 0), skipped = 0;
    struct strlist gaps = { 0 };
    bool inside = false;
    int status = need_small_numbers(call);

    strlist_split(&gaps, text_at(call, 1), ",");
    FOR_EACH (gap, &gaps) {
        char *count_text = *gap;
        const char *start_text = strsep(&count_text, ":");
        unsigned long start, count = 1;

        if (!text_to_number(start_text, 0, INT32_MAX, &start) ||
            (count_text && !text_to_number(count_text, 0, INT32_MAX, &count)))
            status = refuse(call, "a gap is START or START:COUNT");
        else if (index >= (int64_t)(start + count))
            skipped += (int64_t)count;
        else if (index >= (int64_t)start)
            inside = true;
    }
    strlist_free(&gaps);
    result->number = inside ? -1 : index - skipped;
    return status;
}

/* ipadd(A, B, C, D, STEPS, LOW, HIGH) adds STEPS to the address A.B.C.D. It skips the first LOW and
 * the last HIGH addresses of each block of 256. */
static int add_to_address(const struct function_call *call, struct scalar *result)
{
    int64_t low = number_at(call, 5), last = number_at(call, 3), width, place;
    char text[100];

    if (need_small_numbers(call) < 0)
        return -1;
    width = 256 - low - number_at(call, 6);
    if (width < 1)
        return refuse(call, "its last two arguments leave no address");
    place = (last > low ? last - low : 0) + number_at(call, 4);
    snprintf(text, sizeof(text), "%" PRId64 ".%" PRId64 ".%" PRId64 ".%" PRId64, number_at(call, 0),
             number_at(call, 1), number_at(call, 2) + place / width, place % width + low);
    return give_text(call, text, result);
}

static int character_of(const struct function_call *call, size_t i, char *text)
{
    if (number_at(call, i) < ' ' || number_at(call, i) > '~')
        return refuse(call, "%" PRId64 " is not a printable character", number_at(call, i));
    text[0] = (char)number_at(call, i);
    text[1] = '\0';
    return 0;
}

struct conversion {
    bool left, zeros, plus;
    int width, precision; /* precision is -1 if none is given */
    char letter;
};

static int read_count(const char **format)
{
    int count = 0;

    for (int i = 0; i < 3 && isdigit((unsigned char)**format); i++)
        count = count * 10 + *(*format)++ - '0';
    return count;
}

static struct conversion read_conversion(const char **format)
{
    struct conversion conversion = { .precision = -1 };

    for (; **format && strchr("-0+", **format); ++*format) {
        conversion.left |= **format == '-';
        conversion.zeros |= **format == '0';
        conversion.plus |= **format == '+';
    }
    conversion.width = read_count(format);
    if (**format == '.') {
        ++*format;
        conversion.precision = read_count(format);
    }
    conversion.letter = **format;
    *format += **format != '\0';
    return conversion;
}

static void add_padded(struct buffer *out, const struct conversion *conversion, const char *text)
{
    bool zeros = conversion->zeros && !conversion->left;
    int missing = conversion->width - (int)strlen(text);

    if (zeros && conversion->letter != 's' && (*text == '-' || *text == '+'))
        buffer_add_char(out, *text++);
    for (; !conversion->left && missing > 0; missing--)
        buffer_add_char(out, zeros ? '0' : ' ');
    buffer_add_text(out, text);
    for (; missing > 0; missing--)
        buffer_add_char(out, ' ');
}

/* Formats one argument of sprintf(). The user's format string is never passed to the C library. */
static int convert(const struct function_call *call, size_t i, struct conversion how,
                   struct buffer *out)
{
    char text[1100]; /* a precision has three digits at most */
    int64_t number = number_at(call, i);
    int digits = how.precision < 0 ? 1 : how.precision;

    if (how.letter == 'd' || how.letter == 'i' || how.letter == 'u')
        snprintf(text, sizeof(text), "%s%.*" PRId64, how.plus && number >= 0 ? "+" : "", digits,
                 number);
    else if (how.letter == 'x')
        snprintf(text, sizeof(text), "%.*" PRIx64, digits, (uint64_t)number);
    else if (how.letter == 'X')
        snprintf(text, sizeof(text), "%.*" PRIX64, digits, (uint64_t)number);
    else if (how.letter == 'o')
        snprintf(text, sizeof(text), "%.*" PRIo64, digits, (uint64_t)number);
    else if (how.letter == 's' && how.precision >= 0)
        snprintf(text, sizeof(text), "%.*s", how.precision, text_at(call, i));
    else if (how.letter != 's' && how.letter != 'c')
        return refuse(call, "it knows %%s, %%c, %%d, %%o, %%x and %%X, with widths below 1000");
    else if (how.letter == 'c' && character_of(call, i, text) < 0)
        return -1;
    add_padded(out, &how, how.letter == 's' && how.precision < 0 ? text_at(call, i) : text);
    return 0;
}

static int format_text(const struct function_call *call, struct scalar *result)
{
    struct buffer out = { 0 };
    size_t used = 1;
    int status = 0;

    for (const char *format = text_at(call, 0); status == 0 && *format;) {
        if (*format++ != '%')
            buffer_add_char(&out, format[-1]);
        else if (*format == '%')
            buffer_add_char(&out, *format++);
        else if (used == call->count)
            status = refuse(call, "the format needs more arguments");
        else
            status = convert(call, used++, read_conversion(&format), &out);
    }
    if (status == 0)
        status = give_text(call, buffer_text(&out), result);
    buffer_free(&out);
    return status;
}

static int whole(const struct function_call *call, struct scalar *result)
{
    result->number = number_at(call, 0);
    return 0;
}

static int absolute(const struct function_call *call, struct scalar *result)
{
    if (number_at(call, 0) == INT64_MIN)
        return refuse(call, "a number is out of range");
    result->number = imaxabs(number_at(call, 0));
    return 0;
}

static int from_hexadecimal(const struct function_call *call, struct scalar *result)
{
    result->number = strtoll(text_at(call, 0), NULL, 16);
    return 0;
}

static int to_character(const struct function_call *call, struct scalar *result)
{
    char text[2];

    return character_of(call, 0, text) < 0 ? -1 : give_text(call, text, result);
}

static int from_character(const struct function_call *call, struct scalar *result)
{
    result->number = (unsigned char)*text_at(call, 0);
    return 0;
}

static int length_of(const struct function_call *call, struct scalar *result)
{
    result->number = (int64_t)strlen(text_at(call, 0));
    return 0;
}

static int change_case(const struct function_call *call, int (*change)(int), struct scalar *result)
{
    char *text = xstrdup(text_at(call, 0));
    int status;

    for (char *c = text; *c; c++)
        *c = (char)change((unsigned char)*c);
    status = give_text(call, text, result);
    free(text);
    return status;
}

static int lower_case(const struct function_call *call, struct scalar *result)
{
    return change_case(call, tolower, result);
}

static int upper_case(const struct function_call *call, struct scalar *result)
{
    return change_case(call, toupper, result);
}

/* Turns a count into a position within the string. A negative count is taken from the end. */
static size_t place_within(int64_t count, size_t length)
{
    if (count < 0)
        return count < -(int64_t)length ? 0 : length - (size_t)-count;
    return count > (int64_t)length ? length : (size_t)count;
}

static int part_of(const struct function_call *call, struct scalar *result)
{
    const char *text = text_at(call, 0);
    size_t length;

    text += place_within(number_at(call, 1), strlen(text));
    length = call->count == 3 ? place_within(number_at(call, 2), strlen(text)) : strlen(text);
    return scalar_set_text(result, text, length, call->evaluation);
}

static const struct function functions[] = {
    { "a2idx", 1, 1, letter_from_one },
    { "a2zidx", 1, 1, letter_from_zero },
    { "abs", 1, 1, absolute },
    { "chr", 1, 1, to_character },
    { "dim2idx", 1, MOST_ARGUMENTS, grid_index },
    { "hex", 1, 1, from_hexadecimal },
    { "int", 1, 1, whole },
    { "ipadd", 7, 7, add_to_address },
    { "lc", 1, 1, lower_case },
    { "length", 1, 1, length_of },
    { "ord", 1, 1, from_character },
    { "skip", 2, 2, close_gaps },
    { "sprintf", 1, MOST_ARGUMENTS, format_text },
    { "substr", 2, 3, part_of },
    { "uc", 1, 1, upper_case },
};

const struct function *function_find(const char *name, struct error *err)
{
    struct suggestion near = { .typed = name };

    for (size_t i = 0; i < ARRAY_LENGTH(functions); i++)
        if (text_equal(functions[i].name, name))
            return &functions[i];
    for (size_t i = 0; i < ARRAY_LENGTH(functions); i++)
        suggestion_offer(&near, functions[i].name);
    error_set(err, ERR_INPUT, "there is no function '%.50s'%s", name, suggestion_text(&near).text);
    return NULL;
}
