/* Commits the changes of a database handle. It validates the changed rows, writes them, and records
 * them in history. Every change to the definitions goes through here. */
#include "common/buffer.h"
#include "common/text.h"
#include "db/store/internal.h"
#include "db/store/validate.h"

static void validate_cells(struct db *db, const struct row *row, const struct row *valid)
{
    for (int i = 0; i < row->table->column_count; i++) {
        struct field field = { row->table, i };
        const char *value = row->now.cells[i];
        struct error err;

        if (!value || !row_cell_changed(row, i) ||
            (valid && text_equal(valid->now.cells[i], value)))
            continue;
        if (value_validate(field, value, &err) < 0)
            db_fault(db, "%.100s: %s.%s: %s", row_name(row), row->table->name, field_name(field),
                     err.text);
        else if (value_looks_like_dir(field, value))
            db_warn(db,
                    "%s.%s: %s has the shape /PATTERN/TEXT/, so it is read as an expression; if it "
                    "is a directory, leave out the last slash",
                    row->table->name, field_name(field), value);
        else if (i == row->table->disable && !row_is_disabled(row) && !text_equal(value, "0") &&
                 !text_equal_nocase(value, "no"))
            db_warn(db, "%s.disable: '%.60s' does not disable the row; only 1 or yes does",
                    row->table->name, value);
    }
}

static bool keys_changed(const struct row *row)
{
    return !row->before.cells || !table_same_keys(row->table, row->before.cells, row->now.cells);
}

static void validate_keys(struct db *db, const struct row *row)
{
    const struct table *table = row->table;
    const char *const *cells = row->now.cells;
    const struct row *duplicate = NULL;

    if (table->name_is_label && cells[0] ? row_next(db_row(db, table, cells[0]))
                                         : db_row_with_keys(db, table, cells, row))
        db_fault(db, "table %s would have two rows for %.100s", table->name, row_name(row));
    if (table->name_is_label)
        duplicate = network_duplicate(db, row, cells[NETWORKS_NET], cells[NETWORKS_MASK]);
    if (duplicate)
        db_fault(db, "networks %s and %s would have the same net and mask",
                 row_name(duplicate->now.order < row->now.order ? duplicate : row),
                 row_name(duplicate->now.order < row->now.order ? row : duplicate));
}

void db_validate(struct db *db)
{
    /* The nodes of a range mostly get the same values, so skip a value that equals the previous
     * row's. */
    const struct row *previous[TABLE_COUNT] = { 0 };

    for (size_t i = 0; i < db->touched.count; i++) {
        const struct row *row = db->touched.items[i];
        size_t notes = db->notes.count;
        struct error err;

        if (!row->now.cells || table_is_state(row->table))
            continue;
        validate_cells(db, row, previous[row->table->index]);
        previous[row->table->index] = row;
        if (db->notes.count == notes && row_validate(row->table, row->now.cells, &err) < 0)
            db_fault(db, "%.100s: table %s: %s", row_name(row), row->table->name, err.text);
        if (keys_changed(row))
            validate_keys(db, row);
    }
}

static void make_table(struct db *db, const struct table *table)
{
    struct buffer text = { 0 };

    buffer_printf(&text, "CREATE TABLE \"%s\" (_order INTEGER PRIMARY KEY", table->name);
    for (int i = 0; i < table->column_count; i++)
        buffer_printf(&text, ", \"%s\" TEXT", table->columns[i]);
    buffer_printf(&text, "); CREATE INDEX \"%s_by_name\" ON \"%s\" (\"%s\")", table->name,
                  table->name, table->columns[0]);
    sql_run(&db->sql, text.data);
    buffer_free(&text);
}

static struct table_cache *prepare_writing(struct db *db, const struct table *table)
{
    struct table_cache *cache = &db->tables[table->index];
    struct buffer text = { 0 };

    if (cache->store)
        return cache;
    if (!cache->in_file)
        make_table(db, table);
    cache->in_file = true;
    buffer_printf(&text, "REPLACE INTO \"%s\" VALUES (?", table->name);
    for (int i = 0; i < table->column_count; i++)
        buffer_add_text(&text, ", ?");
    buffer_add_char(&text, ')');
    cache->store = sql_prepare(&db->sql, text.data);
    cache->drop = sql_prepare(
        &db->sql, pool_printf(&db->pool, "DELETE FROM \"%s\" WHERE _order = ?", table->name));
    buffer_free(&text);
    return cache;
}

static bool differs(const struct row *row)
{
    if (!row->before.cells || !row->now.cells)
        return row->before.cells != row->now.cells;
    for (int i = 0; i < row->table->column_count; i++)
        if (row_cell_changed(row, i))
            return true;
    return row->before.order != row->now.order;
}

/* Writes or deletes one row. The _order of a definition comes from its change number in history.
 * State rows are added outside history, so SQLite assigns their _order. */
static void write_row(struct db *db, const struct row *row)
{
    const struct table_cache *cache = prepare_writing(db, row->table);
    bool is_state = table_is_state(row->table);

    if (row->before.cells && (!row->now.cells || row->before.order != row->now.order)) {
        sql_bind(&db->sql, cache->drop, "i", row->before.order);
        sql_next(&db->sql, cache->drop);
    }
    if (!row->now.cells)
        return;
    if (is_state && !row->before.cells)
        sql_bind_text(&db->sql, cache->store, 1, NULL);
    else
        sql_bind(&db->sql, cache->store, "i", row->now.order);
    for (int i = 0; i < row->table->column_count; i++)
        sql_bind_text(&db->sql, cache->store, i + 2, row->now.cells[i]);
    sql_next(&db->sql, cache->store);
}

void commit_rows(struct db *db)
{
    FOR_EACH (row, &db->touched)
        if (differs(*row) && !sql_has_failed(&db->sql))
            write_row(db, *row);
}

int db_commit(struct db *db, const struct change_meta *change_meta, struct error *err)
{
    struct error is_empty;

    if (db->mode == DB_READ)
        return error_set(err, ERR_DB, "%s was opened for reading", db->sql.path);
    db_validate(db);
    if (db_status(db, err) < 0)
        return -1;
    if (db_fault_count(db))
        return error_set(err, ERR_INPUT, "nothing was changed");
    state_follow_nodes(db);
    commit_rows(db);
    if (change_meta)
        history_record(db, change_meta);
    sql_run(&db->sql, "COMMIT");
    if (db_status(db, err) < 0)
        return error_prefix(err, "nothing was changed");
    if (db_require(db, &is_empty) == 0)
        note_dir_in_use(db);
    return 0;
}
