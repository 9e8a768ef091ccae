#include "tools/cli/arguments.h"

#include <getopt.h>
#include <string.h>

#include "common/buffer.h"
#include "common/suggest.h"
#include "common/text.h"

bool flag_has_letter(const struct flag *flag)
{
    return flag->key < FLAG_JSON;
}

const struct flag *flags_find(const struct flags *known, int key)
{
    FOR_EACH (flag, known)
        if (flag->key == key)
            return flag;
    return NULL;
}

/* Finds the long flag that is closest to a mistyped one, such as --canry=1 or -json. */
static struct suggestion nearest_flag(const struct flags *known, const char *word)
{
    const char *name = word + strspn(word, "-");
    char *typed = xstrndup(name, strcspn(name, "="));
    struct suggestion near = { .typed = typed };

    FOR_EACH (flag, known)
        if (flag->name && !flag->refusal)
            suggestion_offer(&near, flag->name);
    free(typed);
    near.typed = NULL;
    return near;
}

static int refuse_mistyped(const char *word, const char *meant, struct error *err)
{
    return error_set(err, ERR_USAGE, "unknown flag %.100s; did you mean --%s?", word, meant);
}

/* Fails with "complaint", which it takes over, followed by "advice". */
static int refuse_foreign(struct arguments *arguments, enum error_kind kind, char *complaint,
                          const char *advice, struct error *err)
{
    arguments->foreign_flag = complaint;
    return error_set(err, kind, "%s%s", complaint, advice);
}

static int refuse_unknown(struct arguments *arguments, const struct flags *known, const char *word,
                          struct error *err)
{
    const char *meant = nearest_flag(known, word).best;

    if (!text_starts_with(word, "--"))
        return refuse_foreign(arguments, ERR_USAGE, xasprintf("unknown flag -%c", optopt),
                              "; a noderange that starts with '-' goes after '--'", err);
    if (optopt)
        return error_set(err, ERR_USAGE, "%.*s takes no value", (int)strcspn(word, "="), word);
    return meant ? refuse_mistyped(word, meant, err)
                 : refuse_foreign(arguments, ERR_USAGE, xasprintf("unknown flag %.100s", word), "",
                                  err);
}

/* Improves the error for a long flag that was typed with one dash. getopt reads -dry-run letter by
 * letter, and would complain about -d. */
static void blame_missing_dash(struct arguments *arguments, const struct flags *known,
                               const char *word, struct error *err)
{
    struct suggestion near = nearest_flag(known, word);

    if (near.best && !near.distance && !text_starts_with(word, "--")) {
        refuse_mistyped(word, near.best, err);
        free(arguments->foreign_flag);
        arguments->foreign_flag = NULL;
    }
}

static int take_flag(struct arguments *arguments, const struct flags *known, int key,
                     const char *word, struct error *err)
{
    const struct flag *flag = flags_find(known, key == '?' && optopt == '?' ? 'h' : key);

    if (key == ':')
        return error_set(err, ERR_USAGE, "%s needs a value", word);
    if (!flag)
        return refuse_unknown(arguments, known, word, err);
    if (flag->refusal) {
        char *complaint = text_starts_with(word, "--")
                              ? xasprintf("--%s is not supported: %s", flag->name, flag->refusal)
                              : xasprintf("-%c is not supported: %s", key, flag->refusal);

        return refuse_foreign(arguments, ERR_REFUSED, complaint, "", err);
    }
    *APPEND(&arguments->flags) = (struct given_flag){ flag->key, flag->value ? optarg : NULL };
    return 0;
}

int arguments_parse(struct arguments *arguments, const struct flags *known, size_t last_word,
                    int argc, char **argv, struct error *err)
{
    struct option *options = xcalloc(known->count + 1, sizeof(*options)), *next = options;
    struct buffer letters = { 0 };
    int result = 0, key;

    *arguments = (struct arguments){ 0 };
    buffer_add_text(&letters, "-:"); /* return words in order, and let getopt print no errors */
    FOR_EACH (flag, known) {
        int value = flag->refusal || flag->value_is_optional ? optional_argument
                    : flag->value                            ? required_argument
                                                             : no_argument;

        if (flag_has_letter(flag))
            buffer_printf(&letters, "%c%.*s", flag->key, value, "::");
        if (flag->name)
            *next++ = (struct option){ flag->name, value, NULL, flag->key };
    }
    optind = 0;
    for (int at = 1; result == 0 && (!last_word || arguments->words.count < last_word) &&
                     (key = getopt_long(argc, argv, letters.data, options, NULL)) != -1;
         at = optind) {
        if (key == 1)
            *APPEND(&arguments->words) = optarg;
        else
            result = take_flag(arguments, known, key, argv[at], err);
        if (result < 0)
            blame_missing_dash(arguments, known, argv[at], err);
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
    free(arguments->foreign_flag);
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

int flag_number(const struct arguments *arguments, int key, const char *name, unsigned long lowest,
                unsigned long highest, unsigned long *number, struct error *err)
{
    const char *text = flag_value(arguments, key);

    if (text && !text_to_number(text, lowest, highest, number))
        return error_set(err, ERR_USAGE, "%s takes a number from %lu to %lu, not '%.100s'", name,
                         lowest, highest, text);
    return 0;
}

int flags_exclude(const struct arguments *arguments, const char *letters, struct error *err)
{
    char first = '\0';

    for (; *letters; letters++) {
        if (!flag_given(arguments, *letters))
            continue;
        if (first)
            return error_set(err, ERR_USAGE, "-%c and -%c cannot be used together", first,
                             *letters);
        first = *letters;
    }
    return 0;
}

int words_expect(const struct arguments *arguments, size_t fewest, size_t most, const char *what,
                 struct error *err)
{
    if (arguments->words.count < fewest)
        return error_set(err, ERR_USAGE, "missing argument: give %s", what);
    if (arguments->words.count > most)
        return error_set(err, ERR_USAGE, "unexpected argument '%.100s'",
                         arguments->words.items[most]);
    return 0;
}
