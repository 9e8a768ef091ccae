#include "db/objects/object.h"

#include "common/text.h"
#include "db/objects/cache.h"

void object_open(struct object *object, struct db *db, enum object_type type, const char *name)
{
    *object = (struct object){ db, type, name };
    if (type == TYPE_NODE) {
        const struct row *row = db_enabled_row(db, type_table(type), name);

        object->chain = cached_group_chain(db, row ? row->now.cells[NODELIST_GROUPS] : NULL);
    }
}

void object_close(struct object *object)
{
    pool_free(&object->pool);
}

/* Sets source->text, evaluating the stored value if it is an expression. Returns an error message,
 * or NULL. */
static const char *evaluate(struct object *object, struct value_origin *source)
{
    const struct expression *expression;
    struct buffer result = { 0 };
    struct error err;
    int fits = -1;

    source->text = source->stored;
    if (!object->chain || !is_expression(source->stored))
        return NULL;
    source->evaluated = true;
    expression = cached_expression(object->db, source->stored, &err);
    if (expression)
        fits = expression_apply(expression, object->name, &result, &err);
    source->no_match = fits == 0;
    if (fits >= 0)
        source->text = pool_text(&object->pool, buffer_text(&result));
    buffer_free(&result);
    if (fits >= 0)
        return NULL;
    return pool_printf(&object->pool, "cannot evaluate %.200s: %s", source->stored, err.text);
}

/* Adds a row to the sources of a value. Returns true if the row's value ends in VALUE_CONTINUED, so
 * that the next group's value must be appended. */
static bool add_source(struct object *object, struct value *value, const struct row *row)
{
    struct value_origin *source = pool_alloc(&object->pool, sizeof(*source)),
                        **end = &value->sources;
    const char *stored = row->now.cells[value->field.column], *fault;
    bool continued = object->chain && text_ends_with(stored, VALUE_CONTINUED);

    if (continued)
        stored = pool_bytes(&object->pool, stored, strlen(stored) - strlen(VALUE_CONTINUED));
    *source = (struct value_origin){ row_name(row), stored };
    fault = evaluate(object, source);
    if (fault)
        value->fault = fault;
    while (*end)
        end = &(*end)->next;
    *end = source;
    return continued;
}

static void join_as_list(struct object *object, struct value *value)
{
    struct strlist all = { 0 };

    for (const struct value_origin *source = value->sources; source; source = source->next)
        strlist_split(&all, source->text, ",");
    strlist_drop_repeats(&all);
    value->text = all.count ? pool_take(&object->pool, strlist_join(&all, ",")) : NULL;
    strlist_free(&all);
}

/* Merges per-NIC values from several rows. If two rows have the same NIC, the earlier in the order
 * of inheritance wins. */
static void join_as_nics(struct object *object, struct value *value)
{
    struct nic_column all = { 0 }, part;
    struct error err;

    for (const struct value_origin *source = value->sources; source; source = source->next) {
        if (nic_column_parse(source->text, &part, &err) < 0)
            value->fault = pool_text(&object->pool, err.text);
        FOR_EACH (cell, &part)
            if (!nic_column_get(&all, cell->nic))
                nic_column_set(&all, cell->nic, cell->value);
        nic_column_free(&part);
    }
    value->text = pool_take(&object->pool, nic_column_format(&all));
    nic_column_free(&all);
}

static void join_as_text(struct object *object, struct value *value)
{
    struct buffer text = { 0 };

    for (const struct value_origin *source = value->sources; source; source = source->next)
        buffer_add_text(&text, source->text);
    if (text_ends_with(buffer_text(&text), ","))
        buffer_truncate(&text, text.length - 1);
    value->text = pool_take(&object->pool, buffer_take(&text));
}

struct value object_field_from(struct object *object, struct field field, const struct row *row)
{
    bool inherits = object->chain && field.table != type_table(TYPE_NODE);
    size_t groups = inherits ? object->chain->groups.count : 0;
    struct value value = { .field = field };
    bool adds_up = false, continued = false;

    for (size_t next = 0;; row = group_chain_row(object->db, object->chain, field.table, next++)) {
        if (row && row->now.cells[field.column]) {
            bool continues = add_source(object, &value, row);

            continued = continued || continues;
            adds_up = inherits && cached_is_hierarchical(object->db, field_name(field));
            if (!continues && !adds_up)
                break;
        }
        if (next == groups)
            break;
    }
    if (!value.sources || value.fault)
        return value;
    if (value.sources->next && field_is_per_nic(field))
        join_as_nics(object, &value);
    else if (adds_up)
        join_as_list(object, &value);
    else if (continued)
        join_as_text(object, &value);
    else
        value.text = value.sources->text;
    if (!text_is_set(value.text))
        value.text = NULL;
    return value;
}

struct value object_field(struct object *object, struct field field)
{
    int index = field.table->index;

    if (db_table_is_unused(object->db, field.table))
        return (struct value){ .field = field };
    if (!object->looked_up[index]) {
        object->looked_up[index] = true;
        object->rows[index] = db_enabled_row(object->db, field.table, object->name);
    }
    return object_field_from(object, field, object->rows[index]);
}

bool object_has_row(struct object *object, const struct table *table)
{
    for (size_t i = 0; object->chain && i < object->chain->groups.count; i++)
        if (group_chain_row(object->db, object->chain, table, i))
            return true;
    return db_enabled_row(object->db, table, object->name);
}

struct row *attr_column_row(struct db *db, const struct attr_column *column_ref, const char *name)
{
    struct row *row = db_enabled_row(db, column_ref->field.table, name);

    while (row && column_ref->spec->username &&
           !text_equal(row_cell(row, "username"), column_ref->spec->username))
        row = row_first_enabled(row->next);
    return row;
}

static bool share_a_word(const char *list, const char *words)
{
    for (; *list; list += strspn(list, ", ")) {
        size_t length = strcspn(list, ", ");

        for (const char *word = words; *word; word += *word == ',') {
            if (strcspn(word, ",") == length && strncmp(word, list, length) == 0)
                return true;
            word += strcspn(word, ",");
        }
        list += length;
    }
    return false;
}

bool attr_column_applies(struct object *object, const struct attr_column *column_ref)
{
    const char *text;

    if (!column_ref->condition)
        return true;
    text = object_field(object, column_ref->condition->columns.items[0].field).text;
    return text && share_a_word(text, column_ref->spec->is_one_of);
}

struct value object_value(struct object *object, const struct attribute *attribute)
{
    /* If several columns apply, the last one that has a value is used. */
    for (size_t i = attribute->columns.count; i--;) {
        const struct attr_column *column_ref = &attribute->columns.items[i];
        struct value value;

        if (db_table_is_unused(object->db, column_ref->field.table))
            continue;
        if (column_ref->spec->username)
            value = object_field_from(object, column_ref->field,
                                      attr_column_row(object->db, column_ref, object->name));
        else
            value = object_field(object, column_ref->field);
        if (value.sources && attr_column_applies(object, column_ref))
            return value;
    }
    return (struct value){ .field = attribute->columns.items[0].field };
}

/* Returns the first source, in the order of inheritance, that has a value for the NIC. */
static const struct value_origin *source_of_nic(const struct value *value, const char *nic)
{
    const struct value_origin *source = value->sources;

    for (; source->next; source = source->next) {
        struct nic_column column;
        struct error err;
        bool named = nic_column_parse(source->text, &column, &err) == 0 &&
                     nic_column_get(&column, nic) != NULL;

        nic_column_free(&column);
        if (named)
            break;
    }
    return source;
}

static struct nic_values evaluate_nics(struct object *object, const struct value *value,
                                       const struct nic_column *column, bool lasting)
{
    struct nic_values nics = { pool_alloc(&object->pool, column->count * sizeof(*nics.items)) };

    FOR_EACH (cell, column) {
        const struct value_origin *whole = source_of_nic(value, cell->nic);
        struct nic_value *nic = &nics.items[nics.count++];

        nic->nic = lasting ? cell->nic : pool_text(&object->pool, cell->nic);
        nic->source =
            (struct value_origin){ whole->origin_name,
                                   lasting ? cell->value : pool_text(&object->pool, cell->value) };
        nic->fault = evaluate(object, &nic->source);
        if (whole->evaluated && !nic->source.evaluated) {
            nic->source.stored = whole->stored;
            nic->source.evaluated = true;
            nic->source.no_match = whole->no_match;
        }
    }
    return nics;
}

struct nic_values object_nics(struct object *object, struct value *value)
{
    const struct value_origin *source = value->sources;
    struct nic_column own = { 0 };
    const struct nic_column *column = &own;
    struct nic_values nics = { 0 };
    struct error err;

    if (!value->text)
        return nics;
    if (!source->evaluated && !source->next && !text_equal(source->origin_name, object->name))
        column = cached_nic_column(object->db, value->text, &err);
    else if (nic_column_parse(value->text, &own, &err) < 0)
        column = NULL;
    if (column)
        nics = evaluate_nics(object, value, column, column != &own);
    else
        value->fault = pool_text(&object->pool, err.text);
    nic_column_free(&own);
    return nics;
}

const char *object_join_nics(struct object *object, const struct nic_values *nics)
{
    size_t size = 1;
    char *text, *end;

    FOR_EACH (nic, nics)
        size += strlen(nic->nic) + strlen(nic->source.text) + 2;
    end = text = pool_alloc(&object->pool, size);
    FOR_EACH (nic, nics) {
        if (!*nic->source.text)
            continue;
        if (end != text)
            *end++ = ',';
        end = stpcpy(stpcpy(stpcpy(end, nic->nic), "!"), nic->source.text);
    }
    return *text ? text : NULL;
}

const char *object_text(struct object *object, const struct attribute *attribute, const char *nic)
{
    struct value value = object_value(object, attribute);
    struct nic_values nics;

    if (!attribute->per_nic)
        return value.text;
    nics = object_nics(object, &value);
    if (!nic)
        return value.fault ? value.text : object_join_nics(object, &nics);
    FOR_EACH (each, &nics)
        if (text_equal(each->nic, nic) && !each->fault && *each->source.text)
            return each->source.text;
    return NULL;
}

void object_add_defaults(struct object *object, struct value *scripts)
{
    const struct row *row = db_enabled_row(object->db, scripts->field.table, DEFAULTS_NAME);
    struct value_origin *own = scripts->sources;

    if (!row || !row->now.cells[scripts->field.column] || scripts->fault)
        return;
    scripts->sources = NULL;
    add_source(object, scripts, row);
    scripts->sources->next = own;
    join_as_list(object, scripts);
}
