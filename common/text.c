#include "common/text.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>
#include <strings.h>

bool text_is_set(const char *text)
{
    return text && *text;
}

bool text_equal(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

bool text_equal_nocase(const char *a, const char *b)
{
    return a && b ? strcasecmp(a, b) == 0 : a == b;
}

char *text_lower(char *text)
{
    for (char *c = text; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    return text;
}

bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text), tail = strlen(suffix);

    return length >= tail && strcmp(text + length - tail, suffix) == 0;
}

const char *text_skip_bom(const char *text)
{
    while (text_starts_with(text, "\xef\xbb\xbf")) /* some editors add one on every save */
        text += 3;
    return text;
}

static bool is_blank(char c)
{
    return c == ' ' || c == '\t' || c == '\r' || c == '\n';
}

char *text_trimmed(const char *text, size_t length)
{
    while (length && is_blank(*text)) {
        text++;
        length--;
    }
    while (length && is_blank(text[length - 1]))
        length--;
    return xstrndup(text, length);
}

char *text_shell_word(const char *text)
{
    char *word = xmalloc(4 * strlen(text) + 3), *end = stpcpy(word, "'");

    for (; *text; text++) {
        if (*text == '\'')
            end = stpcpy(end, "'\\'");
        *end++ = *text;
    }
    memcpy(end, "'", 2);
    return word;
}

char *text_unquoted(const char *text)
{
    char *copy = text_trimmed(text, strlen(text));
    size_t length = strlen(copy);

    if (length >= 2 && strchr("\"'", *copy) && strchr(copy + 1, *copy) == copy + length - 1) {
        memmove(copy, copy + 1, length - 2);
        copy[length - 2] = '\0';
    }
    return copy;
}

size_t text_name_length(const char *text)
{
    return strspn(text, TEXT_DIGITS) ? 0 : strspn(text, TEXT_LETTERS TEXT_DIGITS "_");
}

char *text_take_variable(const char **text)
{
    bool braced = text_starts_with(*text, "${");
    const char *start = *text + 1 + braced;
    size_t length = **text == '$' ? text_name_length(start) : 0;

    if (!length || (braced && start[length] != '}'))
        return NULL;
    *text = start + length + braced;
    return xstrndup(start, length);
}

bool text_to_number(const char *text, unsigned long min, unsigned long max, unsigned long *number)
{
    unsigned long value;

    if (!text_is_set(text) || text[strspn(text, TEXT_DIGITS)])
        return false;
    errno = 0;
    value = strtoul(text, NULL, 10);
    if (errno || value < min || value > max)
        return false;
    *number = value;
    return true;
}

bool text_to_flag(const char *text, bool *flag)
{
    static const char *const words[] = { "no", "yes", "false", "true", "off",
                                         "on", "n",   "y",     "0",    "1" };

    for (size_t i = 0; i < ARRAY_LENGTH(words); i++) {
        if (text_equal_nocase(text, words[i])) {
            *flag = i % 2;
            return true;
        }
    }
    return false;
}

size_t text_utf8_length(const char *bytes, size_t length)
{
    static const unsigned long smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
    const unsigned char *in = (const unsigned char *)bytes;
    unsigned long code;
    size_t size;

    if (!length || in[0] < 0x80)
        return length ? 1 : 0;
    size = in[0] < 0xe0 ? 2 : in[0] < 0xf0 ? 3 : 4;
    if (in[0] < 0xc0 || in[0] >= 0xf8 || size > length)
        return 0;
    code = in[0] & (0x7fU >> size);
    for (size_t i = 1; i < size; i++) {
        if ((in[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (in[i] & 0x3fU);
    }
    if (code < smallest[size] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
        return 0;
    return size;
}

bool text_is_utf8(const char *bytes, size_t length)
{
    while (length) {
        size_t size = text_utf8_length(bytes, length);

        if (!size)
            return false;
        bytes += size;
        length -= size;
    }
    return true;
}
