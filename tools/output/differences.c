#include "tools/output/differences.h"

#include "common/hash.h"
#include "common/text.h"
#include "db/objects/types.h"
#include "db/range/noderange.h"
#include "db/secrets.h"
#include "tools/output/json.h"
#include "tools/output/terminal.h"

/* The same thing, done to one or more rows. */
struct difference {
    const struct table *table;
    const char *action; /* add, remove or move for a whole row; else set */
    const char *column;
    char *old, *new;
    char *line; /* the key */
    struct strlist names;
    UT_hash_handle hh;
};

static char *line_for(const struct difference *difference)
{
    struct buffer line = { 0 };

    if (!difference->column)
        return xasprintf("%s row in %s", difference->action, difference->table->name);
    buffer_printf(&line, "%s.%s: ", difference->table->name, difference->column);
    terminal_add_escaped(&line, difference->old ? difference->old : "(unset)");
    buffer_add_text(&line, " -> ");
    terminal_add_escaped(&line, difference->new ? difference->new : "(unset)");
    return buffer_take(&line);
}

static void free_parts(struct difference *difference)
{
    free(difference->old);
    free(difference->new);
    free(difference->line);
    strlist_free(&difference->names);
}

/* The keys beyond the name tell apart such rows as passwd's. */
static char *label_of(const struct step *step)
{
    const struct row_state *state = step->after.cells ? &step->after : &step->before;
    bool by_keys = step->table->naming == BY_KEY && step->table != type_table(TYPE_NETWORK);
    struct buffer label = { 0 };

    terminal_add_escaped(&label,
                         text_equal(step->table->name, "token") ? SECRET_MASK : step_name(step));
    for (int i = 1; by_keys && i < step->table->column_count; i++) {
        if (column_is_key(step->table, i) && state_cell(state, i)) {
            buffer_add_char(&label, '/');
            terminal_add_escaped(&label, state_cell(state, i));
        }
    }
    return buffer_take(&label);
}

static void add(struct difference **all, const struct step *step, struct difference difference)
{
    struct difference *same;

    difference.table = step->table;
    difference.line = line_for(&difference);
    HASH_FIND_STR(*all, difference.line, same);
    if (same) {
        free_parts(&difference);
    } else {
        same = xmalloc(sizeof(*same));
        *same = difference;
        HASH_ADD_KEYPTR(hh, *all, same->line, strlen(same->line), same);
    }
    strlist_add_owned(&same->names, label_of(step));
}

static char *shown(const struct step *step, const struct row_state *state, int column)
{
    const char *text = state_cell(state, column);

    return text ? secrets_mask((struct field){ step->table, column }, step_name(step), text) : NULL;
}

static void add_step(struct difference **all, const struct step *step, bool with_run_status)
{
    bool whole = !step->before.cells || !step->after.cells, changed = false;
    struct difference of_row = { .action = step->after.cells ? "add" : "remove" };
    /* That a node's first value in a table needs a row is not worth a line. */
    bool is_object = step->table->naming == BY_KEY || step->table == type_table(TYPE_NODE);

    if (whole && is_object)
        add(all, step, of_row);
    for (int i = whole; i < step->table->column_count; i++) {
        if (with_run_status ? text_equal(state_cell(&step->before, i), state_cell(&step->after, i))
                            : !step_changes(step, i))
            continue;
        add(all, step,
            (struct difference){ .action = "set",
                                 .column = step->table->columns[i],
                                 .old = shown(step, &step->before, i),
                                 .new = shown(step, &step->after, i) });
        changed = true;
    }
    if (whole && !is_object && !changed)
        add(all, step, of_row);
    if (!whole && step->before.order != step->after.order)
        add(all, step, (struct difference){ .action = "move" });
}

static struct difference *collect(const struct steps *steps, bool with_run_status)
{
    struct difference *all = NULL;

    FOR_EACH (step, steps)
        if (!table_is_state(step->table))
            add_step(&all, step, with_run_status);
    return all;
}

static void free_all(struct difference *all)
{
    struct difference *next = all;

    HASH_CLEAR(hh, all);
    while (next) {
        struct difference *difference = next;

        next = difference->hh.next;
        free_parts(difference);
        free(difference);
    }
}

size_t differences_print(const struct steps *steps, bool with_run_status, const char *indent,
                         FILE *stream)
{
    struct difference *all = collect(steps, with_run_status);
    size_t count = HASH_COUNT(all);

    for (const struct difference *each = all; each; each = each->hh.next) {
        char *names = each->table->naming == BY_NODE ? noderange_fold(&each->names)
                                                     : strlist_join(&each->names, ",");

        fprintf(stream, "%s%s: %s\n", indent, names, each->line);
        free(names);
    }
    free_all(all);
    return count;
}

json_t *differences_json(const struct steps *steps)
{
    struct difference *all = collect(steps, false);
    json_t *array = json_array();

    for (const struct difference *each = all; each; each = each->hh.next) {
        json_t *object = json_object();

        json_put_text(object, "action", each->action);
        json_put_text(object, "table", each->table->name);
        json_put(object, "rows", json_from_list(&each->names));
        if (each->column) {
            json_put_text(object, "column", each->column);
            json_put_text(object, "old", each->old);
            json_put_text(object, "new", each->new);
        }
        json_push(array, object);
    }
    free_all(all);
    return array;
}
