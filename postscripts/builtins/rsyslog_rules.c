#include "postscripts/builtins/rsyslog_rules.h"

#include <string.h>

#include "common/buffer.h"
#include "common/text.h"

#define EVERYTHING "*.*"
#define PORT "514"

/* Returns the length of the comment that starts at "text", or 0. A slash and a star start a comment
 * only after whitespace, because they also occur in paths. */
static size_t comment_length(const char *text, bool follows_space)
{
    const char *end;

    if (*text == '#')
        return strcspn(text, "\n");
    if (!follows_space || !text_starts_with(text, "/*"))
        return 0;
    end = strstr(text + 2, "*/");
    return end ? (size_t)(end - text) + 2 : strlen(text);
}

static size_t string_length(const char *text)
{
    size_t length = 1;

    while (text[length] && text[length] != '\n' && text[length] != *text)
        length += text[length] == '\\' && text[length + 1] ? 2 : 1;
    return length + (text[length] == *text);
}

/* Returns true if the statement so far is a condition or a selector that still lacks its action. */
static bool continues_on_next_line(const char *statement)
{
    if (*statement == '$')
        return false;
    if (text_starts_with(statement, "if") && !strstr(statement, "then"))
        return true;
    return text_ends_with(statement, "then") || text_ends_with(statement, "else") ||
           text_ends_with(statement, "\"") ||
           (strchr(statement, '.') && !strpbrk(statement, "/@:(~?") &&
            !text_ends_with(statement, "stop"));
}

/* Appends one statement to *statement, and returns where the next one starts. */
static const char *read_statement(const char *text, struct buffer *statement)
{
    bool follows_space = true;
    int depth = 0;

    while (*text &&
           (*text != '\n' || depth > 0 || continues_on_next_line(buffer_text(statement)))) {
        size_t length = comment_length(text, follows_space);

        follows_space = length || strchr(TEXT_BLANKS, *text);
        if (!length)
            length = strchr("\"'", *text) ? string_length(text) : 1;
        if (!follows_space) {
            depth += (*text == '(' || *text == '{') - (*text == ')' || *text == '}');
            buffer_add(statement, text, length);
        }
        text += length;
    }
    return text + (*text == '\n');
}

void rsyslog_statements(const char *text, struct strlist *statements)
{
    bool is_default_set = true;

    while (text_is_set(text)) {
        struct buffer statement = { 0 };
        const char *words;

        text = read_statement(text, &statement);
        words = buffer_text(&statement);
        if (strncasecmp(words, "$RuleSet", strlen("$RuleSet")) == 0)
            is_default_set = text_equal_nocase(words, "$RuleSetRSYSLOG_DefaultRuleset");
        else if (*words && is_default_set)
            strlist_add(statements, words);
        buffer_free(&statement);
    }
}

/* Returns the host of a legacy action, or NULL if it uses another port. The form is "@HOST", or
 * "@@HOST" for TCP, with an optional "(OPTIONS)" before the host and ":PORT;TEMPLATE" after it. */
static char *receiver_of_old_form(const char *action)
{
    const char *host = action + strspn(action, "@"), *rest;
    size_t length;
    bool is_bracketed;

    if (*host == '(' && strchr(host, ')'))
        host = strchr(host, ')') + 1;
    is_bracketed = *host == '[';
    host += is_bracketed;
    length = strcspn(host, is_bracketed ? "]" : ":;");
    rest = host + length + (host[length] == ']');
    if (text_starts_with(rest, ":" PORT))
        rest += strlen(":" PORT);
    return !*rest || *rest == ';' ? xstrndup(host, length) : NULL;
}

/* Returns the start of a parameter's quoted value, or NULL. Whitespace has been removed, so a name
 * follows either the opening parenthesis or the closing quote of another value. */
static const char *parameter(const char *action, const char *name_and_quote)
{
    for (const char *at = action; (at = strcasestr(at + 1, name_and_quote));)
        if (strchr("(\"", at[-1]))
            return at + strlen(name_and_quote);
    return NULL;
}

static char *receiver_of_action(const char *action)
{
    const char *host = parameter(action, "target=\""), *port = parameter(action, "port=\"");

    if (!host || !parameter(action, "type=\"omfwd\"") ||
        (port && !text_starts_with(port, PORT "\"")))
        return NULL;
    return xstrndup(host, strcspn(host, "\""));
}

char *rsyslog_receiver(const char *statement)
{
    const char *action =
        statement + (text_starts_with(statement, EVERYTHING) ? strlen(EVERYTHING) : 0);

    if (*action == '@')
        return receiver_of_old_form(action);
    return text_starts_with(action, "action(") ? receiver_of_action(action) : NULL;
}
