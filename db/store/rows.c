#include <string.h>

#include "common/text.h"
#include "db/store/internal.h"

enum { MOST_FETCHES = 128 }; /* after this many lookups, reading the whole table is cheaper */

static struct named_rows *find_name(const struct table_cache *cache, const char *name)
{
    struct named_rows *named;

    HASH_FIND_STR(cache->names, name, named);
    return named;
}

/* Adds an entry for a name. The string is not copied, so it must outlive the handle. */
static struct named_rows *add_name(struct db *db, struct table_cache *cache, const char *name)
{
    struct named_rows *named = pool_alloc(&db->pool, sizeof(*named));

    HASH_ADD_KEYPTR(hh, cache->names, name, strlen(name), named);
    return named;
}

/* Inserts a row among those of its name, in the table's order. Most rows belong at the end or soon
 * after the previous insertion, so the search starts there. */
static void link_row(struct named_rows *named, struct row *row)
{
    struct row *before = named->cursor;

    if (before && named->last->now.order < row->now.order)
        before = named->last;
    while (before && before->next && before->next->now.order < row->now.order)
        before = before->next;
    while (before && before->now.order > row->now.order)
        before = before->previous;
    row->previous = before;
    row->next = before ? before->next : named->first;
    *(before ? &before->next : &named->first) = row;
    *(row->next ? &row->next->previous : &named->last) = row;
    if (row->next || !named->cursor)
        named->cursor = row;
}

static const char **new_cells(struct db *db, const struct table *table)
{
    return pool_alloc(&db->pool, (size_t)table->column_count * sizeof(const char *));
}

static struct row *new_row(struct db *db, const struct table *table, int64_t order)
{
    struct row *row = pool_alloc(&db->pool, sizeof(*row));

    db->tables_begun += db_table_is_unused(db, table);
    row->table = table;
    row->now = (struct row_state){ new_cells(db, table), order };
    *APPEND(&db->tables[table->index].known) = row;
    return row;
}

static struct row *read_row(struct db *db, const struct table *table, sqlite3_stmt *query)
{
    struct row *row = new_row(db, table, sqlite3_column_int64(query, 0));

    for (int i = 0; i < table->column_count; i++)
        row->now.cells[i] = kept_text(db, query, i + 1);
    row->before = row->now;
    keys_note(db, row);
    return row;
}

static sqlite3_stmt *prepare_select(struct db *db, const struct table *table, bool by_name)
{
    const char *query =
        by_name ? pool_printf(&db->pool, "SELECT * FROM \"%s\" WHERE \"%s\" IS ?", table->name,
                              table->columns[0])
                : pool_printf(&db->pool, "SELECT * FROM \"%s\" ORDER BY _order", table->name);

    return sql_prepare(&db->sql, query);
}

static int compare_orders(const void *a, const void *b)
{
    int64_t left = (*(struct row *const *)a)->now.order;
    int64_t right = (*(struct row *const *)b)->now.order;

    return (left > right) - (left < right);
}

void rows_sort(struct rows *rows)
{
    if (rows->count)
        qsort(rows->items, rows->count, sizeof(*rows->items), compare_orders);
}

static void read_table(struct db *db, const struct table *table)
{
    struct table_cache *cache = &db->tables[table->index];
    sqlite3_stmt *query = cache->in_file ? prepare_select(db, table, false) : NULL;

    while (sql_next(&db->sql, query)) {
        const char *name = (const char *)sqlite3_column_text(query, 1);
        struct named_rows *named = find_name(cache, name ? name : "");
        struct row *row;

        if (named && named->fetched)
            continue;
        row = read_row(db, table, query);
        link_row(named ? named : add_name(db, cache, row_name(row)), row);
    }
    sqlite3_finalize(query);
    cache->complete = true;
}

static struct named_rows *fetch(struct db *db, const struct table *table, const char *name)
{
    struct table_cache *cache = &db->tables[table->index];
    struct named_rows *named = add_name(db, cache, pool_text(&db->pool, name));

    named->fetched = true;
    if (!cache->fetch)
        cache->fetch = prepare_select(db, table, true);
    sql_bind_text(&db->sql, cache->fetch, 1, *name ? name : NULL);
    while (sql_next(&db->sql, cache->fetch))
        link_row(named, read_row(db, table, cache->fetch));
    return named;
}

static struct named_rows *look_up(struct db *db, const struct table *table, const char *name)
{
    struct table_cache *cache = &db->tables[table->index];
    struct named_rows *named = find_name(cache, name);

    if (named || cache->complete)
        return named;
    if (cache->in_file && cache->fetches++ < MOST_FETCHES)
        return fetch(db, table, name);
    read_table(db, table);
    return find_name(cache, name);
}

static struct named_rows *look_up_or_add(struct db *db, const struct table *table, const char *name)
{
    struct named_rows *named = look_up(db, table, name);

    return named ? named : add_name(db, &db->tables[table->index], pool_text(&db->pool, name));
}

const struct rows *db_rows(struct db *db, const struct table *table)
{
    struct table_cache *cache = &db->tables[table->index];
    struct rows *existing = &cache->existing;
    bool sorted = true;

    if (!cache->complete)
        read_table(db, table);
    if (cache->listed)
        return existing;
    existing->count = 0;
    FOR_EACH (row, &cache->known) {
        if (!(*row)->now.cells)
            continue;
        if (existing->count && compare_orders(&existing->items[existing->count - 1], row) > 0)
            sorted = false;
        *APPEND(existing) = *row;
    }
    if (!sorted)
        rows_sort(existing);
    cache->listed = true;
    return existing;
}

bool db_stored_rows_exceed(struct db *db, const struct table *table, int column, size_t limit,
                           bool (*matches)(const char *value, const void *context),
                           const void *context)
{
    const struct table_cache *cache = &db->tables[table->index];
    sqlite3_stmt *query;
    size_t count = 0;

    if (!cache->in_file || cache->complete || db_touched_rows(db)->count)
        return false;
    /* The LIMIT makes this read no row unless the whole table is over the limit. */
    query =
        sql_prepare(&db->sql, pool_printf(&db->pool,
                                          "SELECT \"%s\" FROM \"%s\" WHERE disable ISNULL LIMIT "
                                          "(SELECT -(count(*) > %zu) FROM \"%s\")",
                                          table->columns[column], table->name, limit, table->name));
    while (count <= limit && sql_next(&db->sql, query))
        count += matches((const char *)sqlite3_column_text(query, 0), context);
    sqlite3_finalize(query);
    return count > limit;
}

bool db_table_is_unused(const struct db *db, const struct table *table)
{
    return !db->tables[table->index].in_file && !db->tables[table->index].known.count;
}

unsigned db_tables_begun(const struct db *db)
{
    return db->tables_begun;
}

static struct row *first_existing(struct row *row)
{
    while (row && !row->now.cells)
        row = row->next;
    return row;
}

struct row *db_row(struct db *db, const struct table *table, const char *name)
{
    const struct named_rows *named = look_up(db, table, name);

    return named ? first_existing(named->first) : NULL;
}

struct row *row_next(const struct row *row)
{
    return first_existing(row->next);
}

/* Returns an existing row other than "own" whose keys, from column "from" on, are those in
 * "cells". */
static struct row *find_keys(struct db *db, const struct table *table, const char *const *cells,
                             int from, const struct row *own)
{
    const struct rows *candidates = keys_candidates(db, table, cells);

    FOR_EACH (row, candidates) {
        bool same = *row != own && (*row)->now.cells;

        for (int i = from; same && i < table->column_count; i++)
            same = !column_is_key(table, i) || text_equal((*row)->now.cells[i], cells[i]);
        if (same)
            return *row;
    }
    return NULL;
}

struct row *db_row_with_keys(struct db *db, const struct table *table, const char *const *cells,
                             const struct row *own)
{
    const struct named_rows *named = look_up(db, table, cells[0] ? cells[0] : "");
    struct row *row;

    if (!named || table->keys != 1)
        return named ? find_keys(db, table, cells, 0, own) : NULL;
    row = first_existing(named->first);
    return row && row == own ? row_next(row) : row;
}

const struct row *network_duplicate(struct db *db, const struct row *own, const char *net,
                                    const char *mask)
{
    const char *cells[MOST_COLUMNS] = { [NETWORKS_NET] = net, [NETWORKS_MASK] = mask };
    const struct table *table = table_named("networks");

    if (!db->tables[table->index].complete)
        read_table(db, table);
    return net ? find_keys(db, table, cells, 1, own) : NULL;
}

struct row *const *db_row_anchor(struct db *db, const struct table *table, const char *name)
{
    return &look_up_or_add(db, table, name)->first;
}

bool row_is_disabled(const struct row *row)
{
    const char *cell = row->now.cells[row->table->disable];

    return cell && (text_equal(cell, "1") || text_equal_nocase(cell, "yes"));
}

struct row *row_first_enabled(struct row *row)
{
    while (row && (!row->now.cells || row_is_disabled(row)))
        row = row->next;
    return row;
}

struct row *db_enabled_row(struct db *db, const struct table *table, const char *name)
{
    return row_first_enabled(db_row(db, table, name));
}

const char *state_cell(const struct row_state *state, int column)
{
    return state->cells ? state->cells[column] : NULL;
}

const char *row_name(const struct row *row)
{
    const char *name = state_cell(row->now.cells ? &row->now : &row->before, 0);

    return name ? name : "";
}

const char *row_cell(const struct row *row, const char *column)
{
    return state_cell(&row->now, field_named(row->table->name, column).column);
}

bool row_cell_changed(const struct row *row, int column)
{
    return !text_equal(state_cell(&row->before, column), state_cell(&row->now, column));
}

static void touch(struct db *db, struct row *row)
{
    if (text_equal(row->table->name, "nodelist"))
        *APPEND(&db->node_edits) =
            (struct node_edit){ row, state_cell(&row->now, NODELIST_GROUPS) };
    db->version++;
    if (row->touched)
        return;
    row->touched = true;
    *APPEND(&db->touched) = row;
    if (row->before.cells)
        row->now.cells = memcpy(new_cells(db, row->table), row->before.cells,
                                (size_t)row->table->column_count * sizeof(const char *));
}

/* Finds a stored row that the current change has removed. If "keys" is NULL, any row with the name
 * matches. */
static struct row *find_removed(struct db *db, const struct table *table, struct row *first,
                                const char *const *keys)
{
    const struct rows *candidates;

    if (!keys || table->keys == 1) {
        while (first && (first->now.cells || !first->before.cells ||
                         (keys && !table_same_keys(table, first->before.cells, keys))))
            first = first->next;
        return first;
    }
    candidates = keys_candidates(db, table, keys);
    FOR_EACH (row, candidates)
        if (!(*row)->now.cells && (*row)->before.cells &&
            table_same_keys(table, (*row)->before.cells, keys))
            return *row;
    return NULL;
}

/* Adds a row. If "cells" is NULL, the row has only its name. */
static struct row *add_row(struct db *db, const struct table *table, const char *name,
                           const char *const *cells)
{
    struct named_rows *named = look_up_or_add(db, table, name);
    struct row *row = find_removed(db, table, named->first, cells);

    if (row) {
        row->now.cells = new_cells(db, table);
    } else {
        row = new_row(db, table, ++db->last_order);
        link_row(named, row);
    }
    touch(db, row);
    row->now.cells[0] = *name ? named->hh.key : NULL;
    for (int i = 1; cells && i < table->column_count; i++)
        row->now.cells[i] = text_is_set(cells[i]) ? pool_text(&db->pool, cells[i]) : NULL;
    keys_note(db, row);
    db->tables[table->index].listed = false;
    return row;
}

struct row *db_row_add(struct db *db, const struct table *table, const char *name)
{
    return add_row(db, table, name, NULL);
}

struct row *db_row_or_new(struct db *db, const struct table *table, const char *name)
{
    struct row *first = db_row(db, table, name), *enabled = row_first_enabled(first);

    if (first && !enabled)
        db_warn(db, "the row of %s in table %s is disabled, so its values have no effect", name,
                table->name);
    return enabled ? enabled : first ? first : db_row_add(db, table, name);
}

struct row *db_row_add_cells(struct db *db, const struct table *table, const char *const *cells)
{
    return add_row(db, table, cells[0] ? cells[0] : "", cells);
}

static void unlink_row(struct db *db, const struct row *row)
{
    struct named_rows *named = look_up_or_add(db, row->table, row_name(row));

    if (named->cursor == row)
        named->cursor = row->previous ? row->previous : row->next;
    *(row->previous ? &row->previous->next : &named->first) = row->next;
    *(row->next ? &row->next->previous : &named->last) = row->previous;
}

void db_row_set(struct db *db, struct row *row, int column, const char *value)
{
    if (!text_is_set(value))
        value = NULL;
    if (text_equal(row->now.cells[column], value))
        return;
    touch(db, row);
    if (column == 0)
        unlink_row(db, row);
    row->now.cells[column] = value ? pool_text(&db->pool, value) : NULL;
    if (column == 0)
        link_row(look_up_or_add(db, row->table, row_name(row)), row);
    if (column_is_key(row->table, column))
        keys_note(db, row);
}

void db_row_remove(struct db *db, struct row *row)
{
    /* Restore the original name first, because row_name() returns that one for a removed row, and
     * the row must be indexed under it. */
    if (row->before.cells)
        db_row_set(db, row, 0, row->before.cells[0]);
    touch(db, row);
    row->now.cells = NULL;
    db->tables[row->table->index].listed = false;
}

void db_row_move(struct db *db, struct row *row, int64_t order)
{
    touch(db, row);
    unlink_row(db, row);
    row->now.order = order ? order : ++db->last_order;
    link_row(look_up_or_add(db, row->table, row_name(row)), row);
    db->tables[row->table->index].listed = false;
}

const struct rows *db_touched_rows(const struct db *db)
{
    return &db->touched;
}

void db_node_moves(struct db *db, struct node_moves *moves)
{
    const struct table *nodelist = table_named("nodelist");

    FOR_EACH (row, &db->touched) {
        struct node_move move = { state_cell(&(*row)->before, 0), state_cell(&(*row)->now, 0) };

        if ((*row)->table != nodelist || text_equal(move.old, move.new))
            continue;
        if (move.old && db_row(db, nodelist, move.old)) /* another row has taken the name */
            move.old = NULL;
        if (move.old || move.new)
            *APPEND(moves) = move;
    }
}

const struct node_edits *db_node_edits(const struct db *db)
{
    return &db->node_edits;
}

unsigned long db_version(const struct db *db)
{
    return db->version;
}

void table_cache_free(struct table_cache *cache)
{
    HASH_CLEAR(hh, cache->names);
    keys_free(cache);
    free(cache->known.items);
    free(cache->existing.items);
    sqlite3_finalize(cache->fetch);
    sqlite3_finalize(cache->store);
    sqlite3_finalize(cache->drop);
}
