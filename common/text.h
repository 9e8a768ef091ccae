/* text.h - small string helpers. None of them depends on the locale. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "common/alloc.h"

#define TEXT_BLANKS " \t\r\n"
#define TEXT_DIGITS "0123456789"
#define TEXT_HEX_DIGITS TEXT_DIGITS "abcdefABCDEF"
#define TEXT_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

/* Returns true if the text is neither NULL nor empty. */
bool text_is_set(const char *text);

/* Both comparisons accept NULL, which equals only NULL. */
bool text_equal(const char *a, const char *b);
bool text_equal_nocase(const char *a, const char *b);

bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);

/* Returns a pointer past any UTF-8 byte-order marks at the start of the text. */
const char *text_skip_bom(const char *text);

/* Converts the text to lower case in place, and returns it. */
char *text_lower(char *text);

/* Returns a copy of the first "length" bytes without leading or trailing whitespace. The caller
 * frees it. */
char *text_trimmed(const char *text, size_t length) NEVER_NULL;

/* Returns the text quoted as one word for a POSIX shell. The caller frees it. */
char *text_shell_word(const char *text) NEVER_NULL;

/* Returns a copy without leading or trailing whitespace, and without the single or double quotes
 * that enclose all the rest. The caller frees it. */
char *text_unquoted(const char *text) NEVER_NULL;

/* Returns the length of the shell variable's name at the start of the text, or 0. */
size_t text_name_length(const char *text);

/* If *text starts with $NAME or ${NAME}, moves *text past that and returns the name, which the
 * caller frees. Otherwise returns NULL. */
char *text_take_variable(const char **text);

/* Parses a number that consists only of decimal digits. Returns false for anything else, or if the
 * number is outside min..max. */
bool text_to_number(const char *text, unsigned long min, unsigned long max, unsigned long *number);

/* Parses yes, true, on, y or 1, or their opposites, in any case. Returns false for anything
 * else. */
bool text_to_flag(const char *text, bool *flag);

/* Returns the length of the UTF-8 character at the start of the bytes, or 0 if it is invalid. */
size_t text_utf8_length(const char *bytes, size_t length);
bool text_is_utf8(const char *bytes, size_t length);
