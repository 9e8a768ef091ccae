#include "db/objects/assign.h"

#include <string.h>

#include "common/buffer.h"
#include "common/nic/column.h"
#include "common/text.h"
#include "db/objects/condition.h"
#include "db/store/validate.h"

bool attr_assignment_is(const struct attr_assignment *assignment, const char *attribute)
{
    return assignment->attribute && text_equal(assignment->attribute->name, attribute);
}

/* Validates one NIC's value. It must not contain anything that would look like the start of another
 * NIC once it is stored in the column. */
static int validate_nic_part(struct field field, const char *value, struct error *err)
{
    struct nic_column column;
    char *text;
    bool alone;

    if (nic_value_validate(field, value, err) < 0)
        return -1;
    if (!strchr(value, ','))
        return 0;
    text = xasprintf("-!%s", value);
    alone = nic_column_parse(text, &column, err) == 0 && column.count == 1;
    nic_column_free(&column);
    free(text);
    return alone ? 0 : error_set(err, ERR_INPUT, "',NAME!' in the value would start another NIC");
}

static int validate_wherevals(const char *value, struct error *err)
{
    struct conditions conditions = { 0 };
    int result = conditions_add_wherevals(&conditions, value, err);

    conditions_free(&conditions);
    return result;
}

static int validate(const struct attr_assignment *assignment, struct error *err)
{
    struct field field = assignment->attribute->columns.items[0].field;
    const char *value = assignment->value;

    if (!*value || attr_assignment_is(assignment, "members"))
        return 0;
    if (assignment->nic)
        return validate_nic_part(field, value, err);
    if (attr_assignment_is(assignment, "wherevals") && validate_wherevals(value, err) < 0)
        return -1;
    if (attr_assignment_is(assignment, "grouptype") && !text_equal(value, "static") &&
        !text_equal(value, "dynamic"))
        return error_set(err, ERR_INPUT, "'%.100s' is neither static nor dynamic", value);
    return value_validate(field, value, err);
}

int attr_assignment_make(struct attr_assignment *assignment, enum object_type type,
                         const char *name, const char *value, struct error *err)
{
    const struct table *site = type_table(TYPE_SITE);

    *assignment = (struct attr_assignment){ .name = name, .value = value };
    if (!*name)
        return error_set(err, ERR_INPUT, "there is no attribute in front of the '='");
    if (type == TYPE_SITE) {
        if (value_validate((struct field){ site, 0 }, name, err) < 0 ||
            value_validate((struct field){ site, SITE_VALUE }, value, err) < 0)
            return error_prefix(err, "%.100s", name);
        return 0;
    }
    assignment->attribute = attribute_find(type, name, &assignment->nic, err);
    if (!assignment->attribute)
        return -1;
    return validate(assignment, err) < 0 ? error_prefix(err, "%.100s", name) : 0;
}

/* Adds the assignment's items to a list, or removes them. Returns the new list for the caller to
 * free, or NULL on error. */
static char *edit_list(enum assign_mode mode, const char *old,
                       const struct attr_assignment *assignment, struct error *err)
{
    struct strlist items = { 0 }, given = { 0 };
    const char *absent = NULL;
    char *text = NULL;

    if (attr_assignment_is(assignment, "wherevals")) {
        wherevals_split(&items, old);
        wherevals_split(&given, assignment->value);
    } else {
        strlist_split(&items, old, ",");
        strlist_split(&given, assignment->value, ",");
    }
    FOR_EACH (item, &given) {
        if (mode == ASSIGN_ADD)
            strlist_add_once(&items, *item);
        else if (!strlist_remove(&items, *item))
            absent = *item;
    }
    if (absent)
        error_set(err, ERR_NOT_FOUND, "%s does not contain '%.100s'", assignment->name, absent);
    else
        text = strlist_join(&items, attr_assignment_is(assignment, "wherevals") ? "::" : ",");
    strlist_free(&items);
    strlist_free(&given);
    return text;
}

static char *edit_nic(const struct object_ref *target, struct object *object,
                      const struct attr_assignment *assignment, const struct attr_assignment *end,
                      struct error *err)
{
    struct value old = object_value(object, assignment->attribute);
    bool inherited = old.sources && !text_equal(old.sources->origin_name, target->name);
    struct nic_column column;
    char *text;

    if (inherited && target->fresh)
        old = (struct value){ 0 };
    if (old.fault) {
        error_set(err, ERR_INPUT, "%s: %s", assignment->attribute->name, old.fault);
        return NULL;
    }
    if (nic_column_parse(old.text, &column, err) < 0) {
        error_set(err, ERR_INPUT, "%s is not a list of NICs but '%.200s'; set all of it at once",
                  assignment->attribute->name, old.text);
        return NULL;
    }
    for (const struct attr_assignment *each = assignment;
         each < end && (each->nic || each->attribute != assignment->attribute); each++)
        if (each->attribute == assignment->attribute)
            nic_column_set(&column, each->nic, each->value);
    if (inherited && old.text && !column.count)
        db_warn(target->db, "%s still comes from group %s; 'nodech RANGE nics.%s=' hides it",
                assignment->name, old.sources->origin_name, assignment->attribute->name);
    text = nic_column_format(&column);
    nic_column_free(&column);
    return text;
}

static char *without_defaults(struct db *db, struct field field, char *scripts)
{
    const struct row *row = db_enabled_row(db, field.table, DEFAULTS_NAME);
    struct strlist defaults = { 0 }, own = { 0 };
    bool dropped = false;

    if (!row || !row->now.cells[field.column])
        return scripts;
    strlist_split(&defaults, row->now.cells[field.column], ",");
    strlist_split(&own, scripts, ",");
    FOR_EACH (script, &defaults) {
        while (strlist_remove(&own, *script)) {
            db_warn(db, "%s: %s is left out, because xcatdefaults already has it",
                    field_name(field), *script);
            dropped = true;
        }
    }
    if (dropped) {
        free(scripts);
        scripts = strlist_join(&own, ",");
    }
    strlist_free(&defaults);
    strlist_free(&own);
    return scripts;
}

static char *new_value(const struct object_ref *target, struct object *object,
                       const struct attr_assignment *assignment, const struct attr_assignment *end,
                       struct error *err)
{
    const struct attribute *attribute = assignment->attribute;
    char *text;

    if (attribute->per_nic && target->mode != ASSIGN_SET) {
        error_set(err, ERR_USAGE, "-p and -m do not work on %s; give the NIC's whole value",
                  attribute->name);
        return NULL;
    }
    if (assignment->nic)
        return edit_nic(target, object, assignment, end, err);
    if (target->mode == ASSIGN_SET)
        text = xstrdup(assignment->value);
    else
        text = edit_list(target->mode, object_value(object, attribute).text, assignment, err);
    if (text && attribute->scripts && !text_equal(target->name, DEFAULTS_NAME))
        text = without_defaults(target->db, attribute->columns.items[0].field, text);
    return text;
}

static int assign_site_key(const struct object_ref *target,
                           const struct attr_assignment *assignment, struct error *err)
{
    const struct table *site = type_table(TYPE_SITE);
    struct row *row = db_row(target->db, site, assignment->name);
    char *text =
        target->mode == ASSIGN_SET
            ? xstrdup(assignment->value)
            : edit_list(target->mode, site_value(target->db, assignment->name), assignment, err);

    if (!text)
        return -1;
    if (*text)
        db_row_set(target->db, db_row_or_new(target->db, site, assignment->name), SITE_VALUE, text);
    else if (row)
        db_row_remove(target->db, row);
    free(text);
    return 0;
}

static void store(const struct object_ref *target, const struct attr_column *column_ref,
                  const char *text)
{
    const struct table *table = column_ref->field.table;
    struct row *row = attr_column_row(target->db, column_ref, target->name);

    if (!row && column_ref->spec->username) {
        row = db_row_add(target->db, table, target->name);
        db_row_set(target->db, row, column_index(table, "username"), column_ref->spec->username);
    } else if (!row) {
        row = db_row_or_new(target->db, table, target->name);
    }
    db_row_set(target->db, row, column_ref->field.column, text);
}

static int explain_conditions(const struct attribute *attribute, struct error *err)
{
    struct buffer choices = { 0 };

    FOR_EACH (column_ref, &attribute->columns)
        buffer_printf(&choices, "%s%s=%s", choices.length ? " or " : "", column_ref->spec->only_if,
                      column_ref->spec->is_one_of);
    error_set(err, ERR_INPUT, "%s can be set only together with %s", attribute->name,
              buffer_text(&choices));
    buffer_free(&choices);
    return -1;
}

int object_assign(const struct object_ref *target, const struct attr_assignment *assignment,
                  struct error *err)
{
    return object_assign_nics(target, assignment, assignment + 1, err);
}

int object_assign_nics(const struct object_ref *target, const struct attr_assignment *assignment,
                       const struct attr_assignment *end, struct error *err)
{
    struct object object;
    bool placed = false;
    char *text;

    if (!assignment->attribute)
        return assign_site_key(target, assignment, err);
    object_open(&object, target->db, target->type, target->name);
    text = new_value(target, &object, assignment, end, err);
    FOR_EACH (column_ref, &assignment->attribute->columns) {
        if (text && attr_column_applies(&object, column_ref)) {
            store(target, column_ref, text);
            object.looked_up[column_ref->field.table->index] = false; /* it may have a new row */
            placed = true;
        }
    }
    object_close(&object);
    if (!text)
        return -1;
    free(text);
    return placed || !*assignment->value ? 0 : explain_conditions(assignment->attribute, err);
}
