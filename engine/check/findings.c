#include "common/text.h"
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

void findings_free(struct findings *findings)
{
    struct finding *next = findings->first;

    HASH_CLEAR(hh, findings->first);
    while (next) {
        struct finding *finding = next;

        next = finding->hh.next;
        strlist_free(&finding->objects);
        free(finding->text);
        free(finding);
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
