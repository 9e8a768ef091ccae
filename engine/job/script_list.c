#include "engine/job/script_list.h"

#include <string.h>

#include "common/text.h"

/* Appends the value of the variable at "dollar" to *word, and returns a pointer to the last
 * character consumed. A "$" that is not followed by a name is literal. */
static const char *expand(const char *dollar, const struct pairs *variables, struct buffer *word)
{
    const char *end = dollar;
    char *name = text_take_variable(&end);
    const char *value = name ? pairs_get(variables, name) : "$";

    buffer_add_text(word, value ? value : "");
    free(name);
    return end == dollar ? dollar : end - 1;
}

static int split_entry(const char *entry, const struct pairs *variables, struct strlist *words,
                       struct error *err)
{
    struct buffer word = { 0 };
    bool quoted = false; /* so that "" is a word */
    char quote = '\0';

    for (const char *c = entry; *c; c++) {
        if (*c == quote) {
            quote = '\0';
        } else if (*c == '$' && quote != '\'') {
            c = expand(c, variables, &word);
        } else if (!quote && (*c == '"' || *c == '\'')) {
            quote = *c;
            quoted = true;
        } else if (quote || !strchr(TEXT_BLANKS, *c)) {
            buffer_add_char(&word, *c);
        }
        if (!quote && (!c[1] || strchr(TEXT_BLANKS, c[1])) && (word.length || quoted)) {
            strlist_add_owned(words, buffer_take(&word));
            quoted = false;
        }
    }
    buffer_free(&word);
    /* Only the name is shown, since an argument may be a secret. */
    if (quote)
        return error_set(
            err, ERR_INPUT,
            "a %c is not closed in the arguments of %.*s; a comma always ends a script", quote,
            (int)strcspn(entry, TEXT_BLANKS), entry);
    return 0;
}

int script_list_add(struct job *job, const char *list, struct error *err)
{
    struct strlist entries = { 0 };
    int result = 0;

    strlist_split(&entries, list, ",");
    for (size_t i = 0; result == 0 && i < entries.count; i++) {
        struct strlist words = { 0 };

        result = split_entry(entries.items[i], &job->variables, &words, err);
        if (result == 0 && words.count)
            APPEND(&job->scripts)->words = words;
        else
            strlist_free(&words);
    }
    strlist_free(&entries);
    return result;
}
