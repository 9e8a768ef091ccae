#include "common/base64.h"

#include <string.h>

static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

char *base64_encode(const void *bytes, size_t length)
{
    const unsigned char *in = bytes;
    char *text = xcalloc(length / 3 + 2, 4), *out = text;

    for (size_t at = 0; at < length; at += 3) {
        size_t left = length - at;
        unsigned long group = 0;

        for (size_t i = 0; i < 3; i++)
            group = group << 8 | (i < left ? in[at + i] : 0);
        for (size_t i = 0; i < 4; i++)
            *out++ = (char)(i <= left ? alphabet[group >> (18 - 6 * i) & 63] : '=');
    }
    return text;
}

bool base64_decode(const char *text, struct buffer *bytes)
{
    size_t digits = strspn(text, alphabet), padding = strspn(text + digits, "=");
    unsigned bits = 0, held = 0;

    if (text[digits + padding] || padding > 2 || (digits + padding) % 4)
        return false;
    for (size_t i = 0; i < digits; i++) {
        bits = (bits << 6 | (unsigned)(strchr(alphabet, text[i]) - alphabet)) & 0xffff;
        held += 6;
        if (held >= 8) {
            held -= 8;
            buffer_add_char(bytes, (char)(bits >> held));
        }
    }
    return true;
}
