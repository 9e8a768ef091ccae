/* text.h - small questions about strings. Nothing here depends on the locale. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "common/alloc.h"

#define TEXT_BLANKS " \t\r\n"
#define TEXT_DIGITS "0123456789"
#define TEXT_HEX_DIGITS TEXT_DIGITS "abcdefABCDEF"
#define TEXT_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

/* Neither NULL nor empty. */
bool text_is_set(const char *text);

/* NULL equals only NULL. */
bool text_equal(const char *a, const char *b);
bool text_equal_nocase(const char *a, const char *b);

bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);

/* What follows UTF-8's byte-order mark, if the text starts with one; else the text. */
const char *text_skip_bom(const char *text);

/* In place; it returns the text. */
char *text_lower(char *text);

/* A copy of the first "length" bytes, without blanks at either end. The caller frees it. */
char *text_trimmed(const char *text, size_t length) NEVER_NULL;

/* The text as one word of a POSIX shell. The caller frees it. */
char *text_shell_word(const char *text) NEVER_NULL;

/* Decimal digits only, within the bounds. */
bool text_to_number(const char *text, unsigned long min, unsigned long max, unsigned long *number);

/* yes, true, on, y or 1, and their opposites, in any letter case. */
bool text_to_flag(const char *text, bool *flag);

/* The length of the valid UTF-8 character at the start of the bytes, or 0. */
size_t text_utf8_length(const char *bytes, size_t length);
bool text_is_utf8(const char *bytes, size_t length);
