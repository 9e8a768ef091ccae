#include "engine/job/shell_text.h"

#include <string.h>

#include "common/strlist.h"
#include "common/text.h"

static bool is_one_of(const char *word, const char *const *words)
{
    while (*words && !text_equal(word, *words))
        words++;
    return *words;
}

static void advance(struct shell_text *script, size_t length)
{
    for (; length; length--)
        script->line += *script->next++ == '\n';
}

static void skip_here_document(struct shell_text *script)
{
    while (script->delimiter) {
        size_t length = strcspn(script->next, "\n");
        char *line = text_trimmed(script->next, length);

        if (!*script->next || text_equal(line, script->delimiter)) {
            free(script->delimiter);
            script->delimiter = NULL;
        }
        advance(script, length + (script->next[length] == '\n'));
        free(line);
    }
}

static void note_here_document(struct shell_text *script, const char *after_arrows)
{
    const char *start = after_arrows + strspn(after_arrows, "- \t'\"\\");
    size_t length = strcspn(start, TEXT_BLANKS "'\";&|<>)");

    free(script->delimiter);
    script->delimiter = length ? xstrndup(start, length) : NULL;
}

/* Returns the length of the command at script->next. It goes on over a line break inside quotes or
 * parentheses, and after a backslash, "|" or "&&". */
static size_t command_length(struct shell_text *script)
{
    const char *text = script->next, *c;
    unsigned parentheses = 0;
    bool continues = false;
    char quote = '\0';

    for (c = text; *c; c++) {
        bool is_open = parentheses || continues;

        if (*c == '\\' && quote != '\'' && c[1]) {
            c++;
        } else if (quote) {
            quote = (char)(*c == quote ? '\0' : quote);
        } else if (*c == '#' && c > text && strchr(TEXT_BLANKS, c[-1])) {
            if (!is_open)
                break;
            c += strcspn(c, "\n") - 1;
        } else if ((*c == '\n' || *c == ';') && !is_open) {
            break;
        } else if (!strchr(TEXT_BLANKS, *c)) {
            quote = (char)(strchr("'\"`", *c) ? *c : '\0');
            parentheses += *c == '(';
            parentheses -= *c == ')' && parentheses;
            continues = *c == '|' || (*c == '&' && c > text && c[-1] == '&');
            if (text_starts_with(c, "<<") && c[2] != '<' && !parentheses &&
                (c == text || c[-1] != '<'))
                note_here_document(script, c + 2);
        }
    }
    return (size_t)(c - text);
}

static void follow_nesting(struct shell_text *script, const char *command)
{
    static const char *const opens[] = { "if", "case", "for", "while", "until", "select", NULL };
    static const char *const closes[] = { "fi", "esac", "done", "}", NULL };
    static const char *const leads[] = { "then", "else", "do", "{", "&&", "||", "|", "!", NULL };
    struct strlist words = { 0 };
    bool starts_command = true;

    strlist_split(&words, command, TEXT_BLANKS);
    FOR_EACH (word, &words) {
        if (text_equal(*word, "{") || text_ends_with(*word, "){") ||
            (starts_command && is_one_of(*word, opens)))
            script->depth++;
        else if (word == words.items && is_one_of(*word, closes) && script->depth)
            script->depth--;
        starts_command = is_one_of(*word, leads) || text_ends_with(*word, ")");
    }
    strlist_free(&words);
}

char *shell_text_next(struct shell_text *script, struct shell_text_command *command)
{
    bool is_comment;
    size_t length;

    while (*script->next && strchr(TEXT_BLANKS ";", *script->next)) {
        advance(script, 1);
        if (script->next[-1] == '\n')
            skip_here_document(script);
    }
    if (!*script->next) {
        skip_here_document(script);
        return NULL;
    }
    is_comment = *script->next == '#';
    length = is_comment ? strcspn(script->next, "\n") : command_length(script);
    *command = (struct shell_text_command){ text_trimmed(script->next, length), script->line,
                                            script->depth };
    advance(script, length);
    if (!is_comment)
        follow_nesting(script, command->text);
    return command->text;
}
