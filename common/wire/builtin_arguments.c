#include "common/wire/builtin_arguments.h"

#include <string.h>

#include "common/option_reader.h"
#include "common/suggest.h"
#include "common/text.h"

enum { FIRST_OPTION = OPTION_OTHER + 1 };

/* A row's options in the form that getopt_long takes. */
struct parser {
    const struct builtin *builtin;
    struct strlist spellings; /* Each option's name is here with its dashes. */
    struct option options[BUILTIN_MAX_OPTIONS + 1];
};

static void parser_init(struct parser *parser, const struct builtin *builtin)
{
    *parser = (struct parser){ .builtin = builtin };
    for (int i = 0; i < BUILTIN_MAX_OPTIONS && builtin->options[i].form; i++) {
        const char *form = builtin->options[i].form;
        size_t length = strcspn(form, " =");
        char *spelling = xstrndup(form, length);

        parser->options[i] =
            (struct option){ .name = spelling + strspn(spelling, "-"),
                             .has_arg = form[length] ? required_argument : no_argument,
                             .val = FIRST_OPTION + i };
        strlist_add_owned(&parser->spellings, spelling);
    }
}

static int refuse(const struct parser *parser, const char *word, struct error *err)
{
    struct suggestion near = { .typed = word };

    if (text_equal(word, "--dry-run") || text_equal(word, "--check") || text_equal(word, "--json"))
        return error_set(err, ERR_USAGE, "%s is for the whole run; give it to updatenode", word);
    if (!parser->spellings.count && !parser->builtin->operands.max)
        return error_set(err, ERR_USAGE, "unknown argument '%.100s'; it takes none", word);
    FOR_EACH (spelling, &parser->spellings)
        if (text_starts_with(*spelling, "--"))
            suggestion_offer(&near, *spelling);
    if (near.best)
        return error_set(err, ERR_USAGE, "unknown argument '%.100s'%s", word,
                         suggestion_text(&near).text);
    return error_set(err, ERR_USAGE, "unknown argument '%.100s'; see %s(8)", word,
                     parser->builtin->name);
}

/* Returns the index in the row of the option that was just read, or -1. */
static int option_index(const struct parser *parser, int found, const char *word)
{
    if (found != OPTION_OTHER)
        return found - FIRST_OPTION;
    for (int i = 0; parser->options[i].name; i++)
        if (parser->builtin->options[i].ignores_dashes &&
            text_equal(word + strspn(word, "-"), parser->options[i].name))
            return i;
    return -1;
}

static int check_value(const struct parser *parser, int index, const char *value, struct error *err)
{
    const struct builtin_option *option = &parser->builtin->options[index];
    const char *spelling = parser->spellings.items[index];
    unsigned long number;

    if (option->expects &&
        !(option->is_full_path ? *value == '/'
                               : text_to_number(value, option->min, option->max, &number)))
        return error_set(err, ERR_USAGE, "%s takes %s, not '%.100s'", spelling, option->expects,
                         value);
    if (parser->options[index].has_arg && !*value)
        return error_set(err, ERR_USAGE, "%s needs a value", spelling);
    return 0;
}

static bool is_choice(const struct builtin_operands *rule, const char *word)
{
    for (size_t i = 0; i < BUILTIN_MAX_CHOICES; i++)
        if (text_equal(rule->choices[i], word))
            return true;
    return !rule->choices[0];
}

static int check_operands(const struct parser *parser, const struct strlist *operands,
                          struct error *err)
{
    const struct builtin_operands *rule = &parser->builtin->operands;
    bool fits = operands->count >= rule->min;

    for (size_t i = 0; i < operands->count; i++) {
        if (i >= rule->max || !is_choice(rule, operands->items[i]))
            return refuse(parser, operands->items[i], err);
        fits = fits && (!rule->is_full_path || *operands->items[i] == '/');
    }
    if (fits)
        return 0;
    if (rule->hint)
        return error_set(err, ERR_USAGE, "%s", rule->hint);
    return error_set(err, ERR_USAGE, "an argument is missing or wrong; see %s(8)",
                     parser->builtin->name);
}

int builtin_arguments_parse(const struct builtin *builtin, const struct strlist *words,
                            struct builtin_arguments *arguments, struct error *err)
{
    struct parser parser;
    struct option_reader reader = { .words = words->items,
                                    .count = (int)words->count,
                                    .options = parser.options };
    const char *unknown = NULL;
    int result = 0;

    *arguments = (struct builtin_arguments){ 0 };
    parser_init(&parser, builtin);
    for (int found; (found = option_next(&reader)) != OPTION_END;) {
        int index = option_index(&parser, found, reader.word);

        if (index >= 0) {
            pairs_set(&arguments->options, parser.options[index].name, reader.value);
            if (result == 0)
                result = check_value(&parser, index, reader.value, err);
        } else if (*reader.word != '-') {
            strlist_add(&arguments->operands, reader.word);
        } else if (!unknown) {
            unknown = reader.word;
        }
    }
    /* An unknown option is reported first, since it may be why other words are out of place. */
    if (unknown)
        result = refuse(&parser, unknown, err);
    else if (result == 0)
        result = check_operands(&parser, &arguments->operands, err);
    strlist_free(&parser.spellings);
    return result;
}

void builtin_arguments_free(struct builtin_arguments *arguments)
{
    pairs_free(&arguments->options);
    strlist_free(&arguments->operands);
}

const char *builtin_option(const struct builtin_arguments *arguments, const char *name)
{
    return pairs_get(&arguments->options, name);
}
