#include "db/store/types.h"

#include <assert.h>
#include <string.h>

#include "common/nic/column.h"
#include "common/suggest.h"
#include "common/text.h"

static const struct {
    const char *name, *table;
    const struct attribute_spec *specs[2];

    /* These are for a type whose attributes are its columns. xCAT has various names, or none, for
     * the attribute in the column "comments", and only some types show the column "disable". */
    const char *comments;
    bool shows_disable;
} types[TYPE_COUNT] = {
    [TYPE_NODE] = { "node", "nodelist", { node_specs, inherited_specs } },
    [TYPE_GROUP] = { "group", "nodegroup", { group_specs, inherited_specs } },
    [TYPE_NETWORK] = { "network", "networks", { network_specs } },
    [TYPE_ROUTE] = { "route", "routes", { route_specs } },
    [TYPE_SITE] = { "site", "site" },
    [TYPE_OSIMAGE] = { "osimage", "osimage", { osimage_specs } },
    [TYPE_AUDITLOG] = { "auditlog", "auditlog", .comments = "comments", .shows_disable = true },
    [TYPE_BOOTTARGET] = { "boottarget", "boottarget", .comments = "comments" },
    [TYPE_EVENTLOG] = { "eventlog", "eventlog", .comments = "comments", .shows_disable = true },
    [TYPE_FIRMWARE] = { "firmware", "firmware", .comments = "comments", .shows_disable = true },
    [TYPE_KIT] = { "kit", "kit" },
    [TYPE_KITCOMPONENT] = { "kitcomponent", "kitcomponent" },
    [TYPE_KITREPO] = { "kitrepo", "kitrepo" },
    [TYPE_MONITORING] = { "monitoring", "monitoring", .comments = "comments",
                          .shows_disable = true },
    [TYPE_NOTIFICATION] = { "notification", "notification", .comments = "comments" },
    [TYPE_OSDISTRO] = { "osdistro", "osdistro" },
    [TYPE_OSDISTROUPDATE] = { "osdistroupdate", "osdistroupdate", .comments = "usercomment" },
    [TYPE_PDU] = { "pdu", "pdu" },
    [TYPE_POLICY] = { "policy", "policy", .comments = "usercomment" },
    [TYPE_RACK] = { "rack", "rack", .comments = "usercomment" },
    [TYPE_TASKSTATE] = { "taskstate", "taskstate", .shows_disable = true },
    [TYPE_ZONE] = { "zone", "zone", .comments = "usercomment" },
    [TYPE_ZVMIVP] = { "zvmivp", "zvmivp", .comments = "comments", .shows_disable = true },
};

bool type_is_row(enum object_type type)
{
    return type > TYPE_OSIMAGE;
}

const char *type_name(enum object_type type)
{
    return types[type].name;
}

int type_find(const char *name, enum object_type *type, struct error *err)
{
    struct suggestion near = { .typed = name };

    for (int i = 0; i < TYPE_COUNT; i++) {
        *type = (enum object_type)i;
        if (text_equal(types[i].name, name))
            return 0;
    }
    for (int i = 0; i < TYPE_COUNT; i++)
        suggestion_offer(&near, types[i].name);
    return error_set(err, ERR_NOT_FOUND, "'%.100s' is not a valid xCAT object type%s", name,
                     near.best ? suggestion_text(&near).text : "; lsdef(1) lists the types");
}

const struct table *type_table(enum object_type type)
{
    static const struct table *tables[TYPE_COUNT];

    if (!tables[type])
        tables[type] = table_named(types[type].table);
    return tables[type];
}

bool type_owns_table(enum object_type type, const struct table *table)
{
    if (table == type_table(type))
        return true;
    if (type == TYPE_OSIMAGE)
        return text_equal(table->columns[0], "imagename");
    return (type == TYPE_NODE || type == TYPE_GROUP) && table->naming == BY_NODE &&
           table != type_table(TYPE_NODE);
}

static int compare_name(const void *name, const void *attribute)
{
    return strcmp(name, ((const struct attribute *)attribute)->name);
}

static int compare_attributes(const void *a, const void *b)
{
    return compare_name(((const struct attribute *)a)->name, b);
}

static const struct attribute *search(const struct attributes *all, const char *name)
{
    return all->count ? bsearch(name, all->items, all->count, sizeof(*all->items), compare_name)
                      : NULL;
}

static void add_specs(struct attributes *all, const struct attribute_spec *spec)
{
    for (struct attribute *last = NULL; spec && spec->name; spec++) {
        struct field field = field_named(spec->table, spec->column);

        if (!last || !text_equal(last->name, spec->name)) {
            last = APPEND(all);
            *last = (struct attribute){ spec->name, field_is_per_nic(field),
                                        text_equal(spec->table, "postscripts") };
        }
        *APPEND(&last->columns) = (struct attr_column){ spec, field };
    }
}

/* Returns a spec for each column that is an attribute. The list lives as long as the program. */
static const struct attribute_spec *specs_of_columns(enum object_type type)
{
    const struct table *table = type_table(type);
    struct attribute_spec *specs = xcalloc((size_t)table->column_count, sizeof(*specs)),
                          *next = specs;

    for (int i = 1; i < table->column_count; i++) {
        const char *column = table->columns[i];
        const char *name = text_equal(column, "comments") ? types[type].comments : column;

        if (name && (i != table->disable || types[type].shows_disable))
            *next++ = (struct attribute_spec){ name, table->name, column };
    }
    return specs;
}

const struct attributes *type_attributes(enum object_type type)
{
    static struct attributes by_type[TYPE_COUNT]; /* lives as long as the program */
    struct attributes *all = &by_type[type];

    if (all->count)
        return all;
    for (size_t i = 0; i < ARRAY_LENGTH(types[type].specs); i++)
        add_specs(all, types[type].specs[i]);
    if (type_is_row(type))
        add_specs(all, specs_of_columns(type));
    if (all->count)
        qsort(all->items, all->count, sizeof(*all->items), compare_attributes);
    FOR_EACH (attribute, all)
        FOR_EACH (column_ref, &attribute->columns)
            if (column_ref->spec->only_if)
                column_ref->condition = search(all, column_ref->spec->only_if);
    return all;
}

const struct attribute *attribute_named(enum object_type type, const char *name)
{
    const struct attribute *attribute = search(type_attributes(type), name);

    assert(attribute);
    return attribute;
}

static void explain_unknown(enum object_type type, const char *text, const char *stem,
                            struct error *err)
{
    struct suggestion near = { .typed = stem };

    FOR_EACH (attribute, type_attributes(type))
        suggestion_offer(&near, attribute->name);
    if (text_equal(near.best, stem))
        near.best = NULL;
    error_set(err, ERR_NOT_FOUND, "type %s has no attribute '%.100s'%s", type_name(type), text,
              suggestion_text(&near).text);
}

const struct attribute *attribute_find(enum object_type type, const char *text, const char **nic,
                                       struct error *err)
{
    const struct attribute *attribute = search(type_attributes(type), text);
    size_t length = strcspn(text, ".");
    char *stem;

    *nic = NULL;
    if (attribute)
        return attribute;
    stem = xstrndup(text, length);
    attribute = search(type_attributes(type), stem);
    if (!attribute || !attribute->per_nic) {
        explain_unknown(type, text, stem, err);
        attribute = NULL;
    } else if (!nic_name_is_valid(text + length + 1)) {
        error_set(err, ERR_INPUT, "'%.100s' cannot name a NIC: use letters, digits and '_.:-'",
                  text + length + 1);
        attribute = NULL;
    } else {
        *nic = text + length + 1;
    }
    free(stem);
    return attribute;
}

int node_field_find(const char *text, struct field *field, struct error *err)
{
    const struct attribute *attribute;

    if (field_find(text, field, err) == 0)
        return field->table->naming == BY_NODE
                   ? 0
                   : error_set(err, ERR_INPUT, "the rows of table %s are not nodes; use tabdump",
                               field->table->name);
    attribute = search(type_attributes(TYPE_NODE), text);
    if (!attribute)
        return -1;
    *field = attribute->columns.items[0].field;
    return error_set(err, ERR_INPUT, "'%s' is not TABLE.COLUMN; did you mean %s.%s?", text,
                     field->table->name, field_name(*field));
}
