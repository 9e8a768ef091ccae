#include "tools/cli/since.h"

#include <string.h>

#include "common/text.h"

static bool read_age(const char *text, time_t now, time_t *since)
{
    static const char units[] = "smhdw";
    static const time_t seconds[] = { 1, 60, 3600, 86400, 604800 };
    size_t digits = strspn(text, TEXT_DIGITS);
    const char *unit = text[digits] && !text[digits + 1] ? strchr(units, text[digits]) : NULL;
    char *count = xstrndup(text, digits);
    unsigned long number;
    bool is_age = unit && text_to_number(count, 0, 100000000, &number);

    if (is_age)
        *since = now - (time_t)number * seconds[unit - units];
    free(count);
    return is_age;
}

static bool read_day(const char *text, time_t now, time_t *since)
{
    bool is_yesterday = text_equal(text, "yesterday");
    struct tm day;

    if ((!is_yesterday && !text_equal(text, "today")) || !localtime_r(&now, &day))
        return false;
    *since = mktime(&(struct tm){ .tm_year = day.tm_year,
                                  .tm_mon = day.tm_mon,
                                  .tm_mday = day.tm_mday - is_yesterday,
                                  .tm_isdst = -1 });
    return true;
}

/* Reads the forms in which the commands print a time, with or without their later parts. */
static bool read_date(const char *text, time_t *since)
{
    struct tm typed = { .tm_isdst = -1 }, normal;
    const char *rest = strspn(text, TEXT_DIGITS) == 4 ? strptime(text, "%Y-%m-%d", &typed) : NULL;
    bool has_zone = false;
    time_t as_utc;

    if (rest && (*rest == ' ' || *rest == 'T')) {
        rest = strptime(rest + 1, "%H:%M", &typed);
        if (rest && *rest == ':')
            rest = strptime(rest, ":%S", &typed);
        has_zone = rest && *rest;
        if (has_zone)
            rest = strptime(rest, "%z", &typed);
    }
    if (!rest || *rest)
        return false;
    normal = typed;
    as_utc = timegm(&normal);
    if (normal.tm_mon != typed.tm_mon) /* The month has no such day. */
        return false;
    *since = has_zone ? as_utc - typed.tm_gmtoff : mktime(&typed);
    return true;
}

int since_parse(const char *text, time_t *since, struct error *err)
{
    time_t now = time(NULL);

    if (!text || read_age(text, now, since) || read_day(text, now, since) || read_date(text, since))
        return 0;
    return error_set(err, ERR_USAGE,
                     "--since: '%.100s' is not a time; give YYYY-MM-DD, 'YYYY-MM-DD HH:MM', today, "
                     "yesterday, or an age such as 30m, 12h or 7d",
                     text);
}
