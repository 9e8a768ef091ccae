#include "db/objects/describe.h"

#include <string.h>

#include "common/text.h"
#include "db/expression/expression.h"
#include "db/objects/group.h"

static int compare_wanted(const void *a, const void *b)
{
    return strcmp(((const struct wanted_attribute *)a)->name,
                  ((const struct wanted_attribute *)b)->name);
}

static struct wanted_attribute *find_wanted(const struct view *view, const char *name)
{
    FOR_EACH (wanted, view)
        if (text_equal(wanted->name, name))
            return wanted;
    return NULL;
}

int view_add(struct view *view, enum object_type type, const char *text, struct error *err)
{
    const char *nic = NULL;
    const struct attribute *attribute = NULL;
    struct wanted_attribute *wanted;

    if (type != TYPE_SITE) {
        attribute = attribute_find(type, text, &nic, err);
        if (!attribute)
            return -1;
        text = attribute->name;
    }
    wanted = find_wanted(view, text);
    if (!wanted) {
        wanted = APPEND(view);
        *wanted = (struct wanted_attribute){ text, attribute };
    }
    if (nic)
        strlist_add(&wanted->nics, nic);
    else
        wanted->whole = true;
    qsort(view->items, view->count, sizeof(*view->items), compare_wanted);
    return 0;
}

void view_free(struct view *view)
{
    FOR_EACH (wanted, view)
        strlist_free(&wanted->nics);
    free(view->items);
    *view = (struct view){ 0 };
}

static int compare_entries(const void *a, const void *b)
{
    return strcmp(((const struct attr_line *)a)->attribute,
                  ((const struct attr_line *)b)->attribute);
}

static void describe_site(struct object *site, const struct view *view, struct attr_lines *entries)
{
    struct field field = { type_table(TYPE_SITE), SITE_VALUE };
    const struct rows *rows = db_rows(site->db, field.table);
    size_t first = entries->count;

    FOR_EACH (row, rows)
        if (!row_is_disabled(*row) && (*row)->now.cells[SITE_VALUE] && !view->only_nics &&
            (!view->count || find_wanted(view, row_name(*row))))
            *APPEND(entries) =
                (struct attr_line){ row_name(*row), NULL, (*row)->now.cells[SITE_VALUE], field };
    if (entries->count > first)
        qsort(entries->items + first, entries->count - first, sizeof(*entries->items),
              compare_entries);
}

static void describe_nics(struct object *object, const struct wanted_attribute *wanted,
                          struct value *value, struct attr_lines *entries)
{
    struct nic_values nics = object_nics(object, value);

    FOR_EACH (nic, &nics) {
        if (!wanted->whole && !strlist_has(&wanted->nics, nic->nic))
            continue;
        if (nic->fault)
            db_warn(object->db, "%s: %s.%s: %s", object->name, wanted->name, nic->nic, nic->fault);
        else if (*nic->source.text)
            *APPEND(entries) = (struct attr_line){ wanted->name, nic->nic, nic->source.text,
                                                   value->field, &nic->source };
    }
    /* A group's expression for the whole column cannot be split by NIC, so show it as it is. */
    if (value->fault && value->text && !object->chain) {
        *APPEND(entries) =
            (struct attr_line){ wanted->name, NULL, value->text, value->field, value->sources };
        value->fault = NULL;
    }
}

static void list_members(struct object *group, struct value *value)
{
    struct strlist members = { 0 };
    struct error err;

    value->sources = NULL;
    if (group_members(group->db, group->name, &members, &err) < 0)
        value->fault = pool_text(&group->pool, err.text);
    value->text = value->fault ? "" : pool_take(&group->pool, strlist_join(&members, ","));
    strlist_free(&members);
}

static void describe_one(struct object *object, const struct view *view,
                         const struct wanted_attribute *wanted, struct attr_lines *entries)
{
    const struct attribute *attribute = wanted->attribute;
    struct value value = object_value(object, attribute);

    if (attribute->scripts && view->with_defaults && object->type == TYPE_NODE)
        object_add_defaults(object, &value);
    if (object->type == TYPE_GROUP && text_equal(attribute->name, "members") &&
        !text_equal(object->name, DEFAULTS_NAME))
        list_members(object, &value);
    if (!attribute->per_nic) {
        if (value.text || view->count)
            *APPEND(entries) =
                (struct attr_line){ attribute->name, NULL, value.text, value.field, value.sources };
    } else if (value.text && !object->chain && is_expression(value.text)) {
        *APPEND(entries) =
            (struct attr_line){ attribute->name, NULL, value.text, value.field, value.sources };
    } else {
        describe_nics(object, wanted, &value, entries);
    }
    if (value.fault)
        db_warn(object->db, "%s: %s: %s", object->name, attribute->name, value.fault);
}

void object_describe(struct object *object, const struct view *view, struct attr_lines *entries)
{
    const struct attributes *all = attributes_in_use(object->db, object->type);

    if (object->type == TYPE_SITE) {
        describe_site(object, view, entries);
    } else if (view->count) {
        FOR_EACH (wanted, view)
            describe_one(object, view, wanted, entries);
    } else {
        FOR_EACH (attribute, all)
            if (attribute->per_nic || !view->only_nics)
                describe_one(object, view,
                             &(struct wanted_attribute){ attribute->name, attribute, true },
                             entries);
    }
}

void attr_line_add_name(struct buffer *out, const struct attr_line *entry)
{
    buffer_add_text(out, entry->attribute);
    if (entry->nic) {
        buffer_add_char(out, '.');
        buffer_add_text(out, entry->nic);
    }
}
