#include "engine/filesync/synclist.h"

#include <string.h>

#include "common/environvar.h"
#include "common/text.h"
#include "db/input/input.h"

#define ARROW "->"
#define INCLUDE "#INCLUDE:"

enum { DEEPEST_INCLUDE = 16, MOST_RULES = 1000000, MOST_FILES = 10000 };

struct synclist_reader {
    struct sync_rules *rules;
    struct pairs variables;
    unsigned depth, files;
};

static const struct {
    const char *heading;
    enum manifest_entry_kind kind;
} sections[] = {
    { "EXECUTE:", ENTRY_RUN_CHANGED },
    { "EXECUTEALWAYS:", ENTRY_RUN_ALWAYS },
    { "APPEND:", ENTRY_APPEND },
    { "MERGE:", ENTRY_MERGE },
};

static int read_file(struct synclist_reader *reader, const char *path, struct error *err);

static int expand(const struct synclist_reader *reader, char **text, struct error *err)
{
    char *expanded = environvar_expand(*text, &reader->variables, err);

    if (!expanded)
        return -1;
    free(*text);
    *text = expanded;
    return 0;
}

/* Makes a word of the list into an absolute path. xCAT hands these words to root's shell, so lists
 * have quotes around them, and "~/". The line has been split already, so a variable's value cannot
 * add a word. */
static int resolve_path(const struct synclist_reader *reader, char **path, struct error *err)
{
    char *word = text_unquoted(*path);

    free(*path);
    *path = text_starts_with(word, "~/") ? xasprintf("/root%s", word + 1) : xstrdup(word);
    free(word);
    if (expand(reader, path, err) < 0)
        return -1;
    return **path == '/' ? 0
                         : error_set(err, ERR_INPUT,
                                     "'%.200s' does not start with /; paths must be absolute and "
                                     "must not contain whitespace",
                                     *path);
}

/* Returns the matching ")", or NULL. A noderange may contain parentheses of its own. */
static const char *closing_bracket(const char *opening)
{
    int depth = 0;

    for (const char *c = opening; *c; c++) {
        depth += (*c == '(') - (*c == ')');
        if (!depth)
            return c;
    }
    return NULL;
}

static int parse_target(const struct synclist_reader *reader, const char *text,
                        struct sync_rule *rule, struct error *err)
{
    size_t length;

    text += strspn(text, TEXT_BLANKS);
    if (*text == '(') {
        const char *end = closing_bracket(text);

        if (!end)
            return error_set(err, ERR_INPUT, "the noderange lacks its ')'");
        rule->range = text_trimmed(text + 1, (size_t)(end - text - 1));
        if (expand(reader, &rule->range, err) < 0)
            return -1;
        if (!*rule->range)
            return error_set(err, ERR_INPUT, "the noderange is empty");
        text = end + 1;
    }
    for (length = strlen(text); length && strchr(";" TEXT_BLANKS, text[length - 1]);)
        length--;
    rule->target = text_trimmed(text, length);
    if (!*rule->target || strpbrk(rule->target, TEXT_BLANKS) || strstr(rule->target, ARROW))
        return error_set(err, ERR_INPUT, "one target must follow the '" ARROW "'");
    return resolve_path(reader, &rule->target, err);
}

static int parse_rule(const struct synclist_reader *reader, char *line, struct sync_rule *rule,
                      struct error *err)
{
    char *arrow = strstr(line, ARROW);
    bool is_script = rule->kind >= ENTRY_RUN_CHANGED;

    if (arrow)
        *arrow = '\0';
    strlist_split(&rule->sources, line, TEXT_BLANKS);
    if (is_script && (arrow || rule->sources.count != 1))
        return error_set(err, ERR_INPUT,
                         "under EXECUTE: and EXECUTEALWAYS:, a line is one script's path; files to "
                         "copy come before the first section");
    if (!is_script && (!arrow || !rule->sources.count))
        return error_set(err, ERR_INPUT,
                         "expected 'SOURCE... -> TARGET', or EXECUTE:, EXECUTEALWAYS:, APPEND: or "
                         "MERGE:");
    FOR_EACH (source, &rule->sources)
        if (resolve_path(reader, source, err) < 0)
            return -1;
    return arrow ? parse_target(reader, arrow + strlen(ARROW), rule, err) : 0;
}

static int include(struct synclist_reader *reader, const char *from, const char *text,
                   struct error *err)
{
    char *name = text_trimmed(text, strcspn(text, "#"));
    char *path;
    int result;

    if (expand(reader, &name, err) < 0) {
        free(name);
        return -1;
    }
    path = xasprintf("%.*s%s", *name == '/' ? 0 : (int)(basename(from) - from), from, name);
    reader->depth++;
    result = reader->depth > DEEPEST_INCLUDE || ++reader->files > MOST_FILES
                 ? error_set(err, ERR_LIMIT, "lists include each other over %d deep, or too often",
                             DEEPEST_INCLUDE)
                 : read_file(reader, path, err);
    reader->depth--;
    free(name);
    free(path);
    return result;
}

static char *without_comment(const char *line)
{
    size_t length = 0;

    while (line[length] &&
           !(line[length] == '#' && (!length || strchr(TEXT_BLANKS, line[length - 1]))))
        length++;
    return text_trimmed(line, length);
}

static int take_text(struct synclist_reader *reader, const struct input *input, char *text,
                     enum manifest_entry_kind *section, struct error *err)
{
    struct sync_rule *rule;

    for (size_t i = 0; i < ARRAY_LENGTH(sections); i++) {
        if (text_equal_nocase(text, sections[i].heading)) {
            *section = sections[i].kind;
            return 0;
        }
    }
    if (reader->rules->count >= MOST_RULES)
        return error_set(err, ERR_LIMIT, "there are over %d lines", MOST_RULES);
    rule = APPEND(reader->rules);
    rule->kind = *section;
    rule->place = xasprintf("%s:%u", input->name, input->line);
    return parse_rule(reader, text, rule, err);
}

static int read_file(struct synclist_reader *reader, const char *path, struct error *err)
{
    enum manifest_entry_kind section = ENTRY_FILE;
    struct input input;
    int result = input_read(&input, path, err);
    const char *line;

    while (result == 0 && (line = input_line(&input))) {
        char *text = without_comment(line);

        line += strspn(line, TEXT_BLANKS);
        if (text_starts_with(line, INCLUDE))
            result = include(reader, path, line + strlen(INCLUDE), err);
        else if (*text)
            result = take_text(reader, &input, text, &section, err);
        if (result < 0 && (err->kind != ERR_LIMIT || !reader->depth))
            error_prefix(err, "%s:%u", path, input.line);
        free(text);
    }
    input_free(&input);
    return result;
}

int synclist_read(const char *path, const char *environvar, struct sync_rules *rules,
                  struct error *err)
{
    struct synclist_reader reader = { rules };
    int result;

    environvar_parse(environvar, &reader.variables);
    result = read_file(&reader, path, err);
    pairs_free(&reader.variables);
    return result;
}

void sync_rules_free(struct sync_rules *rules)
{
    FOR_EACH (rule, rules) {
        strlist_free(&rule->sources);
        free(rule->range);
        free(rule->target);
        free(rule->place);
    }
    free(rules->items);
    *rules = (struct sync_rules){ 0 };
}
