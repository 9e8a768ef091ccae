#include "common/option_reader.h"

#include <stdbool.h>
#include <string.h>

#include "common/text.h"

static bool is_written_in_full(const struct option *option, const char *word)
{
    size_t length = strlen(option->name);

    if (length == 1)
        return word[0] == '-' && text_equal(word + 1, option->name);
    return text_starts_with(word, "--") && strcspn(word + 2, "=") == length &&
           text_starts_with(word + 2, option->name);
}

int option_next(struct option_reader *reader)
{
    const struct option *option = reader->options;
    char letters[] = "-:\0\0";
    int found;

    if (reader->position + 1 >= reader->count)
        return OPTION_END;
    reader->word = reader->words[reader->position + 1];
    reader->value = "";
    while (option->name && !is_written_in_full(option, reader->word))
        option++;
    if (!option->name) {
        reader->position++;
        return OPTION_OTHER;
    }
    if (!option->name[1]) {
        letters[2] = option->name[0];
        letters[3] = option->has_arg ? ':' : '\0';
    }
    /* Each call starts a new scan, so that no state stays in the C library between calls. */
    optind = 0;
    found = getopt_long(
        reader->count - reader->position, reader->words + reader->position, letters,
        (const struct option[]){ { option->name, option->has_arg, NULL, OPTION_OTHER }, { 0 } },
        NULL);
    reader->position += optind - 1;
    if (found == '?')
        return OPTION_OTHER;
    if (found != ':' && option->has_arg)
        reader->value = optarg;
    return option->val;
}
