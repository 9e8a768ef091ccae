#include "tools/remote/own_words.h"

#include <string.h>

#include "common/address.h"
#include "common/nic/column.h"
#include "common/text.h"
#include "db/cluster/cluster.h"

/* Every placeholder starts with one of these. */
static const char *const beginnings[] = { "<node>", "<shortname>", "<ip>",  "<ip#",    "<bmc>",
                                          "<bmc#",  "<mac>",       "<mac#", "<nicips." };

/* Adds a value such as "10.0.0.1|FD00::1/64", spelt as the node's programs would print it. */
static void add_value(struct pairs *words, const char *attribute, const char *value)
{
    struct strlist parts = { 0 };

    strlist_split(&parts, value, "|");
    for (size_t i = 0; i < parts.count; i++) {
        char *word = parts.items[i];
        char *placeholder =
            i ? xasprintf("<%s#%zu>", attribute, i + 1) : xasprintf("<%s>", attribute);
        struct address address;
        struct error no_address;

        word[strcspn(word, "/!")] = '\0';
        if (address_parse(word, &address, &no_address) == 0)
            pairs_set(words, placeholder, address_text(&address).text);
        else if (*word)
            pairs_set(words, placeholder, strchr(word, ':') ? text_lower(word) : word);
        free(placeholder);
    }
    strlist_free(&parts);
}

/* A value that cannot be read is left out, which only keeps the node from being folded. */
static void add_addresses(struct object *node, struct pairs *words)
{
    static const char *const attributes[] = { "ip", "bmc", "mac" };
    struct nic_column nics = { 0 };
    struct error unreadable;
    const char *value;

    for (size_t i = 0; i < ARRAY_LENGTH(attributes); i++)
        if (node_value(node, attributes[i], &value, &unreadable) == 0)
            add_value(words, attributes[i], value);
    if (node_value(node, "nicips", &value, &unreadable) == 0)
        (void)nic_column_parse(value, &nics, &unreadable);
    FOR_EACH (cell, &nics) {
        char *attribute = xasprintf("nicips.%s", cell->nic);

        add_value(words, attribute, cell->value);
        free(attribute);
    }
    nic_column_free(&nics);
}

void own_words_read(struct db *db, const char *node, struct pairs *words)
{
    char *short_name = xstrndup(node, strcspn(node, "."));
    struct object object;

    pairs_set(words, "<node>", node);
    if (!text_equal(short_name, node) && short_name[strspn(short_name, TEXT_DIGITS)])
        pairs_set(words, "<shortname>", short_name);
    free(short_name);
    if (!db)
        return;
    object_open(&object, db, TYPE_NODE, node);
    add_addresses(&object, words);
    object_close(&object);
}

static bool is_among(char c, const char *set)
{
    return c && strchr(set, c);
}

static bool is_in_word(char c)
{
    return is_among(c, TEXT_LETTERS TEXT_DIGITS "_");
}

/* True if the character beside a word, and the one beyond that, make it part of a longer name or
 * address: n1-2 is not n1, but n1-ib0, n1.example.com and 10.0.0.1:22 name the node. */
static bool is_continued(const char *word, char beside, char beyond, bool at_end)
{
    if (beside == ':')
        return strchr(word, ':') && is_among(beyond, TEXT_HEX_DIGITS ":");
    if (beside == '.' || beside == '-')
        return is_among(beyond, TEXT_DIGITS) && (at_end || is_among(*word, TEXT_DIGITS));
    return is_in_word(beside);
}

static char char_at(const struct buffer *text, size_t at)
{
    if (at >= text->length) /* This includes a place before the start, which has wrapped around. */
        return '\0';
    return text->data[at];
}

/* Returns the longest of the words that stands at this place as a whole, or NULL. */
static const struct pair *word_at(const struct pairs *words, const struct buffer *text, size_t at)
{
    const struct pair *found = NULL;

    FOR_EACH (word, words) {
        size_t length = *word->value == text->data[at] ? strlen(word->value) : 0, end = at + length;

        if (length && end <= text->length && memcmp(text->data + at, word->value, length) == 0 &&
            !is_continued(word->value, char_at(text, at - 1), char_at(text, at - 2), false) &&
            !is_continued(word->value, char_at(text, end), char_at(text, end + 1), true) &&
            (!found || length > strlen(found->value)))
            found = word;
    }
    return found;
}

bool own_words_replace(const struct pairs *words, const struct buffer *text, struct buffer *general,
                       struct strlist *used)
{
    size_t copied = 0;

    for (size_t i = 0; i < ARRAY_LENGTH(beginnings); i++)
        if (memmem(buffer_text(text), text->length, beginnings[i], strlen(beginnings[i])))
            return false;
    for (size_t at = 0; at < text->length;) {
        const struct pair *word = word_at(words, text, at);

        if (!word) {
            at++;
            continue;
        }
        buffer_add(general, text->data + copied, at - copied);
        buffer_add_text(general, word->name);
        strlist_add_once(used, word->name);
        at += strlen(word->value);
        copied = at;
    }
    buffer_add(general, buffer_text(text) + copied, text->length - copied);
    return used->count;
}
