#include "tools/output/differences.h"

#include "common/hash.h"
#include "common/text.h"
#include "db/noderange/noderange.h"
#include "db/store/secrets.h"
#include "db/store/state.h"
#include "db/store/types.h"
#include "tools/output/json.h"
#include "tools/output/terminal.h"

/* One difference, together with all the rows that it applies to. */
struct cell_diff {
    const struct table *table;
    const char *action; /* "add", "remove" or "move" for a whole row, otherwise "set" */
    const char *column;
    char *old, *new;
    char *line; /* the printed text, which is also the hash key */
    struct strlist names;
    UT_hash_handle hh;
};

static char *line_for(const struct cell_diff *difference)
{
    struct buffer line = { 0 };

    if (table_is_state(difference->table))
        return xstrdup(difference->table->index == TABLE_COUNT + STATE_TPMS
                           ? "forget the enrolled TPM"
                           : "forget the host keys");
    if (!difference->column)
        return xasprintf("%s row in %s", difference->action, difference->table->name);
    buffer_printf(&line, "%s.%s: ", difference->table->name, difference->column);
    terminal_add_escaped(&line, difference->old ? difference->old : "(unset)");
    buffer_add_text(&line, " -> ");
    terminal_add_escaped(&line, difference->new ? difference->new : "(unset)");
    return buffer_take(&line);
}

static void free_parts(struct cell_diff *difference)
{
    free(difference->old);
    free(difference->new);
    free(difference->line);
    strlist_free(&difference->names);
}

/* Returns the label of a row: its name, followed by its other key columns in tables such as passwd,
 * where several rows may share a name. */
static char *label_of(const struct row_diff *diff)
{
    const struct row_state *state = diff->after.cells ? &diff->after : &diff->before;
    bool by_keys = diff->table->naming == BY_KEY && !table_is_state(diff->table) &&
                   diff->table != type_table(TYPE_NETWORK);
    struct buffer label = { 0 };

    terminal_add_escaped(&label, text_equal(diff->table->name, "token") ? SECRET_MASK
                                                                        : row_diff_name(diff));
    for (int i = 1; by_keys && i < diff->table->column_count; i++) {
        if (column_is_key(diff->table, i) && state_cell(state, i)) {
            buffer_add_char(&label, '/');
            terminal_add_escaped(&label, state_cell(state, i));
        }
    }
    return buffer_take(&label);
}

static void add(struct cell_diff **all, const struct row_diff *diff, struct cell_diff difference)
{
    struct cell_diff *same;

    difference.table = diff->table;
    difference.line = line_for(&difference);
    HASH_FIND_STR(*all, difference.line, same);
    if (same) {
        free_parts(&difference);
    } else {
        same = xmalloc(sizeof(*same));
        *same = difference;
        HASH_ADD_KEYPTR(hh, *all, same->line, strlen(same->line), same);
    }
    strlist_add_owned(&same->names, label_of(diff));
}

static char *shown(const struct row_diff *diff, const struct row_state *state, int column)
{
    const char *text = state_cell(state, column);

    return text ? secrets_mask((struct field){ diff->table, column }, row_diff_name(diff), text)
                : NULL;
}

static void add_diff(struct cell_diff **all, const struct row_diff *diff, bool with_run_status)
{
    bool whole = !diff->before.cells || !diff->after.cells, changed = false;
    struct cell_diff of_row = { .action = diff->after.cells ? "add" : "remove" };
    /* Report added and removed rows only where a row is an object. In other tables, a node's row is
     * only the container for its values. */
    bool is_object = diff->table->naming == BY_KEY || diff->table == type_table(TYPE_NODE);

    if (whole && is_object)
        add(all, diff, of_row);
    for (int i = whole; i < diff->table->column_count; i++) {
        if (with_run_status ? text_equal(state_cell(&diff->before, i), state_cell(&diff->after, i))
                            : !row_diff_changes(diff, i))
            continue;
        add(all, diff,
            (struct cell_diff){ .action = "set",
                                .column = diff->table->columns[i],
                                .old = shown(diff, &diff->before, i),
                                .new = shown(diff, &diff->after, i) });
        changed = true;
    }
    if (whole && !is_object && !changed)
        add(all, diff, of_row);
    if (!whole && diff->before.order != diff->after.order)
        add(all, diff, (struct cell_diff){ .action = "move" });
}

static struct cell_diff *collect(const struct row_diffs *diffs, bool with_run_status)
{
    struct cell_diff *all = NULL;

    FOR_EACH (diff, diffs) {
        if (!table_is_state(diff->table))
            add_diff(&all, diff, with_run_status);
        else if (table_holds_identity(diff->table) && !diff->after.cells)
            add(&all, diff, (struct cell_diff){ .action = "remove" });
    }
    return all;
}

static void free_all(struct cell_diff *all)
{
    struct cell_diff *next = all;

    HASH_CLEAR(hh, all);
    while (next) {
        struct cell_diff *difference = next;

        next = difference->hh.next;
        free_parts(difference);
        free(difference);
    }
}

size_t differences_print(const struct row_diffs *diffs, bool with_run_status, const char *indent,
                         FILE *stream)
{
    struct cell_diff *all = collect(diffs, with_run_status);
    size_t count = HASH_COUNT(all);

    for (const struct cell_diff *each = all; each; each = each->hh.next) {
        char *names = each->table->naming == BY_NODE || table_is_state(each->table)
                          ? noderange_fold(&each->names)
                          : strlist_join(&each->names, ",");

        fprintf(stream, "%s%s: %s\n", indent, names, each->line);
        free(names);
    }
    free_all(all);
    return count;
}

json_t *differences_json(const struct row_diffs *diffs)
{
    struct cell_diff *all = collect(diffs, false);
    json_t *array = json_array();

    for (const struct cell_diff *each = all; each; each = each->hh.next) {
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
