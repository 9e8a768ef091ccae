/* Uses the command's own parser to find out what kind of word is at the cursor. candidates.c then
 * lists the words of that kind. */
#include "tools/cli/completion.h"

#include <stdio.h>
#include <string.h>

#include "common/buffer.h"
#include "common/text.h"
#include "engine/settings.h"
#include "tools/cli/candidates.h"
#include "tools/cli/subcommand.h"

/* Splits a line into words as the shell would, but expands nothing. The last word is the one at the
 * cursor, and may be empty. */
static void split_line(const char *line, struct strlist *words)
{
    struct buffer word = { 0 };
    bool in_word = false;
    char quote = '\0';

    for (; *line; line++) {
        bool is_blank = !quote && strchr(TEXT_BLANKS, *line);

        if (is_blank && in_word)
            strlist_add_owned(words, buffer_take(&word));
        else if (*line == '\\' && quote != '\'' && line[1])
            buffer_add_char(&word, *++line);
        else if (quote && *line == quote)
            quote = '\0';
        else if (!quote && strchr("'\"", *line))
            quote = *line;
        else if (!is_blank)
            buffer_add_char(&word, *line);
        in_word = !is_blank;
    }
    strlist_add_owned(words, buffer_take(&word));
}

static void complete_subcommands(struct candidates *candidates, const char *typed)
{
    const char *name;
    size_t position = 0;

    while ((name = subcommand_next_name(&position)))
        candidates_add(candidates, typed, name, "");
    if (*typed == '-')
        candidates_add_kind(candidates, "--help|--version", typed);
}

static void complete_flags(struct candidates *candidates, const struct flags *known,
                           const char *typed)
{
    FOR_EACH (flag, known) {
        if (flag->refusal)
            continue;
        if (flag_has_letter(flag))
            candidates_add(candidates, typed, "-", (char[]){ (char)flag->key, '\0' });
        if (flag->name)
            candidates_add(candidates, typed, "--", flag->name);
    }
}

static void complete_operand(struct candidates *candidates, const struct subcommand *subcommand,
                             const char *typed)
{
    size_t place = candidates->arguments->words.count - 1;
    struct strlist kinds = { 0 };

    strlist_split(&kinds, subcommand->operands, " .");
    if (place >= kinds.count && kinds.count && text_ends_with(subcommand->operands, "..."))
        place = kinds.count - 1;
    if (place < kinds.count)
        candidates_add_kind(candidates, kinds.items[place], typed);
    strlist_free(&kinds);
}

/* Returns the flag whose value is being typed, as the last word or as the end of it, or NULL. */
static const struct given_flag *flag_at_cursor(const struct arguments *arguments, const char *typed)
{
    FOR_EACH (flag, &arguments->flags)
        if (flag->value && strchr(flag->value, '\0') == strchr(typed, '\0'))
            return flag;
    return NULL;
}

static void complete_arguments(struct candidates *candidates, const struct subcommand *subcommand,
                               int argc, char **argv)
{
    const char *typed = argv[argc - 1];
    struct arguments arguments;
    struct flags known = { 0 };
    struct error unfinished;
    bool parses = subcommand_parse(subcommand, argc, argv, &arguments, &unfinished) == 0;
    const struct given_flag *given = flag_at_cursor(&arguments, typed);

    subcommand_flags(subcommand, &known);
    candidates->arguments = &arguments;
    if (given)
        candidates_add_kind(candidates, flags_find(&known, given->key)->value, given->value);
    else if (*typed == '-' &&
             (!subcommand->last_word || arguments.words.count <= subcommand->last_word))
        complete_flags(candidates, &known, typed);
    else if (parses && arguments.words.count)
        complete_operand(candidates, subcommand, typed);
    candidates->arguments = NULL;
    arguments_free(&arguments);
    free(known.items);
}

static void complete_line(struct candidates *candidates, const struct strlist *words)
{
    size_t first = !subcommand_find(basename(words->items[0]));
    const struct subcommand *subcommand =
        first < words->count ? subcommand_find(basename(words->items[first])) : NULL;

    if (first && words->count == 2)
        complete_subcommands(candidates, words->items[1]);
    else if (subcommand && words->count > first + 1)
        complete_arguments(candidates, subcommand, (int)(words->count - first),
                           words->items + first);
}

int completion_print(const char *line, const char *tail)
{
    struct candidates candidates = { 0 };
    struct strlist words = { 0 };
    struct settings settings;

    /* Errors would disturb the prompt, and commands and flags still complete. */
    struct error ignored;

    if (settings_load(&settings, &ignored) == 0)
        candidates.db = db_open(settings.state_dir, DB_READ, &ignored);
    split_line(line, &words);
    complete_line(&candidates, &words);
    strlist_sort_unique(&candidates.endings);
    FOR_EACH (ending, &candidates.endings)
        printf("%s%s\n", tail, *ending);
    db_close(candidates.db);
    strlist_free(&candidates.endings);
    strlist_free(&words);
    settings_free(&settings);
    return candidates.files ? COMPLETION_FILES : 0;
}
