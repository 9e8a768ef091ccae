/* The fuzz targets for the value of --since, and for the placeholders of --fold. */
#include <string.h>

#include "tests/fuzz/management.h"
#include "tools/cli/since.h"
#include "tools/remote/own_words.h"

/* A time that is taken must be read the same from the form in which JSON shows it. */
bool fuzz_since(const struct buffer *input)
{
    time_t since = 0, again = 0;
    char shown[64];
    struct tm utc;

    if (!taken(since_parse(buffer_text(input), &since, &why) == 0))
        return false;
    REQUIRE(gmtime_r(&since, &utc));
    if (utc.tm_year + 1900 < 1000 || utc.tm_year + 1900 > 9999)
        return true;
    REQUIRE(strftime(shown, sizeof(shown), "%FT%T+0000", &utc));
    REQUIRE(since_parse(shown, &again, &why) == 0 && again == since);
    return true;
}

static const struct pair *placeholder_at(const struct pairs *words, const char *text)
{
    FOR_EACH (word, words)
        if (text_starts_with(text, word->name))
            return word;
    return NULL;
}

/* The parts are a node's output, name and address. Different outputs must never fold as one, so the
 * node's words must turn the folded text back into its output. */
bool fuzz_own_words(const struct buffer *input)
{
    struct buffer text = { 0 }, general = { 0 }, restored = { 0 };
    struct strlist used = { 0 };
    struct pairs words = { 0 };
    bool is_folded;

    buffer_add_text(&text, part_of(input, 0));
    pairs_set(&words, "<node>", part_of(input, 1));
    pairs_set(&words, "<ip>", part_of(input, 2));
    is_folded = own_words_replace(&words, &text, &general, &used);
    for (const char *next = buffer_text(&general); is_folded && *next;) {
        const struct pair *word = placeholder_at(&words, next);

        buffer_add(&restored, word ? word->value : next, word ? strlen(word->value) : 1);
        next += word ? strlen(word->name) : 1;
    }
    if (is_folded)
        REQUIRE_SAME(buffer_text(&restored), buffer_text(&text));
    buffer_free(&text);
    buffer_free(&general);
    buffer_free(&restored);
    strlist_free(&used);
    pairs_free(&words);
    return is_folded;
}
