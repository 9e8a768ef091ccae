#include "db/objects/condition.h"

#include <sqlite3.h>
#include <string.h>

#include "common/text.h"
#include "db/expression/pattern.h"

static const char *const symbols[] = {
    [IS] = "==", [IS_NOT] = "!=", [MATCHES] = "=~", [MATCHES_NOT] = "!~"
};

/* Returns the operator's place in the text, or NULL. */
static const char *find_operator(const char *text, enum comparison *comparison)
{
    const char *symbol = text + strcspn(text, "=!");

    if (symbol == text || strchr(",^", symbol[-1])) /* nodech's ,= and ^= */
        return NULL;
    for (size_t i = 0; i < ARRAY_LENGTH(symbols); i++) {
        *comparison = (enum comparison)i;
        if (text_starts_with(symbol, symbols[i]))
            return symbol;
    }
    return NULL;
}

bool is_condition(const char *text)
{
    enum comparison comparison;

    return find_operator(text, &comparison);
}

static struct condition *add(struct conditions *conditions, const char *text, struct error *err)
{
    struct condition *condition = APPEND(conditions);
    const char *symbol = find_operator(text, &condition->comparison);
    size_t length;
    bool slashed;

    if (!symbol) {
        error_set(err, ERR_INPUT, "'%.100s' is not a condition: use ==, !=, =~ or !~", text);
        return NULL;
    }
    condition->subject = text_trimmed(text, (size_t)(symbol - text));
    condition->operand = text_trimmed(symbol + 2, strlen(symbol + 2));
    if (condition->comparison == IS || condition->comparison == IS_NOT)
        return condition;
    length = strlen(condition->operand);
    slashed = length > 1 && condition->operand[0] == '/' && condition->operand[length - 1] == '/';
    condition->pattern =
        pattern_compile(condition->operand + slashed, length - (slashed ? 2 : 0), false, err);
    return condition->pattern ? condition : NULL;
}

int conditions_add_field(struct conditions *conditions, const char *text, struct error *err)
{
    struct condition *condition = add(conditions, text, err);

    return condition ? node_field_find(condition->subject, &condition->field, err) : -1;
}

int conditions_add_attribute(struct conditions *conditions, enum object_type type, const char *text,
                             struct error *err)
{
    struct condition *condition = add(conditions, text, err);

    if (!condition || type == TYPE_SITE)
        return condition ? 0 : -1;
    condition->attribute = attribute_find(type, condition->subject, &condition->nic, err);
    return condition->attribute ? 0 : -1;
}

void wherevals_split(struct strlist *parts, const char *text)
{
    for (const char *end = text; text_is_set(text);) {
        const char *next;

        end = strstr(end, "::");
        if (!end) {
            strlist_add(parts, text);
            return;
        }
        next = end + 2;
        if (*next != ':' && is_condition(next) && strcspn(next, "=!") < strcspn(next, ":")) {
            strlist_add_owned(parts, text_trimmed(text, (size_t)(end - text)));
            text = next;
        }
        end++;
    }
}

int conditions_add_wherevals(struct conditions *conditions, const char *text, struct error *err)
{
    struct strlist parts = { 0 };
    int result = 0;

    wherevals_split(&parts, text);
    for (size_t i = 0; result == 0 && i < parts.count; i++)
        result = conditions_add_attribute(conditions, TYPE_NODE, parts.items[i], err);
    strlist_free(&parts);
    return result;
}

static const char *nic_fault(struct object *object, struct value *value, const char *wanted)
{
    struct nic_values nics = object_nics(object, value);

    FOR_EACH (nic, &nics)
        if (nic->fault && (!wanted || text_equal(nic->nic, wanted)))
            return nic->fault;
    return value->fault;
}

const char *condition_subject(const struct condition *condition, struct object *object,
                              const char **fault)
{
    const struct attribute *attribute = condition->attribute;
    struct value value;

    if (condition->field.table) {
        value = object_field(object, condition->field);
        *fault = value.fault;
        return value.text ? value.text : "";
    }
    if (!attribute)
        return site_value(object->db, condition->subject);
    value = object_value(object, attribute);
    *fault = attribute->per_nic ? nic_fault(object, &value, condition->nic) : value.fault;
    if (attribute->scripts && object->type == TYPE_NODE)
        object_add_defaults(object, &value);
    return attribute->per_nic ? object_text(object, attribute, condition->nic) : value.text;
}

int condition_test(const struct condition *condition, const char *value, struct error *err)
{
    bool wanted = condition->comparison == IS || condition->comparison == MATCHES;
    int found = condition->pattern ? pattern_match(condition->pattern, value, NULL, err)
                                   : text_equal(value, condition->operand);

    return found < 0 ? -1 : found == wanted;
}

/* Returns 1 if the object matches all conditions, 0 if not, or -1. */
static int conditions_hold(const struct conditions *conditions, struct object *object,
                           struct error *err)
{
    FOR_EACH (condition, conditions) {
        const char *counts_as_unset, *text = condition_subject(condition, object, &counts_as_unset);
        int met = text ? condition_test(condition, text, err) : 0;

        if (met <= 0)
            return met;
    }
    return 1;
}

int conditions_filter(const struct conditions *conditions, struct db *db, enum object_type type,
                      struct strlist *names, struct error *err)
{
    size_t kept = 0;
    int holds = 1;

    if (!conditions->count)
        return 0;
    FOR_EACH (name, names) {
        struct object object;

        object_open(&object, db, type, *name);
        if (holds >= 0)
            holds = conditions_hold(conditions, &object, err);
        object_close(&object);
        if (holds > 0)
            names->items[kept++] = *name;
        else
            free(*name);
    }
    names->count = kept;
    return holds < 0 ? -1 : 0;
}

void conditions_free(struct conditions *conditions)
{
    FOR_EACH (condition, conditions) {
        free(condition->subject);
        free(condition->operand);
        pattern_free(condition->pattern);
    }
    free(conditions->items);
    *conditions = (struct conditions){ 0 };
}

bool cell_is_like(const char *cell, const char *pattern)
{
    return sqlite3_strlike(pattern, cell, 0) == 0;
}
