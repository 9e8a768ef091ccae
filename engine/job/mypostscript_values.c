/* mypostscript_values.c - computes a node's variables from the parsed template. The functions are
 * declared in mypostscript.h. */
#include <string.h>

#include "common/buffer.h"
#include "common/text.h"
#include "db/cluster/cluster.h"
#include "engine/job/environment.h"
#include "engine/job/mypostscript.h"

static const char *key_for(const char *key, const struct object *node)
{
    return text_equal(key, "$NODE") ? node->name : key;
}

static bool row_has_keys(const struct row *row, const struct pairs *keys, const struct object *node)
{
    FOR_EACH (key, keys)
        if (!text_equal(row_cell(row, key->name), key_for(key->value, node)))
            return false;
    return !row_is_disabled(row);
}

static const struct row *find_row(const struct template_cell *cell, const struct object *node)
{
    const struct table *table = cell->field.table;
    const char *name = pairs_get(&cell->keys, table->columns[0]);
    const struct row *named = name ? db_row(node->db, table, key_for(name, node)) : NULL;

    while (named && !row_has_keys(named, &cell->keys, node))
        named = row_next(named);
    if (!name)
        FOR_EACH (row, db_rows(node->db, table))
            if (row_has_keys(*row, &cell->keys, node))
                return *row;
    return named;
}

static int read_cell(const struct template_cell *cell, struct object *node, const char **text,
                     struct error *err)
{
    struct value value;

    if (cell->keys.count) {
        const struct row *row = find_row(cell, node);

        *text = row ? row_cell(row, field_name(cell->field)) : NULL;
        return 0;
    }
    if (field_is_per_nic(cell->field))
        return node_value(node, field_name(cell->field), text, err);
    value = object_field(node, cell->field);
    *text = value.text && !cell->field.column ? node->name : value.text;
    return value.fault ? error_set(err, ERR_INPUT, "%s.%s: %s", cell->field.table->name,
                                   field_name(cell->field), value.fault)
                       : 0;
}

int mypostscript_read_cells(const struct mypostscript *template, struct object *node,
                            struct strlist *values, struct error *err)
{
    FOR_EACH (cell, &template->cells) {
        const char *text;

        if (read_cell(cell, node, &text, err) < 0)
            return error_prefix(err, "mypostscript.tmpl");
        strlist_add(values, text ? text : "");
    }
    return 0;
}

struct template_scope {
    const struct mypostscript *template;
    const struct strlist *cells;
    const struct pairs *standard;
    struct pairs assigned;
};

/* Returns NULL for a variable that is not set. */
static const char *value_of(const struct template_scope *scope, const struct template_part *part)
{
    const char *value;

    if (part->kind == TEMPLATE_TEXT)
        return part->text;
    if (part->kind == TEMPLATE_CELL) {
        value = scope->cells->items[part->cell];
        return !*value && field_is(scope->template->cells.items[part->cell].field, "noderes",
                                   "tftpserver")
                   ? pairs_get(scope->standard, "MASTER")
                   : value;
    }
    value = part->kind == TEMPLATE_VARIABLE ? pairs_get(&scope->assigned, part->text) : NULL;
    return value ? value : pairs_get(scope->standard, part->text);
}

static int assign(struct template_scope *scope, const struct template_assignment *assignment,
                  struct error *err)
{
    struct buffer value = { 0 };
    bool fits = true;

    for (size_t i = 0; fits && i < assignment->count; i++) {
        const char *text = value_of(scope, &assignment->items[i]);

        buffer_add_text(&value, text ? text : "");
        fits = strlen(assignment->name) + 1 + value.length <= ENVIRONMENT_LONGEST_WORD;
    }
    pairs_set(&scope->assigned, assignment->name, buffer_text(&value));
    buffer_free(&value);
    return fits ? 0
                : error_set(err, ERR_LIMIT,
                            "mypostscript.tmpl: the variable %.100s is over the limit of 128 KiB",
                            assignment->name);
}

/* As in a shell, a script sees a variable only if it is exported, which the standard ones are. */
int mypostscript_apply(const struct mypostscript *template, const struct strlist *values,
                       struct pairs *variables, struct error *err)
{
    struct template_scope scope = { template, values, variables };
    int result = 0;

    for (size_t i = 0; result == 0 && i < template->assignments.count; i++)
        result = assign(&scope, &template->assignments.items[i], err);
    FOR_EACH (variable, &scope.assigned)
        if (strlist_has(&template->exported, variable->name) ||
            pairs_get(variables, variable->name))
            pairs_set(variables, variable->name, variable->value);
    pairs_free(&scope.assigned);
    return result;
}
