#include "db/noderange/words.h"

#include <string.h>

#include "common/text.h"

const char *range_find_outside(const char *text, char mark)
{
    int depth = 0;

    for (; *text && (depth || *text != mark); text++) {
        if (*text == '\\' && text[1])
            text++;
        else if (strchr("([{", *text))
            depth++;
        else if (strchr(")]}", *text) && --depth < 0)
            return NULL;
    }
    return depth ? NULL : text;
}

void range_split_words(const char *text, struct strlist *words)
{
    const char *start = text += strspn(text, TEXT_BLANKS);
    bool in_condition = false;
    int depth = 0;

    for (; *text; text++) {
        const char *next = text + strspn(text, TEXT_BLANKS);

        depth += (strchr("([{", *text) != NULL) - (strchr(")]}", *text) != NULL);
        if (!depth && *text == ',')
            in_condition = false;
        else if (!depth && (*next == '=' || *next == '!'))
            in_condition = true;
        if (next == text)
            continue;
        if (depth <= 0 && !in_condition && *next != '@' && text[-1] != '@') {
            strlist_add_owned(words, xstrndup(start, (size_t)(text - start)));
            start = next;
        }
        text = next - 1;
    }
    if (*start)
        strlist_add(words, start);
}

/* Whether the colon joins two names with the same letters before their number, as in n1:n4. */
static bool is_range_colon(const char *line, const char *colon)
{
    const char *first = colon;
    size_t stem;

    while (first > line && !strchr(",@", first[-1]))
        first--;
    stem = strcspn(first, TEXT_DIGITS);
    return first + stem < colon && strncmp(first, colon + 1, stem) == 0 &&
           strspn(colon + 1 + stem, TEXT_DIGITS);
}

void range_cut_line(char *line, bool is_excluded)
{
    const char *end = line + strcspn(line, "=!" TEXT_BLANKS);
    bool excludes = is_excluded || *line == '-' || memmem(line, (size_t)(end - line), ",-", 2);

    for (const char *colon = line; (colon = range_find_outside(colon, ':')) && colon < end;
         colon++) {
        if (!colon[1] || strchr(TEXT_BLANKS, colon[1]) ||
            (!excludes && !is_range_colon(line, colon))) {
            line[colon - line] = '\0';
            break;
        }
    }
    for (char *mark = line; (mark = strchr(mark, '#')); mark++) {
        if (mark == line || strchr(TEXT_BLANKS, mark[-1])) {
            *mark = '\0';
            return;
        }
    }
}
