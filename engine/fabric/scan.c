#include "engine/fabric/scan.h"

static const char *skip_blanks(const char *at)
{
    while (*at == ' ' || *at == '\t')
        at++;
    return at;
}

bool scan_text(const char **at, const char *text)
{
    const char *start = skip_blanks(*at);

    for (; *text; start++, text++)
        if (*start != *text)
            return false;
    *at = start;
    return true;
}

static unsigned digit_value(char c)
{
    if (c >= '0' && c <= '9')
        return (unsigned)(c - '0');
    if (c >= 'a' && c <= 'f')
        return (unsigned)(c - 'a') + 10;
    return c >= 'A' && c <= 'F' ? (unsigned)(c - 'A') + 10 : UINT8_MAX;
}

/* A large fabric has a million numbers, for which strtoull() is too slow. */
static bool scan_number(const char **at, const char *start, unsigned base, uint64_t *number)
{
    uint64_t value = 0;

    if (digit_value(*start) >= base)
        return false;
    for (; digit_value(*start) < base; start++)
        if (__builtin_mul_overflow(value, base, &value) ||
            __builtin_add_overflow(value, digit_value(*start), &value))
            return false;
    *number = value;
    *at = start;
    return true;
}

bool scan_hex(const char **at, uint64_t *number)
{
    const char *start = skip_blanks(*at);

    return scan_number(at, start[0] == '0' && start[1] == 'x' ? start + 2 : start, 16, number);
}

bool scan_decimal(const char **at, uint64_t *number)
{
    return scan_number(at, skip_blanks(*at), 10, number);
}

bool scan_small(const char **at, unsigned largest, unsigned *number)
{
    uint64_t value;

    if (!scan_decimal(at, &value) || value > largest)
        return false;
    *number = (unsigned)value;
    return true;
}
