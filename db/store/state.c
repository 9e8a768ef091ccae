#include "db/store/state.h"

#include "common/json_members.h"
#include "common/text.h"
#include "db/store/internal.h"

enum { VALUE = 1 };

static bool is_by_node(enum state_kind kind)
{
    return kind <= STATE_HARDWARE;
}

/* A reader may find the database in format 1, which kept this state in files. */
static const struct table *table_of(struct db *db, enum state_kind kind)
{
    if (db->format == 1 && !db->has_state_files) {
        db->has_state_files = true;
        upgrade_read_state_files(db);
    }
    return table_at(TABLE_COUNT + (int)kind);
}

bool table_holds_identity(const struct table *table)
{
    return table->index == TABLE_COUNT + STATE_TPMS ||
           table->index == TABLE_COUNT + STATE_HOST_KEYS;
}

bool state_has(struct db *db, enum state_kind kind, const char *name)
{
    return db_row(db, table_of(db, kind), name);
}

json_t *state_get(struct db *db, enum state_kind kind, const char *name)
{
    const struct row *row = db_row(db, table_of(db, kind), name);

    return row && row->now.cells[VALUE] ? json_loads(row->now.cells[VALUE], 0, NULL) : NULL;
}

json_t *state_get_members(struct db *db, enum state_kind kind, const char *name,
                          const char *const *keys)
{
    const struct row *row = db_row(db, table_of(db, kind), name);

    return row && row->now.cells[VALUE] ? json_load_members(row->now.cells[VALUE], keys) : NULL;
}

void state_put(struct db *db, enum state_kind kind, const char *name, const json_t *value)
{
    const struct table *table = table_of(db, kind);
    struct row *row = db_row(db, table, name);
    struct buffer text = { 0 };

    if (value) {
        json_append_to(&text, value);
        db_row_set(db, row ? row : db_row_add(db, table, name), VALUE, text.data);
    } else if (row) {
        db_row_remove(db, row);
    }
    buffer_free(&text);
}

void state_set(struct db *db, enum state_kind kind, const char *name, const json_t *value)
{
    if (!value || !is_by_node(kind) || db_row(db, table_named("nodelist"), name))
        state_put(db, kind, name, value);
}

void state_names(struct db *db, enum state_kind kind, struct strlist *names)
{
    const struct rows *rows = db_rows(db, table_of(db, kind));

    FOR_EACH (row, rows)
        strlist_add(names, row_name(*row));
    strlist_sort(names);
}

void state_export(struct db *db, json_t *rows)
{
    for (enum state_kind kind = STATE_BOOTS; kind <= STATE_SITE; kind++) {
        struct strlist names = { 0 };

        /* A restore must not bring back an approval that a boot has used since the dump. */
        if (kind != STATE_APPROVALS)
            state_names(db, kind, &names);
        FOR_EACH (name, &names) {
            /* Leave out the record that makehosts has run; it alone should not give a dump a state
             * file. */
            bool is_mark = kind == STATE_SITE && text_equal(*name, STATE_SITE_HOSTS);
            json_t *value = is_mark ? NULL : state_get(db, kind, *name);

            if (value)
                json_push(rows, json_pack("[soo]", table_of(db, kind)->name, json_from_text(*name),
                                          value));
        }
        strlist_free(&names);
    }
}

static void list_revoked_nodes(struct db *db, struct strlist *nodes)
{
    struct strlist names = { 0 };

    state_names(db, STATE_PROOFS, &names);
    FOR_EACH (name, &names) {
        json_t *proof = state_get(db, STATE_PROOFS, *name);

        if (json_object_get(proof, STATE_REVOKED_KEYS))
            strlist_add(nodes, *name);
        json_decref(proof);
    }
    strlist_free(&names);
}

bool state_import(struct db *db, const json_t *rows)
{
    struct strlist revoked = { 0 };
    bool valid = json_is_array(rows);

    list_revoked_nodes(db, &revoked);
    for (size_t i = 0; valid && i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i), *value = json_array_get(row, 2);
        const char *table_name = json_string_value(json_array_get(row, 0));
        const struct table *table = table_name ? table_stored_as(table_name) : NULL;
        char *name = json_to_text(json_array_get(row, 1));

        valid = table && table_is_state(table) && text_is_set(name) &&
                (json_is_object(value) || json_is_array(value));
        if (valid && !db_row(db, table, name) &&
            !(table_holds_identity(table) && strlist_sorted_has(&revoked, name)))
            state_set(db, (enum state_kind)(table->index - TABLE_COUNT), name, value);
        free(name);
    }
    strlist_free(&revoked);
    return valid;
}

/* Moves a node's state to its new name, or removes it if "new" is NULL. */
static void move_state(struct db *db, const char *old, const char *new)
{
    for (enum state_kind kind = STATE_BOOTS; is_by_node(kind); kind++) {
        const struct table *table = table_of(db, kind);
        struct row *row = db_table_is_unused(db, table) ? NULL : db_row(db, table, old);

        if (row && new) {
            state_put(db, kind, new, NULL);
            db_row_set(db, row, 0, new);
        } else if (row) {
            db_row_remove(db, row);
        }
    }
}

void state_follow_nodes(struct db *db)
{
    struct node_moves moves = { 0 };

    db_node_moves(db, &moves);
    FOR_EACH (move, &moves)
        if (move->old)
            move_state(db, move->old, move->new);
    free(moves.items);
}
