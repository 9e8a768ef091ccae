#include "common/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Writes "FORMAT: cause" to err->text, truncating it if it is too long. */
PRINTF_LIKE(2, 0)
static void compose(struct error *err, const char *format, va_list args, const char *cause)
{
    char text[sizeof(err->text)]; /* the arguments may point into err */
    size_t length;

    vsnprintf(text, sizeof(text), format, args);
    length = strlen(text);
    if (*cause && snprintf(text + length, sizeof(text) - length, ": %s", cause) < 0)
        text[length] = '\0';
    memcpy(err->text, text, sizeof(text));
}

void error_format(struct error *err, enum error_kind kind, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    compose(err, format, args, "");
    va_end(args);
    err->kind = kind;
    err->failure = FAIL_NONE;
}

void error_format_errno(struct error *err, const char *format, ...)
{
    int saved = errno;
    va_list args;

    va_start(args, format);
    compose(err, format, args, strerror(saved));
    va_end(args);
    err->kind = saved == ENOENT ? ERR_NOT_FOUND : ERR_SYSTEM;
    err->failure = saved == ENOSPC || saved == EDQUOT ? FAIL_DISK_FULL : FAIL_NONE;
    errno = saved;
}

void error_format_prefix(struct error *err, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    compose(err, format, args, err->text);
    va_end(args);
}
