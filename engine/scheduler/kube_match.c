/* kube_match.c - decides which nodes a pod may run on, from the tolerations, node selector and
 * affinities in its spec. The functions are declared in kube.h. */
#include <errno.h>

#include "common/text.h"
#include "engine/scheduler/kube.h"

#define REQUIRED "requiredDuringSchedulingIgnoredDuringExecution"

bool kube_tolerates(const json_t *spec, const json_t *taint)
{
    FOR_EACH_JSON (toleration, kube_at(spec, "tolerations")) {
        const char *key = kube_text(toleration, "key"), *effect = kube_text(toleration, "effect");

        if ((!*effect || text_equal(effect, kube_text(taint, "effect"))) &&
            (!*key || text_equal(key, kube_text(taint, "key"))) &&
            (text_equal(kube_text(toleration, "operator"), "Exists") ||
             text_equal(kube_text(toleration, "value"), kube_text(taint, "value"))))
            return true;
    }
    return false;
}

static bool to_integer(const char *text, long long *number)
{
    char *end;

    if (!text || !*text)
        return false;
    errno = 0;
    *number = strtoll(text, &end, 10);
    return !errno && !*end;
}

/* Returns true if a label's value satisfies a selector requirement. "value" is NULL if the label is
 * absent. */
static bool meets(const json_t *requirement, const char *value)
{
    const char *test = kube_text(requirement, "operator"), *listed = NULL;
    long long left, right;
    bool among = false;

    FOR_EACH_JSON (each, kube_at(requirement, "values")) {
        listed = json_string_value(each);
        among = among || (value && text_equal(listed, value));
    }
    if (text_equal(test, "In") || text_equal(test, "NotIn"))
        return among == text_equal(test, "In");
    if (text_equal(test, "Exists") || text_equal(test, "DoesNotExist"))
        return (value != NULL) == text_equal(test, "Exists");
    return to_integer(value, &left) && to_integer(listed, &right) &&
           (text_equal(test, "Gt") ? left > right : text_equal(test, "Lt") && left < right);
}

static bool meets_expressions(const json_t *selector, const json_t *labels)
{
    FOR_EACH_JSON (requirement, kube_at(selector, "matchExpressions"))
        if (!meets(requirement,
                   json_string_value(json_object_get(labels, kube_text(requirement, "key")))))
            return false;
    return true;
}

/* An empty term matches no node. */
static bool meets_term(const json_t *term, const struct machine *node)
{
    FOR_EACH_JSON (requirement, kube_at(term, "matchFields"))
        if (!meets(requirement, node->name))
            return false;
    return meets_expressions(term, node->labels) &&
           (json_array_size(kube_at(term, "matchFields")) ||
            json_array_size(kube_at(term, "matchExpressions")));
}

static void list_missing_labels(json_t *wanted, const json_t *labels, struct strlist *misses)
{
    const char *key;
    json_t *value;

    json_object_foreach (wanted, key, value)
        if (!json_equal(value, json_object_get(labels, key)))
            strlist_addf(misses, "lacks the label %s=%s", key, kube_text(value, ""));
}

void kube_check_selectors(const json_t *spec, const struct machine *node, struct strlist *misses)
{
    const json_t *affinity = kube_at(spec, "affinity.nodeAffinity." REQUIRED);
    const char *named = kube_text(spec, "nodeName");
    bool matches = !affinity;

    list_missing_labels(kube_at(spec, "nodeSelector"), node->labels, misses);
    FOR_EACH_JSON (term, kube_at(affinity, "nodeSelectorTerms"))
        matches = matches || meets_term(term, node);
    if (!matches)
        strlist_add(misses, "outside the node affinity");
    if (*named && !text_equal(named, node->name))
        strlist_addf(misses, "not %s, the nodeName", named);
}

static bool selects(const json_t *selector, const json_t *labels)
{
    struct strlist misses = { 0 };
    bool selected;

    list_missing_labels(kube_at(selector, "matchLabels"), labels, &misses);
    selected = selector && !misses.count && meets_expressions(selector, labels);
    strlist_free(&misses);
    return selected;
}

bool kube_wants_own_node(const json_t *spec, const json_t *own_labels)
{
    FOR_EACH_JSON (container, kube_at(spec, "containers"))
        FOR_EACH_JSON (port, kube_at(container, "ports"))
            if (kube_count(port, "hostPort") || json_is_true(kube_at(spec, "hostNetwork")))
                return true;
    FOR_EACH_JSON (term, kube_at(spec, "affinity.podAntiAffinity." REQUIRED))
        if (text_equal(kube_text(term, "topologyKey"), "kubernetes.io/hostname") &&
            selects(kube_at(term, "labelSelector"), own_labels))
            return true;
    return false;
}
