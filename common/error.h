/* error.h - how a failing call says why: it returns -1 or NULL and fills a struct error. */
#pragma once

#include "common/failure.h"

#define PRINTF_LIKE(format_index, first_index)                                                     \
    __attribute__((format(printf, format_index, first_index)))

enum error_kind {
    ERR_NONE,
    ERR_USAGE,     /* the command line is wrong */
    ERR_INPUT,     /* a value or a file is wrong */
    ERR_NOT_FOUND, /* an object, file or device does not exist */
    ERR_LIMIT,     /* a documented limit was passed */
    ERR_REFUSED,   /* possible, but not safe or not allowed */
    ERR_TIMEOUT,
    ERR_DB,
    ERR_PROTOCOL, /* the other program sent nonsense */
    ERR_SYSTEM,
};

struct error {
    enum error_kind kind;
    char text[1024];      /* one line: what failed, why, and the mend if there is one */
    enum failure failure; /* FAIL_NONE unless it is one of the named failures of a node */
};

/* Each of these fills *err and yields -1: "return error_set(err, ERR_INPUT, ...)".
 * They are macros so that the compiler and the analyzer see that value. */
#define error_set(err, kind, ...) (error_format(err, kind, __VA_ARGS__), error_failure())

/* The same as error_set(), and names the failure. */
#define error_named(err, kind, name, ...)                                                          \
    (error_format(err, kind, __VA_ARGS__), (err)->failure = (name), error_failure())

/* Appends ": " and the text for errno, and keeps errno. The kind is ERR_NOT_FOUND for ENOENT, and a
 * full disk is named FAIL_DISK_FULL. */
#define error_errno(err, ...) (error_format_errno(err, __VA_ARGS__), error_failure())

/* Puts context and ": " in front of the text. */
#define error_prefix(err, ...) (error_format_prefix(err, __VA_ARGS__), error_failure())

void error_format(struct error *err, enum error_kind kind, const char *format, ...)
    PRINTF_LIKE(3, 4);
void error_format_errno(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);
void error_format_prefix(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);

static inline int error_failure(void)
{
    return -1;
}
