/* Undoes a change from history. It first checks that no later change touched the same values, and
 * then reverts the rows in memory. */
#include "common/hash.h"
#include "common/pool.h"
#include "common/text.h"
#include "db/store/history.h"
#include "db/store/secrets.h"
#include "db/store/state.h"
#include "db/store/types.h"

/* An index of the change's rows, by the names that they had before and after it. */
struct named_diff {
    const struct row_diff *diff;
    struct named_diff *more;
    UT_hash_handle hh;
};

static void index_diff(struct pool *pool, struct named_diff **index, const struct row_diff *diff,
                       const char *name)
{
    struct named_diff *entry = pool_alloc(pool, sizeof(*entry)), *first;

    entry->diff = diff;
    HASH_FIND_STR(*index, name, first);
    if (first) {
        entry->more = first->more;
        first->more = entry;
    } else {
        HASH_ADD_KEYPTR(hh, *index, name, strlen(name), entry);
    }
}

static bool is_whole(const struct row_diff *diff)
{
    return !diff->before.cells || !diff->after.cells ||
           !table_same_keys(diff->table, diff->before.cells, diff->after.cells);
}

static bool is_same_row(const struct row_diff *a, const struct row_diff *b)
{
    const struct row_state *ours[] = { &a->before, &a->after },
                           *theirs[] = { &b->before, &b->after };

    for (int i = 0; i < 4; i++)
        if (ours[i / 2]->cells && theirs[i % 2]->cells &&
            table_same_keys(a->table, ours[i / 2]->cells, theirs[i % 2]->cells))
            return true;
    return false;
}

/* True if the change created this row only to hold a node's value. Such a row is removed by an undo
 * only if no other value is left in it. */
static bool is_incidental(const struct row_diff *diff)
{
    return !diff->before.cells && diff->table->naming == BY_NODE &&
           diff->table != type_table(TYPE_NODE) && diff->table->keys == 1;
}

static bool collide(const struct row_diff *ours, const struct row_diff *later)
{
    /* Undoing the creation of an object would orphan the rows that were added for it later. */
    for (int type = 0; ours->table != later->table && !type_is_row((enum object_type)type); type++)
        if (ours->table == type_table((enum object_type)type) && type != TYPE_GROUP)
            return is_whole(ours) && type_owns_table((enum object_type)type, later->table);
    if (ours->table != later->table)
        return later->table == type_table(TYPE_NODE) && ours->table->naming == BY_NODE &&
               later->before.cells && is_whole(later);
    if (!is_same_row(ours, later))
        return false;
    if ((is_whole(ours) && !is_incidental(ours)) || is_whole(later))
        return true;
    for (int i = 1; i < ours->table->column_count; i++)
        if (row_diff_changes(ours, i) && row_diff_changes(later, i))
            return true;
    return false;
}

static bool collides_by_name(struct named_diff *index, const char *name,
                             const struct row_diff *later)
{
    struct named_diff *entry;

    HASH_FIND_STR(index, name, entry);
    while (entry && !collide(entry->diff, later))
        entry = entry->more;
    return entry;
}

static int check_later(struct db *db, struct named_diff *index, int64_t id, struct error *err)
{
    struct row_diffs diffs = { 0 };
    int result = 0;

    history_diffs(db, id, &diffs);
    FOR_EACH (diff, &diffs) {
        const char *old_name = state_cell(&diff->before, 0);

        if (result == 0 && !table_is_state(diff->table) &&
            (collides_by_name(index, row_diff_name(diff), diff) ||
             (old_name && collides_by_name(index, old_name, diff))))
            result = error_set(err, ERR_REFUSED,
                               "change %lld came later and touched %.100s in table %s; undo that "
                               "one first",
                               (long long)id, row_diff_name(diff), diff->table->name);
    }
    free(diffs.items);
    return result;
}

static int check_all_later(struct db *db, const struct history_entries *changes, int64_t id,
                           const struct row_diffs *diffs, struct error *err)
{
    struct named_diff *index = NULL;
    struct pool pool = { 0 };
    int result = 0;

    FOR_EACH (diff, diffs) {
        const char *old_name = state_cell(&diff->before, 0);

        if (table_is_state(diff->table))
            continue;
        index_diff(&pool, &index, diff, row_diff_name(diff));
        if (old_name && !text_equal(old_name, row_diff_name(diff)))
            index_diff(&pool, &index, diff, old_name);
    }
    /* A later change and its undo cancel out. */
    for (size_t i = changes->count; result == 0 && i-- && changes->items[i].id > id;)
        if (!changes->items[i].undone_by && changes->items[i].change_meta.undoes < id)
            result = check_later(db, index, changes->items[i].id, err);
    HASH_CLEAR(hh, index);
    pool_free(&pool);
    return result;
}

static bool has_values(const struct row *row)
{
    for (int i = 1; i < row->table->column_count; i++)
        if (row->now.cells[i])
            return true;
    return false;
}

/* Rows that are to go back to their old places. */
struct moves {
    struct row_move {
        struct row *row;
        int64_t order;
    } * items;
    size_t count;
};

static int compare_moves(const void *a, const void *b)
{
    int64_t left = ((const struct row_move *)a)->order, right = ((const struct row_move *)b)->order;

    return (left > right) - (left < right);
}

static bool has_bit(uint32_t bits, int column)
{
    return bits >> column & 1;
}

static void note_lost(const struct row_diff *diff, int column, struct strlist *lost)
{
    const char *masked = diff->before.cells ? diff->before.cells[column] : NULL;
    bool shows_value = masked && !text_equal(masked, SECRET_MASK);

    strlist_addf(lost, "%s.%s of %.100s%s%.1000s%s", diff->table->name,
                 diff->table->columns[column], row_diff_name(diff), shows_value ? " (" : "",
                 shows_value ? masked : "", shows_value ? ")" : "");
}

static void bring_back(struct db *db, const struct row_diff *diff, struct moves *moves,
                       struct strlist *lost)
{
    const char *cells[MOST_COLUMNS] = { 0 };

    for (int i = 0; i < diff->table->column_count; i++) {
        if (has_bit(diff->erased_before, i))
            note_lost(diff, i, lost);
        else
            cells[i] = diff->before.cells[i];
    }
    if (!table_is_state(diff->table))
        *APPEND(moves) =
            (struct row_move){ db_row_add_cells(db, diff->table, cells), diff->before.order };
    else if (!db_row(db, diff->table, row_diff_name(diff)))
        db_row_add_cells(db, diff->table, cells);
}

static int revert(struct db *db, const struct row_diff *diff, struct row *row, struct moves *moves,
                  struct strlist *lost, struct error *err)
{
    /* The row's name was itself the secret. */
    if (has_bit(diff->erased_before | diff->erased_after, 0)) {
        note_lost(diff, 0, lost);
        return 0;
    }
    if (!diff->after.cells && table_holds_identity(diff->table) &&
        db_row(db, diff->table, row_diff_name(diff)))
        return error_set(err, ERR_REFUSED, "%.100s has been proven at a boot since",
                         row_diff_name(diff));
    if (!diff->after.cells) {
        bring_back(db, diff, moves, lost);
        return 0;
    }
    for (int i = 0; row && i < diff->table->column_count; i++)
        if (row_diff_changes(diff, i) && !has_bit(diff->erased_after, i) &&
            !text_equal(row->now.cells[i], diff->after.cells[i]))
            row = NULL;
    if (!row)
        return error_set(err, ERR_REFUSED, "%.100s in table %s is no longer as the change left it",
                         row_diff_name(diff), diff->table->name);
    for (int i = !diff->before.cells; i < diff->table->column_count; i++) {
        if (row_diff_changes(diff, i) && has_bit(diff->erased_before, i))
            note_lost(diff, i, lost);
        else if (row_diff_changes(diff, i) && (diff->before.cells || is_incidental(diff)))
            db_row_set(db, row, i, state_cell(&diff->before, i));
    }
    if (!diff->before.cells && (!is_incidental(diff) || !has_values(row)))
        db_row_remove(db, row);
    else if (diff->before.cells && diff->before.order != diff->after.order)
        *APPEND(moves) = (struct row_move){ row, diff->before.order };
    return 0;
}

/* All rows are found first, since reverting one may give it the keys that another has. */
static int revert_all(struct db *db, const struct row_diffs *diffs, struct strlist *lost,
                      struct error *err)
{
    struct moves moves = { 0 };
    struct rows rows = { 0 };
    int result = 0;

    FOR_EACH (diff, diffs)
        *APPEND(&rows) =
            diff->after.cells ? db_row_with_keys(db, diff->table, diff->after.cells, NULL) : NULL;
    for (size_t i = 0; result == 0 && i < rows.count; i++)
        result = revert(db, &diffs->items[i], rows.items[i], &moves, lost, err);
    /* The change may have approved a boot that is no longer expected. */
    FOR_EACH (diff, diffs)
        if (diff->table == table_named("chain") || table_holds_identity(diff->table))
            state_set(db, STATE_APPROVALS, row_diff_name(diff), NULL);
    if (moves.count) /* in this order, each search starts at the previous row */
        qsort(moves.items, moves.count, sizeof(*moves.items), compare_moves);
    FOR_EACH (move, &moves)
        db_row_move(db, move->row, move->order);
    free(moves.items);
    free(rows.items);
    return result;
}

static int choose(const struct history_entries *changes, int64_t *id, struct error *err)
{
    for (size_t i = changes->count; i--;) {
        const struct history_entry *change = &changes->items[i];

        if (*id ? change->id != *id : change->undone_by || change->change_meta.undoes)
            continue;
        *id = change->id;
        if (change->undone_by)
            return error_set(err, ERR_REFUSED, "change %lld has already undone it",
                             (long long)change->undone_by);
        return 0;
    }
    if (*id)
        return error_set(err, ERR_NOT_FOUND, "history has no such change; it may have been pruned");
    return error_set(err, ERR_NOT_FOUND, "there is no change to undo");
}

int history_undo(struct db *db, int64_t *id, struct strlist *lost, struct error *err)
{
    struct history_entries changes = { 0 };
    struct row_diffs diffs = { 0 };
    int result;

    history_changes(db, &changes);
    result = choose(&changes, id, err);
    if (result == 0) {
        history_diffs(db, *id, &diffs);
        result = check_all_later(db, &changes, *id, &diffs, err) < 0
                     ? -1
                     : revert_all(db, &diffs, lost, err);
    }
    free(diffs.items);
    free(changes.items);
    return result < 0 && *id ? error_prefix(err, "cannot undo change %lld", (long long)*id)
                             : result;
}
