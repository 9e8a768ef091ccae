/* issues.c - collects, merges and formats the issues that the checks find. The functions are
 * declared in check.h. */
#include <string.h>

#include "common/address.h"
#include "common/buffer.h"
#include "common/text.h"
#include "db/input/host.h"
#include "db/noderange/noderange.h"
#include "db/objects/names.h"
#include "engine/check/check.h"

void check_issues_add(struct check_issues *issues, struct issue_context issue_context,
                      const char *format, ...)
{
    struct check_issue *issue;
    struct strlist *objects;
    va_list args;
    char *text;

    va_start(args, format);
    text = xvasprintf(format, args);
    va_end(args);
    issues->reports++;
    HASH_FIND_STR(issues->first, text, issue);
    if (issue) {
        free(text);
    } else {
        issue = xmalloc(sizeof(*issue));
        *issue = (struct check_issue){ issue_context.severity, issue_context.kind,
                                       issue_context.type, text };
        HASH_ADD_KEYPTR(hh, issues->first, text, strlen(text), issue);
    }
    objects = &issue->objects;
    if (!objects->count || !text_equal(objects->items[objects->count - 1], issue_context.object))
        strlist_add(objects, issue_context.object);
}

static void check_issue_free(struct check_issue *issue)
{
    strlist_free(&issue->objects);
    free(issue->text);
    free(issue);
}

void check_issues_free(struct check_issues *issues)
{
    struct check_issue *next = issues->first;

    HASH_CLEAR(hh, issues->first);
    while (next) {
        struct check_issue *issue = next;

        next = issue->hh.next;
        check_issue_free(issue);
    }
}

char *check_issue_line(const struct check_issue *issue)
{
    bool of_nodes = text_equal(issue->type, "node");
    char *names = of_nodes ? noderange_fold(&issue->objects) : strlist_join(&issue->objects, ",");
    char *line = xasprintf("%s%s%s: %s", of_nodes ? "" : issue->type, of_nodes ? "" : " ", names,
                           issue->text);

    free(names);
    return line;
}

void check_issues_faulty_nodes(const struct check_issues *issues, const char *kind_suffix,
                               struct strlist *nodes)
{
    for (const struct check_issue *issue = issues->first; issue; issue = issue->hh.next)
        if (issue->severity == SEVERITY_FAULT && text_equal(issue->type, "node") &&
            text_ends_with(issue->kind, kind_suffix))
            FOR_EACH (node, &issue->objects)
                strlist_add(nodes, *node);
    strlist_sort_unique(nodes);
}

/* Returns true if a word of a message is specific to the node: an address, a MAC or a node name. An
 * address before a "/" is a network's, and distinguishes one cause from another. */
static bool varies_by_node(struct db *db, const char *word, char next, const char *node)
{
    struct address address;
    struct error another_word;
    struct mac mac;

    return (next != '/' && address_parse(word, &address, &another_word) == 0) ||
           strstr(word, node) || (strchr(word, ':') && mac_parse(word, &mac, &another_word) == 0) ||
           db_row(db, type_table(TYPE_NODE), word);
}

static char *cause_of(const struct check_issue *issue, struct db *db)
{
    struct buffer cause = { 0 };

    buffer_printf(&cause, "%s ", issue->kind);
    for (const char *text = issue->text; *text;) {
        size_t length = strspn(text, TEXT_LETTERS TEXT_DIGITS "_-.:");
        char *word;

        while (length && strchr(".:", text[length - 1]))
            length--;
        word = xstrndup(text, length ? length : 1);
        buffer_add_text(
            &cause,
            length && varies_by_node(db, word, text[length], issue->objects.items[0]) ? "?" : word);
        text += strlen(word);
        free(word);
    }
    return buffer_take(&cause);
}

struct cause {
    char *text;
    struct {
        struct check_issue **items;
        size_t count;
    } issues;
    UT_hash_handle hh;
};

/* Merges the issues that share a cause. A few duplicate addresses are left separate, since they are
 * probably separate typos and each message names a different pair. */
static void join(struct check_issues *issues, const struct cause *cause)
{
    enum { MOST_DUPLICATES_APART = 4 };
    struct check_issue *first = cause->issues.items[0];
    char *text;

    if (cause->issues.count <=
        (text_starts_with(first->kind, "duplicate-") ? MOST_DUPLICATES_APART : 1))
        return;
    text = xasprintf("%s (shown for %s; the others have the same problem)", first->text,
                     first->objects.items[0]);
    for (size_t i = 1; i < cause->issues.count; i++) {
        struct check_issue *other = cause->issues.items[i];

        FOR_EACH (node, &other->objects)
            strlist_add(&first->objects, *node);
        HASH_DEL(issues->first, other);
        check_issue_free(other);
    }
    strlist_sort_unique(&first->objects);
    free(first->text);
    first->hh.key = first->text = text; /* no longer looked up by key */
}

void check_issues_fold(struct check_issues *issues, struct db *db)
{
    struct cause *causes = NULL, *cause;

    for (struct check_issue *issue = issues->first; issue; issue = issue->hh.next) {
        char *text = text_equal(issue->type, "node") ? cause_of(issue, db) : xstrdup(issue->text);

        HASH_FIND_STR(causes, text, cause);
        if (!cause) {
            cause = xcalloc(1, sizeof(*cause));
            cause->text = xstrdup(text);
            HASH_ADD_KEYPTR(hh, causes, cause->text, strlen(text), cause);
        }
        *APPEND(&cause->issues) = issue;
        free(text);
    }
    cause = causes;
    HASH_CLEAR(hh, causes);
    for (struct cause *next; cause; cause = next) {
        next = cause->hh.next;
        join(issues, cause);
        free(cause->issues.items);
        free(cause->text);
        free(cause);
    }
}
