/* An index of rows by all of their key columns, for tables such as switch in which many rows may
 * share a name. */
#include <string.h>

#include "common/buffer.h"
#include "db/store/internal.h"

struct keyed_rows {
    struct rows rows;
    UT_hash_handle hh;
};

static void spell_keys(const struct table *table, const char *const *cells, struct buffer *text)
{
    /* Index networks without their name, because no two may share a net and a mask, whatever their
     * names. */
    bool nameless = table->name_is_label && cells[NETWORKS_NET];

    for (int i = nameless; i < table->column_count; i++)
        if (column_is_key(table, i))
            buffer_add(text, cells[i] ? cells[i] : "", cells[i] ? strlen(cells[i]) + 1 : 1);
}

void keys_note(struct db *db, struct row *row)
{
    struct table_cache *cache = &db->tables[row->table->index];
    struct buffer text = { 0 };
    struct keyed_rows *keyed;

    if (row->table->keys == 1)
        return;
    spell_keys(row->table, row->now.cells, &text);
    HASH_FIND(hh, cache->keys, buffer_text(&text), text.length, keyed);
    if (!keyed) {
        const char *kept = pool_bytes(&db->pool, buffer_text(&text), text.length);

        keyed = pool_alloc(&db->pool, sizeof(*keyed));
        HASH_ADD_KEYPTR(hh, cache->keys, kept, text.length, keyed);
    }
    *APPEND(&keyed->rows) = row;
    buffer_free(&text);
}

const struct rows *keys_candidates(const struct db *db, const struct table *table,
                                   const char *const *cells)
{
    static const struct rows none;
    struct buffer text = { 0 };
    struct keyed_rows *keyed;

    spell_keys(table, cells, &text);
    HASH_FIND(hh, db->tables[table->index].keys, buffer_text(&text), text.length, keyed);
    buffer_free(&text);
    return keyed ? &keyed->rows : &none;
}

void keys_free(struct table_cache *cache)
{
    for (struct keyed_rows *each = cache->keys; each; each = each->hh.next)
        free(each->rows.items);
    HASH_CLEAR(hh, cache->keys);
}
