#include "postscripts/network/persist/interfaces_file.h"

#include <string.h>

#include "common/text.h"
#include "postscripts/system/textfile.h"

#define RELEASED "#railyard# "
#define SOURCE_LINE "source " INTERFACES_OWN_FILE "\n"

enum { MOST_FILES = 1000 };

struct interfaces_parser {
    const struct profiles *profiles;
    struct strlist *sources;
    struct buffer out;
    bool releasing; /* inside a stanza that is being commented out */
    bool concerned;
};

/* True if Railyard replaces the stanza of this name. An alias such as "eth0:1" is a further address
 * of eth0. It stays, unless eth0 becomes a member of a bond or bridge, which cannot keep it. */
static bool is_owned(struct interfaces_parser *reader, const char *name)
{
    char *link = xstrndup(name, strcspn(name, ":"));
    const struct profile *profile = strlen(link) < sizeof(struct ifname)
                                        ? profiles_find(reader->profiles, ifname_of(link))
                                        : NULL;

    free(link);
    reader->concerned = reader->concerned || profile;
    return profile && !profile->foreign &&
           (!strchr(name, ':') || ifname_is_set(profile->link.master));
}

static void add_commented(struct buffer *out, const char *line, size_t length)
{
    for (size_t at = 0; at < length; at++) {
        if (at == 0 || line[at - 1] == '\n')
            buffer_add_text(out, RELEASED);
        buffer_add_char(out, line[at]);
    }
}

/* Handles a line such as "auto a b". Returns true if it names a link that Railyard owns, and then
 * writes a new line for the other links. */
static bool release_names(struct interfaces_parser *reader, const struct strlist *words)
{
    struct strlist others = { 0 };
    bool ours;

    for (size_t i = 1; i < words->count; i++)
        if (!is_owned(reader, words->items[i]))
            strlist_add(&others, words->items[i]);
    ours = others.count + 1 < words->count;
    if (ours && others.count) {
        char *names = strlist_join(&others, " ");

        buffer_printf(&reader->out, "%s %s\n", words->items[0], names);
        free(names);
    }
    strlist_free(&others);
    return ours;
}

static bool releases_line(struct interfaces_parser *reader, const struct strlist *words)
{
    const char *first = words->count ? words->items[0] : "#",
               *second = words->count > 1 ? words->items[1] : "";
    bool names_links = text_equal(first, "auto") || text_starts_with(first, "allow-");

    if (*first == '#')
        return false;
    if (text_equal(first, "iface"))
        reader->releasing = is_owned(reader, second);
    else if (names_links || text_starts_with(first, "source") || text_equal(first, "mapping") ||
             text_equal(first, "rename") || text_equal(first, "no-auto-down") ||
             text_equal(first, "no-scripts"))
        reader->releasing = false;
    if (text_starts_with(first, "source"))
        strlist_addf(reader->sources, "%s%s", second, text_equal(first, "source") ? "" : "/*");
    return names_links ? release_names(reader, words) : reader->releasing;
}

/* Returns the length of the line, including the lines that a backslash joins to it. */
static size_t line_length(const char *text)
{
    size_t length = strcspn(text, "\n");

    while (text[length] && length && text[length - 1] == '\\' && text[strspn(text, " \t")] != '#')
        length += 1 + strcspn(text + length + 1, "\n");
    return length + (text[length] == '\n');
}

char *interfaces_release_text(const char *text, const struct profiles *profiles,
                              struct strlist *sources, bool *concerned)
{
    struct interfaces_parser reader = { profiles, sources };

    for (size_t length; *text; text += length) {
        struct strlist words = { 0 };
        char *line = xstrndup(text, length = line_length(text));

        strlist_split(&words, line, TEXT_BLANKS "\\");
        if (text_equal(line, SOURCE_LINE))
            reader.concerned = true; /* the line is added again at the end */
        else if (releases_line(&reader, &words))
            add_commented(&reader.out, line, length);
        else
            buffer_add_text(&reader.out, line);
        strlist_free(&words);
        free(line);
    }
    *concerned = *concerned || reader.concerned;
    return buffer_take(&reader.out);
}

static void add_sources(const char *from, const struct strlist *patterns, struct strlist *paths)
{
    struct strlist found = { 0 };

    FOR_EACH (pattern, patterns) {
        char *full = **pattern == '/'
                         ? xstrdup(*pattern)
                         : xasprintf("%.*s%s", (int)(basename(from) - from), from, *pattern);

        textfile_match(full, &found);
        free(full);
    }
    FOR_EACH (path, &found)
        if (!text_equal(*path, INTERFACES_OWN_FILE) && paths->count < MOST_FILES)
            strlist_add_once(paths, *path);
    strlist_free(&found);
}

static int release_file(size_t at, struct strlist *paths, const struct profiles *profiles,
                        struct config_edits *edits, bool *concerned, struct error *err)
{
    struct strlist patterns = { 0 };
    char *old, *new, *whole;
    int result;

    if (textfile_read(paths->items[at], &old, err) < 0)
        return -1;
    if (!old)
        return 0;
    new = interfaces_release_text(old, profiles, &patterns, concerned);
    whole = at == 0 && profiles->count
                ? xasprintf("%s%s" SOURCE_LINE, new, !*new || text_ends_with(new, "\n") ? "" : "\n")
                : xstrdup(new);
    result = edits_ensure_file(edits, paths->items[at], whole, 0644, (struct ifname){ 0 }, err);
    add_sources(paths->items[at], &patterns, paths);
    strlist_free(&patterns);
    free(old);
    free(new);
    free(whole);
    return result;
}

static int release_all(const struct profiles *profiles, struct config_edits *edits, bool *concerned,
                       struct error *err)
{
    struct strlist paths = { 0 };
    int result = 0;

    strlist_add(&paths, INTERFACES);
    for (size_t at = 0; result == 0 && at < paths.count; at++)
        result = release_file(at, &paths, profiles, edits, concerned, err);
    strlist_free(&paths);
    return result;
}

bool interfaces_concern(const struct profiles *profiles)
{
    struct config_edits unused = { 0 };
    struct error err;
    bool concerned = false;

    /* A file that cannot be read may concern us. Planning the edits then reports the error. */
    if (release_all(profiles, &unused, &concerned, &err) < 0)
        concerned = true;
    edits_free(&unused);
    return concerned;
}

int interfaces_release(const struct profiles *profiles, struct config_edits *edits,
                       struct error *err)
{
    bool concerned = false;

    return release_all(profiles, edits, &concerned, err);
}
