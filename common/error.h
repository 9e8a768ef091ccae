/* error.h - how functions report errors.
 *
 * A function that can fail takes a struct error as its last argument. On failure it fills that in
 * and returns -1 or NULL. Callers add context with error_prefix(), and only the command prints the
 * message. */
#pragma once

#include "common/failure.h"

#define PRINTF_LIKE(format_index, first_index)                                                     \
    __attribute__((format(printf, format_index, first_index)))

enum error_kind {
    ERR_NONE,
    ERR_USAGE,     /* the command line is wrong */
    ERR_INPUT,     /* a value or a file is wrong */
    ERR_NOT_FOUND, /* an object, file or device does not exist */
    ERR_LIMIT,     /* a documented limit was exceeded */
    ERR_REFUSED,   /* possible, but not safe or not allowed */
    ERR_TIMEOUT,
    ERR_DB,
    ERR_PROTOCOL, /* another program sent malformed data */
    ERR_SYSTEM,
};

struct error {
    enum error_kind kind;
    char text[1024];      /* one line: what failed, why, and how to fix it */
    enum failure failure; /* FAIL_NONE, or one of the codes in failure.h */
};

/* The following macros fill *err and evaluate to -1, as in "return error_set(err, ERR_INPUT, ...)".
 * They are macros so that the compiler and the static analyzer can see that value. */
#define error_set(err, kind, ...) (error_format(err, kind, __VA_ARGS__), error_failure())

/* Like error_set(), but also sets err->failure. */
#define error_named(err, kind, name, ...)                                                          \
    (error_format(err, kind, __VA_ARGS__), (err)->failure = (name), error_failure())

/* Sets the message, followed by ": " and strerror(errno), and preserves errno. The kind is
 * ERR_NOT_FOUND for ENOENT and otherwise ERR_SYSTEM. A full disk also sets FAIL_DISK_FULL. */
#define error_errno(err, ...) (error_format_errno(err, __VA_ARGS__), error_failure())

/* Puts context and ": " in front of the existing message. */
#define error_prefix(err, ...) (error_format_prefix(err, __VA_ARGS__), error_failure())

void error_format(struct error *err, enum error_kind kind, const char *format, ...)
    PRINTF_LIKE(3, 4);
void error_format_errno(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);
void error_format_prefix(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);

static inline int error_failure(void)
{
    return -1;
}
