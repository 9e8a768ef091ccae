#include "tools/frame/arguments.h"

#include <getopt.h>
#include <string.h>

#include "common/buffer.h"
#include "common/suggest.h"
#include "common/text.h"

static int refuse_unknown(const struct flags *known, const char *word, struct error *err)
{
    struct suggestion near = { .typed = word + strspn(word, "-") };

    if (!text_starts_with(word, "--"))
        return error_set(err, ERR_USAGE,
                         "unknown flag -%c; a noderange that starts with '-' goes after '--'",
                         optopt);
    FOR_EACH (flag, known)
        if (flag->name)
            suggestion_offer(&near, flag->name);
    return error_set(err, ERR_USAGE, "unknown flag %.100s%s", word, suggestion_text(&near).text);
}

static int take_flag(struct arguments *arguments, const struct flags *known, int key,
                     const char *word, struct error *err)
{
    if (key == ':')
        return error_set(err, ERR_USAGE, "%s needs a value", word);
    if (key == '?' && optopt == '?')
        key = FLAG_HELP;
    FOR_EACH (flag, known) {
        if (flag->key != key)
            continue;
        if (flag->refusal)
            return error_set(err, ERR_REFUSED, "%s is not supported: %s",
                             key < FLAG_HELP ? (char[]){ '-', (char)key, '\0' } : word,
                             flag->refusal);
        *APPEND(&arguments->flags) =
            (struct given_flag){ key, flag->takes_value || flag->may_take_value ? optarg : NULL };
        return 0;
    }
    return refuse_unknown(known, word, err);
}

int arguments_parse(struct arguments *arguments, const struct flags *known, int argc, char **argv,
                    struct error *err)
{
    return arguments_parse_up_to(arguments, known, 0, argc, argv, err);
}

int arguments_parse_up_to(struct arguments *arguments, const struct flags *known, size_t last_word,
                          int argc, char **argv, struct error *err)
{
    struct option *options = xcalloc(known->count + 1, sizeof(*options)), *next = options;
    struct buffer letters = { 0 };
    int result = 0, key;

    *arguments = (struct arguments){ 0 };
    buffer_add_text(&letters, "-:"); /* words come back in order, and getopt stays silent */
    FOR_EACH (flag, known) {
        int value = flag->may_take_value ? optional_argument : flag->takes_value;

        if (flag->key < FLAG_HELP)
            buffer_printf(&letters, "%c%.*s", flag->key, value, "::");
        if (flag->name)
            *next++ = (struct option){ flag->name, value, NULL, flag->key };
    }
    optind = 0;
    while (result == 0 && (!last_word || arguments->words.count < last_word) &&
           (key = getopt_long(argc, argv, letters.data, options, NULL)) != -1) {
        if (key == 1)
            *APPEND(&arguments->words) = optarg;
        else
            result = take_flag(arguments, known, key, argv[optind - 1], err);
    }
    for (int i = optind; i < argc; i++)
        *APPEND(&arguments->words) = argv[i];
    buffer_free(&letters);
    free(options);
    return result;
}

void arguments_free(struct arguments *arguments)
{
    free(arguments->flags.items);
    free(arguments->words.items);
    *arguments = (struct arguments){ 0 };
}

bool flag_given(const struct arguments *arguments, int key)
{
    FOR_EACH (flag, &arguments->flags)
        if (flag->key == key)
            return true;
    return false;
}

const char *flag_value(const struct arguments *arguments, int key)
{
    const char *value = NULL;

    FOR_EACH (flag, &arguments->flags)
        if (flag->key == key)
            value = flag->value;
    return value;
}

int flags_exclude(const struct arguments *arguments, const char *letters, struct error *err)
{
    char first = '\0';

    for (; *letters; letters++) {
        if (!flag_given(arguments, *letters))
            continue;
        if (first)
            return error_set(err, ERR_USAGE, "-%c and -%c do not go together", first, *letters);
        first = *letters;
    }
    return 0;
}

int words_expect(const struct arguments *arguments, size_t fewest, size_t most, const char *what,
                 struct error *err)
{
    if (arguments->words.count < fewest)
        return error_set(err, ERR_USAGE, "give %s", what);
    if (arguments->words.count > most)
        return error_set(err, ERR_USAGE, "'%.100s' is one argument too many",
                         arguments->words.items[most]);
    return 0;
}
