#include "common/hash.h"
#include "common/pool.h"
#include "common/text.h"
#include "db/objects/types.h"
#include "db/secrets.h"
#include "db/store/history.h"

/* The steps of the change, by the names that they have before and after. */
struct named_step {
    const struct step *step;
    struct named_step *more;
    UT_hash_handle hh;
};

static void index_step(struct pool *pool, struct named_step **index, const struct step *step,
                       const char *name)
{
    struct named_step *entry = pool_alloc(pool, sizeof(*entry)), *first;

    entry->step = step;
    HASH_FIND_STR(*index, name, first);
    if (first) {
        entry->more = first->more;
        first->more = entry;
    } else {
        HASH_ADD_KEYPTR(hh, *index, name, strlen(name), entry);
    }
}

static bool is_whole(const struct step *step)
{
    return !step->before.cells || !step->after.cells ||
           !table_same_keys(step->table, step->before.cells, step->after.cells);
}

static bool is_same_row(const struct step *a, const struct step *b)
{
    const struct row_state *ours[] = { &a->before, &a->after },
                           *theirs[] = { &b->before, &b->after };

    for (int i = 0; i < 4; i++)
        if (ours[i / 2]->cells && theirs[i % 2]->cells &&
            table_same_keys(a->table, ours[i / 2]->cells, theirs[i % 2]->cells))
            return true;
    return false;
}

/* A row that only holds a node's values in some table comes and goes with its first value. */
static bool is_incidental(const struct step *step)
{
    return !step->before.cells && step->table->naming == BY_NODE &&
           step->table != type_table(TYPE_NODE) && step->table->keys == 1;
}

static bool collide(const struct step *ours, const struct step *later)
{
    /* Taking back an object's making would orphan what it was given later. */
    for (int type = 0; ours->table != later->table && type < TYPE_COUNT; type++)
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
        if (step_changes(ours, i) && step_changes(later, i))
            return true;
    return false;
}

static bool collides_by_name(struct named_step *index, const char *name, const struct step *later)
{
    struct named_step *entry;

    HASH_FIND_STR(index, name, entry);
    while (entry && !collide(entry->step, later))
        entry = entry->more;
    return entry;
}

static int check_later(struct db *db, struct named_step *index, int64_t id, struct error *err)
{
    struct steps steps = { 0 };
    int result = 0;

    history_steps(db, id, &steps);
    FOR_EACH (step, &steps) {
        const char *old_name = state_cell(&step->before, 0);

        if (result == 0 && !table_is_state(step->table) &&
            (collides_by_name(index, step_name(step), step) ||
             (old_name && collides_by_name(index, old_name, step))))
            result = error_set(err, ERR_REFUSED,
                               "change %lld came later and touched %.100s in table %s; undo that "
                               "one first",
                               (long long)id, step_name(step), step->table->name);
    }
    free(steps.items);
    return result;
}

static int check_all_later(struct db *db, const struct changes *changes, int64_t id,
                           const struct steps *steps, struct error *err)
{
    struct named_step *index = NULL;
    struct pool pool = { 0 };
    int result = 0;

    FOR_EACH (step, steps) {
        const char *old_name = state_cell(&step->before, 0);

        if (table_is_state(step->table))
            continue;
        index_step(&pool, &index, step, step_name(step));
        if (old_name && !text_equal(old_name, step_name(step)))
            index_step(&pool, &index, step, old_name);
    }
    /* A later change and its undo cancel out. */
    for (size_t i = changes->count; result == 0 && i-- && changes->items[i].id > id;)
        if (!changes->items[i].undone_by && changes->items[i].authorship.undoes < id)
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
    struct move {
        struct row *row;
        int64_t order;
    } * items;
    size_t count;
};

static int compare_moves(const void *a, const void *b)
{
    int64_t left = ((const struct move *)a)->order, right = ((const struct move *)b)->order;

    return (left > right) - (left < right);
}

static bool has_bit(uint32_t bits, int column)
{
    return bits >> column & 1;
}

static void note_lost(const struct step *step, int column, struct strlist *lost)
{
    const char *masked = step->before.cells ? step->before.cells[column] : NULL;
    bool tells = masked && !text_equal(masked, SECRET_MASK);

    strlist_addf(lost, "%s.%s of %.100s%s%.1000s%s", step->table->name,
                 step->table->columns[column], step_name(step), tells ? " (" : "",
                 tells ? masked : "", tells ? ")" : "");
}

static void bring_back(struct db *db, const struct step *step, struct moves *moves,
                       struct strlist *lost)
{
    const char *cells[MOST_COLUMNS] = { 0 };

    for (int i = 0; i < step->table->column_count; i++) {
        if (has_bit(step->erased_before, i))
            note_lost(step, i, lost);
        else
            cells[i] = step->before.cells[i];
    }
    if (!table_is_state(step->table))
        *APPEND(moves) =
            (struct move){ db_row_add_cells(db, step->table, cells), step->before.order };
    else if (!db_row(db, step->table, step_name(step)))
        db_row_add_cells(db, step->table, cells);
}

static int revert(struct db *db, const struct step *step, struct row *row, struct moves *moves,
                  struct strlist *lost, struct error *err)
{
    if (has_bit(step->erased_before | step->erased_after, 0)) { /* the row's name was the secret */
        note_lost(step, 0, lost);
        return 0;
    }
    if (!step->after.cells) {
        bring_back(db, step, moves, lost);
        return 0;
    }
    for (int i = 0; row && i < step->table->column_count; i++)
        if (step_changes(step, i) && !has_bit(step->erased_after, i) &&
            !text_equal(row->now.cells[i], step->after.cells[i]))
            row = NULL;
    if (!row)
        return error_set(err, ERR_REFUSED, "%.100s in table %s is no longer as the change left it",
                         step_name(step), step->table->name);
    for (int i = !step->before.cells; i < step->table->column_count; i++) {
        if (step_changes(step, i) && has_bit(step->erased_before, i))
            note_lost(step, i, lost);
        else if (step_changes(step, i) && (step->before.cells || is_incidental(step)))
            db_row_set(db, row, i, state_cell(&step->before, i));
    }
    if (!step->before.cells && (!is_incidental(step) || !has_values(row)))
        db_row_remove(db, row);
    else if (step->before.cells && step->before.order != step->after.order)
        *APPEND(moves) = (struct move){ row, step->before.order };
    return 0;
}

/* All rows are found first, since reverting one may give it the keys that another has. */
static int revert_all(struct db *db, const struct steps *steps, struct strlist *lost,
                      struct error *err)
{
    struct moves moves = { 0 };
    struct rows rows = { 0 };
    int result = 0;

    FOR_EACH (step, steps)
        *APPEND(&rows) =
            step->after.cells ? db_row_with_keys(db, step->table, step->after.cells, NULL) : NULL;
    for (size_t i = 0; result == 0 && i < rows.count; i++)
        result = revert(db, &steps->items[i], rows.items[i], &moves, lost, err);
    if (moves.count) /* then each place is found from the one before */
        qsort(moves.items, moves.count, sizeof(*moves.items), compare_moves);
    FOR_EACH (move, &moves)
        db_row_move(db, move->row, move->order);
    free(moves.items);
    free(rows.items);
    return result;
}

static int choose(const struct changes *changes, int64_t *id, struct error *err)
{
    for (size_t i = changes->count; i--;) {
        const struct change *change = &changes->items[i];

        if (*id ? change->id != *id : change->undone_by || change->authorship.undoes)
            continue;
        *id = change->id;
        if (change->undone_by)
            return error_set(err, ERR_REFUSED, "change %lld has undone it already",
                             (long long)change->undone_by);
        return 0;
    }
    if (*id)
        return error_set(err, ERR_NOT_FOUND, "history has no such change; it may have been pruned");
    return error_set(err, ERR_NOT_FOUND, "there is no change to undo");
}

int history_undo(struct db *db, int64_t *id, struct strlist *lost, struct error *err)
{
    struct changes changes = { 0 };
    struct steps steps = { 0 };
    int result;

    history_changes(db, &changes);
    result = choose(&changes, id, err);
    if (result == 0) {
        history_steps(db, *id, &steps);
        result = check_all_later(db, &changes, *id, &steps, err) < 0
                     ? -1
                     : revert_all(db, &steps, lost, err);
    }
    free(steps.items);
    free(changes.items);
    return result < 0 && *id ? error_prefix(err, "cannot undo change %lld", (long long)*id)
                             : result;
}
