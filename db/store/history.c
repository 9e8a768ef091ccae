#include "db/store/history.h"

#include "common/text.h"
#include "db/store/csv.h"
#include "db/store/internal.h"
#include "db/store/secrets.h"
#include "db/store/state.h"

bool row_diff_changes(const struct row_diff *diff, int column)
{
    if (diff->erased_changes >> column & 1)
        return true;
    return !text_equal(state_cell(&diff->before, column), state_cell(&diff->after, column)) &&
           !field_is_run_status((struct field){ diff->table, column });
}

const char *row_diff_name(const struct row_diff *diff)
{
    const char *name = state_cell(diff->after.cells ? &diff->after : &diff->before, 0);

    return name ? name : "";
}

void pending_diffs(struct db *db, struct row_diffs *diffs)
{
    FOR_EACH (row, &db->touched)
        if ((*row)->before.cells || (*row)->now.cells)
            *APPEND(diffs) = (struct row_diff){ (*row)->table, (*row)->before, (*row)->now };
}

/* True if history records this difference. Of the state tables it records only removed rows, so
 * that undoing a node's removal restores its state. No undo brings back an approval. */
static bool is_history(const struct row_diff *diff)
{
    if (table_is_state(diff->table))
        return !diff->after.cells && diff->table->index != TABLE_COUNT + STATE_APPROVALS;
    if (!diff->before.cells || !diff->after.cells)
        return true;
    for (int i = 0; i < diff->table->column_count; i++)
        if (row_diff_changes(diff, i))
            return true;
    return diff->before.order != diff->after.order;
}

static const char *state_text(const struct table *table, const struct row_state *state,
                              struct buffer *text)
{
    if (!state->cells)
        return NULL;
    buffer_truncate(text, 0);
    csv_write_row(text, table, state->cells);
    return buffer_text(text);
}

static int64_t record_diffs(struct db *db)
{
    sqlite3_stmt *insert =
        sql_prepare(&db->sql, "INSERT INTO history_rows VALUES (?, ?, ?, ?, ?, ?, ?, 0, 0, 0)");
    struct buffer before = { 0 }, after = { 0 };
    struct row_diffs diffs = { 0 };
    int64_t count = 0;

    pending_diffs(db, &diffs);
    FOR_EACH (diff, &diffs) {
        if (!is_history(diff))
            continue;
        sql_bind(&db->sql, insert, "iititit", db->change, ++count, diff->table->name,
                 diff->before.order, state_text(diff->table, &diff->before, &before),
                 diff->after.order, state_text(diff->table, &diff->after, &after));
        sql_next(&db->sql, insert);
    }
    sqlite3_finalize(insert);
    buffer_free(&before);
    buffer_free(&after);
    free(diffs.items);
    return count;
}

void history_record(struct db *db, const struct change_meta *change_meta)
{
    sqlite3_stmt *insert;

    if (!record_diffs(db) && !change_meta->undoes)
        return;
    insert = sql_prepare(&db->sql, "INSERT INTO history VALUES (?, ?, ?, ?, ?, 0)");
    sql_bind(&db->sql, insert, "iitti", db->change, (int64_t)time(NULL), change_meta->user,
             change_meta->command, change_meta->undoes);
    sql_next(&db->sql, insert);
    sqlite3_finalize(insert);
}

int64_t history_last_change(const struct db *db)
{
    return db->change - 1;
}

static const char *text_or_empty(struct db *db, sqlite3_stmt *query, int column)
{
    const char *text = kept_text(db, query, column);

    return text ? text : "";
}

static int compare_id(const void *id, const void *change)
{
    int64_t left = *(const int64_t *)id, right = ((const struct history_entry *)change)->id;

    return (left > right) - (left < right);
}

void history_changes(struct db *db, struct history_entries *changes)
{
    sqlite3_stmt *query =
        sql_prepare(&db->sql, "SELECT id, time, user, command, undoes FROM history ORDER BY id");

    while (sql_next(&db->sql, query))
        *APPEND(changes) = (struct history_entry){
            .id = sqlite3_column_int64(query, 0),
            .time = (time_t)sqlite3_column_int64(query, 1),
            .change_meta = { text_or_empty(db, query, 2),
                             pool_take(&db->pool,
                                       secrets_mask_command(text_or_empty(db, query, 3))),
                             sqlite3_column_int64(query, 4) },
        };
    sqlite3_finalize(query);
    for (size_t i = changes->count; i--;) {
        const struct history_entry *undo = &changes->items[i];
        struct history_entry *undone =
            bsearch(&undo->change_meta.undoes, changes->items, i, sizeof(*undo), compare_id);

        if (undone && !undo->undone_by)
            undone->undone_by = undo->id;
    }
}

static int read_state(struct db *db, sqlite3_stmt *query, int place, const struct table *table,
                      struct row_state *state)
{
    const char *text = (const char *)sqlite3_column_text(query, place + 1);
    struct strlist fields = { 0 };
    long result;

    state->order = sqlite3_column_int64(query, place);
    if (!text)
        return 0;
    state->cells = pool_alloc(&db->pool, (size_t)table->column_count * sizeof(*state->cells));
    result = csv_read_row(text, ',', &fields, &db->sql.failure);
    for (size_t i = 0; i < fields.count && i < (size_t)table->column_count; i++)
        if (*fields.items[i])
            state->cells[i] = pool_text(&db->pool, fields.items[i]);
    strlist_free(&fields);
    return result < 0 ? -1 : 0;
}

void history_diffs(struct db *db, int64_t id, struct row_diffs *diffs)
{
    sqlite3_stmt *query = sql_prepare(
        &db->sql,
        pool_printf(&db->pool,
                    "SELECT table_name, old_order, old_cells, new_order, new_cells, %s "
                    "FROM history_rows WHERE change = ? ORDER BY step",
                    db->format == 1 ? "0, 0, 0" : "old_erased, new_erased, erased_changes"));

    sql_bind(&db->sql, query, "i", id);
    while (sql_next(&db->sql, query)) {
        struct row_diff diff = { table_stored_as(text_or_empty(db, query, 0)),
                                 .erased_before = (uint32_t)sqlite3_column_int64(query, 5),
                                 .erased_after = (uint32_t)sqlite3_column_int64(query, 6),
                                 .erased_changes = (uint32_t)sqlite3_column_int64(query, 7) };

        if (diff.table && read_state(db, query, 1, diff.table, &diff.before) == 0 &&
            read_state(db, query, 3, diff.table, &diff.after) == 0)
            *APPEND(diffs) = diff;
        else
            error_format(&db->sql.failure, ERR_DB,
                         "%s: change %lld is damaged; railyard history --prune removes old changes",
                         db->sql.path, (long long)id);
    }
    sqlite3_finalize(query);
}

void history_former_nodes(struct db *db, struct strlist *names)
{
    /* The name is the first cell. It is quoted, and never contains a quote itself. */
    sqlite3_stmt *query = sql_prepare(
        &db->sql, "SELECT DISTINCT substr(old_cells, 2, instr(substr(old_cells, 2), '\"') - 1) "
                  "FROM history_rows WHERE table_name = 'nodelist' AND old_cells NOTNULL");

    while (sql_next(&db->sql, query)) {
        const char *name = (const char *)sqlite3_column_text(query, 0);

        if (text_is_set(name) && !db_row(db, table_named("nodelist"), name))
            strlist_add(names, name);
    }
    sqlite3_finalize(query);
    strlist_sort(names);
}
