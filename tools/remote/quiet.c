#include "tools/remote/quiet.h"

#include <string.h>
#include <strings.h>

#include "common/text.h"

bool quiet_is_news(enum outcome outcome, bool cannot_compare)
{
    return outcome != OUTCOME_UNCHANGED && (outcome != OUTCOME_CHANGED || !cannot_compare);
}

/* True if the label starts the line or follows ": ", in any case. The lines are searched, and not
 * the script's details, because a site's own script can warn only by printing. */
static bool has_label(const char *line, const char *end, const char *label)
{
    size_t length = strlen(label);

    while (line && (size_t)(end - line) >= length) {
        if (strncasecmp(line, label, length) == 0)
            return true;
        line = memmem(line, (size_t)(end - line), ": ", 2);
        line = line ? line + 2 : NULL;
    }
    return false;
}

/* Lists, in sorted order, what a built-in has found to be right already. */
static void list_unchanged(const struct script_report *script, struct strlist *names)
{
    const json_t *subjects = json_object_get(script->details, "subjects");

    for (size_t i = 0; i < json_array_size(subjects); i++) {
        const json_t *subject = json_array_get(subjects, i);

        if (json_string_at(subject, "name") &&
            text_equal(json_string_at(subject, "result"), outcome_name(OUTCOME_UNCHANGED)))
            strlist_add(names, json_string_at(subject, "name"));
    }
    strlist_sort(names);
}

static bool describes_unchanged(const char *line, const char *end, const struct strlist *unchanged)
{
    static const char label[] = ": unchanged: ";
    const char *found = memmem(line, (size_t)(end - line), label, strlen(label));
    char *name = found ? xstrndup(line, (size_t)(found - line)) : NULL;
    bool describes = name && strlist_sorted_has(unchanged, name);

    free(name);
    return describes;
}

static bool tells_of_trouble(const char *line, const char *end)
{
    return has_label(line, end, "warning:") || has_label(line, end, "error:") ||
           has_label(line, end, "unmet:");
}

void quiet_select(const struct script_report *script, bool cannot_compare,
                  const struct buffer *output, struct buffer *selected)
{
    bool is_news =
        script->outcome != OUTCOME_SKIPPED && quiet_is_news(script->outcome, cannot_compare);
    const char *line = buffer_text(output), *last = line + output->length;
    struct strlist unchanged = { 0 };

    if (is_news)
        list_unchanged(script, &unchanged);
    while (line < last) {
        const char *newline = memchr(line, '\n', (size_t)(last - line));
        const char *end = newline ? newline + 1 : last;

        if (is_news ? !describes_unchanged(line, end, &unchanged) : tells_of_trouble(line, end))
            buffer_add(selected, line, (size_t)(end - line));
        line = end;
    }
    strlist_free(&unchanged);
}
