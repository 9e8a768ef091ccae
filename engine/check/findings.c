#include <string.h>

#include "common/address.h"
#include "common/buffer.h"
#include "common/text.h"
#include "db/formats/host.h"
#include "db/objects/names.h"
#include "db/range/noderange.h"
#include "engine/check/check.h"

void findings_add(struct findings *findings, struct about about, const char *format, ...)
{
    struct finding *finding;
    struct strlist *objects;
    va_list args;
    char *text;

    va_start(args, format);
    text = xvasprintf(format, args);
    va_end(args);
    findings->reports++;
    HASH_FIND_STR(findings->first, text, finding);
    if (finding) {
        free(text);
    } else {
        finding = xmalloc(sizeof(*finding));
        *finding = (struct finding){ about.severity, about.kind, about.type, text };
        HASH_ADD_KEYPTR(hh, findings->first, text, strlen(text), finding);
    }
    objects = &finding->objects;
    if (!objects->count || !text_equal(objects->items[objects->count - 1], about.object))
        strlist_add(objects, about.object);
}

static void finding_free(struct finding *finding)
{
    strlist_free(&finding->objects);
    free(finding->text);
    free(finding);
}

void findings_free(struct findings *findings)
{
    struct finding *next = findings->first;

    HASH_CLEAR(hh, findings->first);
    while (next) {
        struct finding *finding = next;

        next = finding->hh.next;
        finding_free(finding);
    }
}

char *finding_line(const struct finding *finding)
{
    bool of_nodes = text_equal(finding->type, "node");
    char *names =
        of_nodes ? noderange_fold(&finding->objects) : strlist_join(&finding->objects, ",");
    char *line = xasprintf("%s%s%s: %s", of_nodes ? "" : finding->type, of_nodes ? "" : " ", names,
                           finding->text);

    free(names);
    return line;
}

void findings_faulty_nodes(const struct findings *findings, struct strlist *nodes)
{
    for (const struct finding *finding = findings->first; finding; finding = finding->hh.next)
        if (finding->severity == SEVERITY_FAULT && text_equal(finding->type, "node"))
            FOR_EACH (node, &finding->objects)
                strlist_add(nodes, *node);
    strlist_sort_unique(nodes);
}

/* An address in front of a "/" is a network's, and tells causes apart. */
static bool varies_by_node(struct db *db, const char *word, char next, const char *node)
{
    struct address address;
    struct error another_word;
    struct mac mac;

    return (next != '/' && address_parse(word, &address, &another_word) == 0) ||
           strstr(word, node) || (strchr(word, ':') && mac_parse(word, &mac, &another_word) == 0) ||
           db_row(db, type_table(TYPE_NODE), word);
}

static char *cause_of(const struct finding *finding, struct db *db)
{
    struct buffer cause = { 0 };

    buffer_printf(&cause, "%s ", finding->kind);
    for (const char *text = finding->text; *text;) {
        size_t length = strspn(text, TEXT_LETTERS TEXT_DIGITS "_-.:");
        char *word;

        while (length && strchr(".:", text[length - 1]))
            length--;
        word = xstrndup(text, length ? length : 1);
        buffer_add_text(&cause,
                        length && varies_by_node(db, word, text[length], finding->objects.items[0])
                            ? "?"
                            : word);
        text += strlen(word);
        free(word);
    }
    return buffer_take(&cause);
}

struct cause {
    char *text;
    struct {
        struct finding **items;
        size_t count;
    } findings;
    UT_hash_handle hh;
};

/* A few duplicates are more likely typos of their own, and each names another pair. */
static void join(struct findings *findings, const struct cause *cause)
{
    enum { MOST_DUPLICATES_APART = 4 };
    struct finding *first = cause->findings.items[0];
    char *text;

    if (cause->findings.count <=
        (text_starts_with(first->kind, "duplicate-") ? MOST_DUPLICATES_APART : 1))
        return;
    text = xasprintf("%s (that is %s; the others are alike)", first->text, first->objects.items[0]);
    for (size_t i = 1; i < cause->findings.count; i++) {
        struct finding *other = cause->findings.items[i];

        FOR_EACH (node, &other->objects)
            strlist_add(&first->objects, *node);
        HASH_DEL(findings->first, other);
        finding_free(other);
    }
    strlist_sort_unique(&first->objects);
    free(first->text);
    first->hh.key = first->text = text; /* its place in the order is all that counts from now on */
}

void findings_fold(struct findings *findings, struct db *db)
{
    struct cause *causes = NULL, *cause;

    for (struct finding *finding = findings->first; finding; finding = finding->hh.next) {
        char *text =
            text_equal(finding->type, "node") ? cause_of(finding, db) : xstrdup(finding->text);

        HASH_FIND_STR(causes, text, cause);
        if (!cause) {
            cause = xcalloc(1, sizeof(*cause));
            cause->text = xstrdup(text);
            HASH_ADD_KEYPTR(hh, causes, cause->text, strlen(text), cause);
        }
        *APPEND(&cause->findings) = finding;
        free(text);
    }
    cause = causes;
    HASH_CLEAR(hh, causes);
    for (struct cause *next; cause; cause = next) {
        next = cause->hh.next;
        join(findings, cause);
        free(cause->findings.items);
        free(cause->text);
        free(cause);
    }
}
