#include "engine/compare/template.h"

#include <string.h>

#include "common/text.h"

#define RULE "====================================\n"

char *template_normalize(const char *bytes, size_t length)
{
    struct buffer text = { 0 };
    size_t line = 0; /* the offset at which the last line starts */

    for (size_t i = 0; i <= length; i++) {
        if (i < length && !bytes[i]) {
            buffer_add_text(&text, "\\0");
        } else if (i < length && bytes[i] != '\n') {
            buffer_add(&text, &bytes[i], bytes[i] != '\r');
        } else {
            while (text.length > line && strchr(TEXT_BLANKS, text.data[text.length - 1]))
                buffer_truncate(&text, text.length - 1);
            if (text.length > line)
                buffer_add_char(&text, '\n');
            line = text.length;
        }
    }
    return buffer_take(&text);
}

static const char *next_line(const char *line)
{
    return line + strcspn(line, "\n") + (*line != '\0');
}

/* Returns the text after the heading that starts at this line, or NULL if none does. */
static const char *after_heading(const char *line)
{
    const char *second = next_line(line), *third = next_line(second);

    if (text_starts_with(line, RULE) && text_starts_with(third, RULE))
        return next_line(third);
    if (text_starts_with(line, "HOST:") && text_starts_with(second, "-----"))
        return third;
    if (text_starts_with(line, "HOSTS -----") && text_starts_with(third, "-----"))
        return next_line(third);
    return NULL;
}

char *template_parse(const struct buffer *file, struct error *err)
{
    const char *start = text_skip_bom(buffer_text(file));
    const char *body;
    char *text;

    if (text_starts_with(start, "\xff\xfe") || text_starts_with(start, "\xfe\xff")) {
        error_set(err, ERR_INPUT,
                  "it is in UTF-16, which no node's output would match; save it as UTF-8");
        return NULL;
    }
    if (strchr(start, '\r') && !strchr(start, '\n')) {
        error_set(err, ERR_INPUT,
                  "its lines end in carriage returns alone; save it with LF line ends");
        return NULL;
    }
    text = template_normalize(start, file->length - (size_t)(start - buffer_text(file)));
    body = after_heading(text);
    for (const char *line = body; line && *line; line = next_line(line)) {
        if (after_heading(line)) {
            free(text);
            error_set(err, ERR_INPUT,
                      "it holds several outputs, each under a heading; keep one of them");
            return NULL;
        }
    }
    if (body)
        memmove(text, body, strlen(body) + 1);
    return text;
}

void template_format(struct buffer *file, const char *node, const char *output)
{
    buffer_printf(file, RULE "%s\n" RULE "%s\n", node, output);
}

static void split_lines(struct strlist *lines, const char *text)
{
    for (; *text; text = next_line(text))
        strlist_add_owned(lines, xstrndup(text, strcspn(text, "\n")));
}

bool template_is_within(const char *template, const char *output)
{
    struct strlist wanted = { 0 }, present = { 0 };
    bool has_all = true;

    split_lines(&wanted, template);
    split_lines(&present, output);
    strlist_sort(&present);
    FOR_EACH (line, &wanted)
        has_all = has_all && strlist_sorted_has(&present, *line);
    strlist_free(&wanted);
    strlist_free(&present);
    return has_all;
}
