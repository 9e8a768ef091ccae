#include "engine/fabric/scan.h"

#include <errno.h>
#include <string.h>

#include "common/text.h"

static const char *skip_blanks(const char *at)
{
    while (*at == ' ' || *at == '\t')
        at++;
    return at;
}

bool scan_text(const char **at, const char *text)
{
    const char *start = skip_blanks(*at);

    if (*start != *text || !text_starts_with(start, text))
        return false;
    *at = start + strlen(text);
    return true;
}

static bool scan_number(const char **at, const char *digits, int base, uint64_t *number)
{
    const char *start = skip_blanks(*at);
    char *end;

    if (!*start || !strchr(digits, *start))
        return false;
    errno = 0;
    *number = strtoull(start, &end, base);
    *at = end;
    return !errno;
}

bool scan_hex(const char **at, uint64_t *number)
{
    return scan_number(at, TEXT_HEX_DIGITS, 16, number);
}

bool scan_decimal(const char **at, uint64_t *number)
{
    return scan_number(at, TEXT_DIGITS, 10, number);
}

bool scan_small(const char **at, unsigned largest, unsigned *number)
{
    uint64_t value;

    if (!scan_decimal(at, &value) || value > largest)
        return false;
    *number = (unsigned)value;
    return true;
}
