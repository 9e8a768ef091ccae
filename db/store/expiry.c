/* Removes old secrets from the database. It erases them from history, prunes history, and rewrites
 * the file so that neither a free page nor the write-ahead log still contains them. */
#include <string.h>

#include "common/text.h"
#include "db/store/csv.h"
#include "db/store/history.h"
#include "db/store/internal.h"
#include "db/store/secrets.h"

/* The step that remains after an erasure, as stored in history_upkeep.needs_vacuum. */
enum maintenance { MAINTENANCE_NONE, MAINTENANCE_VACUUM, MAINTENANCE_CHECKPOINT };

/* A row in history, as it was either before or after a change. */
struct diff_side {
    struct strlist cells; /* empty if the row did not exist */
    struct buffer masked; /* the CSV line with its secrets masked */
    int64_t erased;       /* a bit for each column */
};

static const char *cell_of(const struct diff_side *side, int column)
{
    return (size_t)column < side->cells.count && *side->cells.items[column]
               ? side->cells.items[column]
               : NULL;
}

/* Masks the secrets in a stored row. A line that cannot be parsed is left alone; the command that
 * shows it reports the damage. */
static void mask_side(const struct table *table, const unsigned char *line, struct diff_side *side)
{
    const char *cells[MOST_COLUMNS] = { 0 };
    struct strlist masked = { 0 };
    struct error damaged;

    if (!line || csv_read_row((const char *)line, ',', &side->cells, &damaged) < 0 ||
        !side->cells.count)
        return;
    for (int i = 0; i < table->column_count; i++) {
        if (!cell_of(side, i))
            continue;
        strlist_add_owned(&masked, secrets_mask((struct field){ table, i }, side->cells.items[0],
                                                cell_of(side, i)));
        cells[i] = masked.items[masked.count - 1];
        side->erased |= (int64_t)!text_equal(cells[i], cell_of(side, i)) << i;
    }
    if (side->erased)
        csv_write_row(&side->masked, table, cells);
    strlist_free(&masked);
}

static void side_free(struct diff_side *side)
{
    strlist_free(&side->cells);
    buffer_free(&side->masked);
}

/* Erases the secrets from one row of a change. Returns whether it had any. */
static bool erase_diff(struct db *db, int64_t change, sqlite3_stmt *diff, sqlite3_stmt *update)
{
    const char *name = (const char *)sqlite3_column_text(diff, 1);
    const struct table *table = name ? table_stored_as(name) : NULL;
    struct diff_side old = { 0 }, new = { 0 };
    int64_t changes = 0;
    bool erased;

    if (!table || (table_is_state(table) && !field_is_secret((struct field){ table, 1 }, "")))
        return false;
    mask_side(table, sqlite3_column_text(diff, 2), &old);
    mask_side(table, sqlite3_column_text(diff, 3), &new);
    erased = old.erased || new.erased;
    for (int i = 0; erased && i < table->column_count; i++)
        changes |= (int64_t)!text_equal(cell_of(&old, i), cell_of(&new, i)) << i;
    if (erased) {
        sql_bind(&db->sql, update, "ttiiiii", old.masked.data, new.masked.data, old.erased,
                 new.erased, changes & (old.erased | new.erased), change,
                 (int64_t)sqlite3_column_int64(diff, 0));
        sql_next(&db->sql, update);
    }
    side_free(&old);
    side_free(&new);
    return erased;
}

/* Erases the secrets from a change and its command line. Returns whether it had any. */
static bool erase_change(struct db *db, int64_t change, const char *command)
{
    sqlite3_stmt *diffs =
        sql_prepare(&db->sql, "SELECT step, table_name, old_cells, new_cells FROM history_rows "
                              "WHERE change = ? AND NOT old_erased AND NOT new_erased");
    sqlite3_stmt *update = sql_prepare(
        &db->sql,
        "UPDATE history_rows SET old_cells = ifnull(?, old_cells), new_cells = ifnull(?, "
        "new_cells), "
        "old_erased = ?, new_erased = ?, erased_changes = ? WHERE change = ? AND step = ?");
    char *masked = secrets_mask_command(command);
    bool erased = !text_equal(masked, command);

    sql_bind(&db->sql, diffs, "i", change);
    while (sql_next(&db->sql, diffs))
        erased = erase_diff(db, change, diffs, update) || erased;
    sqlite3_finalize(diffs);
    sqlite3_finalize(update);
    sql_run_with(&db->sql, "UPDATE history SET expired = 1, command = ? WHERE id = ?", "ti", masked,
                 change);
    free(masked);
    return erased;
}

/* Returns the id of a change whose secrets are due to be erased, or 0. *command is valid until the
 * handle is closed. */
static int64_t next_due(struct db *db, time_t before, const char **command)
{
    sqlite3_stmt *query = sql_prepare(
        &db->sql, "SELECT id, command FROM history WHERE NOT expired AND time < ? LIMIT 1");
    int64_t change = 0;

    sql_bind(&db->sql, query, "i", (int64_t)before);
    if (sql_next(&db->sql, query)) {
        change = sqlite3_column_int64(query, 0);
        *command = kept_text(db, query, 1);
    }
    sqlite3_finalize(query);
    return change;
}

static enum maintenance maintenance_due(struct db *db)
{
    return (enum maintenance)sql_ask_number(&db->sql, "SELECT needs_vacuum FROM history_upkeep");
}

static void advance_maintenance(struct db *db, enum maintenance from, enum maintenance to)
{
    sql_run_with(&db->sql, "UPDATE history_upkeep SET needs_vacuum = ? WHERE needs_vacuum = ?",
                 "ii", (int64_t)to, (int64_t)from);
}

/* Commits, and then vacuums the file and empties the write-ahead log. needs_vacuum is committed
 * with the erasure and cleared only at the end, so the next command finishes the job after a crash,
 * a full disk, or a reader that blocked the checkpoint. */
static int commit_and_vacuum(struct db *db, bool erased, struct error *err)
{
    enum maintenance due = erased ? MAINTENANCE_VACUUM : maintenance_due(db);

    if (erased)
        advance_maintenance(db, maintenance_due(db), due);
    sql_run(&db->sql, "COMMIT");
    if (due == MAINTENANCE_NONE)
        return db_status(db, err);
    if (due == MAINTENANCE_VACUUM) {
        sql_run(&db->sql, "VACUUM");
        advance_maintenance(db, MAINTENANCE_VACUUM, MAINTENANCE_CHECKPOINT);
    }
    if (sql_ask_number(&db->sql, "PRAGMA wal_checkpoint(TRUNCATE)"))
        return error_set(err, ERR_TIMEOUT, "%s: another command is reading it", db->sql.path);
    advance_maintenance(db, MAINTENANCE_CHECKPOINT, MAINTENANCE_NONE);
    return db_status(db, err);
}

bool history_expiry_is_due(struct db *db, time_t before)
{
    const char *command;

    return db->format == 1 || next_due(db, before, &command) ||
           maintenance_due(db) != MAINTENANCE_NONE;
}

int history_expire(const char *dir, time_t before, struct strlist *warnings, struct error *err)
{
    struct db *db = db_open(dir, DB_TRY_UPDATE, err);
    const char *command = NULL;
    bool erased = false;
    int result;

    if (!db)
        return -1;
    for (int64_t change; (change = next_due(db, before, &command));)
        erased = erase_change(db, change, command ? command : "") || erased;
    result = commit_and_vacuum(db, erased, err);
    FOR_EACH (note, &db->notes)
        strlist_add(warnings, note->text);
    db_close(db);
    return result;
}

/* Removes only an unbroken series of the oldest changes, even if the clock was once set back,
 * because undo must see every change after the one that it reverts. */
int64_t history_prune(const char *dir, time_t before, bool previews, struct error *err)
{
    struct db *db = db_open(dir, previews ? DB_READ : DB_UPDATE, err);
    struct history_entries changes = { 0 };
    int64_t last = 0, count = 0;

    if (!db)
        return -1;
    history_changes(db, &changes);
    for (; (size_t)count < changes.count && changes.items[count].time < before; count++)
        last = changes.items[count].id;
    free(changes.items);
    if (count && !previews) {
        sql_run_with(&db->sql, "DELETE FROM history_rows WHERE change <= ?", "i", last);
        sql_run_with(&db->sql, "DELETE FROM history WHERE id <= ?", "i", last);
        sql_run_with(&db->sql, "UPDATE history_upkeep SET last_pruned = ?", "i", last);
    }
    if (previews ? db_status(db, err) < 0 : commit_and_vacuum(db, count, err) < 0)
        count = -1;
    db_close(db);
    return count;
}
