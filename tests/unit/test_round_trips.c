/* Properties, on seeded random definitions. */
#include <stdio.h>
#include <unistd.h>

#include "db/formats/stanza.h"
#include "db/formats/table.h"
#include "db/noderange/noderange.h"
#include "db/objects/removal.h"
#include "db/store/history.h"
#include "tests/unit/unit.h"

enum { SEEDS = 40 };

static uint64_t seed;
static struct error err;
static char dir[] = "round-trips-XXXXXX";

static size_t below(size_t bound)
{
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    return (size_t)(seed >> 33) % bound;
}

#define ONE_OF(...)                                                                                \
    one_of((const char *[]){ __VA_ARGS__ }, ARRAY_LENGTH(((const char *[]){ __VA_ARGS__ })))

static const char *one_of(const char **choices, size_t count)
{
    return choices[below(count)];
}

static char *awkward_text(void)
{
    struct buffer text = { 0 };

    for (size_t left = below(6); left; left--)
        buffer_add_text(&text, ONE_OF("a", " ", "\t", "\n", "\"", "'", "$'", ",", ";", "=", ":",
                                      "#", "\\", "\\n", "\xc3\xa9", "\xc2\xa0", "#node,ip"));
    return buffer_take(&text);
}

static void read_input(struct input *input, const struct buffer *text)
{
    char *path = xasprintf("%s/input", dir);
    FILE *file = fopen(path, "w");

    assert_non_null(file);
    assert_int_equal(fwrite(buffer_text(text), 1, text->length, file), text->length);
    assert_int_equal(fclose(file), 0);
    assert_int_equal(input_read(input, path, &err), 0);
    assert_int_equal(unlink(path), 0);
    free(path);
}

static struct db *open_db(const char *path, enum db_mode mode)
{
    struct db *db = db_open(path, mode, &err);

    assert_non_null(db);
    return db;
}

static struct db *empty_db(void)
{
    return open_db("no-such-folder", DB_READ);
}

static void assign(struct db *db, const char *node, const char *attribute, const char *value)
{
    struct attr_assignment assignment;

    assert_int_equal(attr_assignment_make(&assignment, TYPE_NODE, attribute, value, &err), 0);
    assert_int_equal(object_assign(&(struct object_ref){ db, TYPE_NODE, node }, &assignment, &err),
                     0);
}

static void change_at_random(struct db *db)
{
    for (size_t left = 1 + below(12); left; left--) {
        const char *node = ONE_OF("n1", "n2", "n3", "n4", "n5"), *other = ONE_OF("n1", "n5", "n6");
        char *text = awkward_text();

        assign(db, node, "groups", ONE_OF("all", "all,big"));
        assign(db, node, ONE_OF("os", "room", "usercomment", "switch", "switchport"), text);
        assign(db, node, ONE_OF("nicips.ib0", "nicips.bond0.7"), ONE_OF("", "10.0.0.1|fd00::1"));
        if (!below(5))
            object_remove(db, TYPE_NODE, node);
        else if (!below(5) && !object_exists(db, TYPE_NODE, other))
            assert_int_equal(object_rename(db, TYPE_NODE, node, other, &err), 0);
        else if (!below(5))
            db_row_move(db, db_row(db, type_table(TYPE_NODE), node), 0);
        free(text);
    }
}

static char *all_tables(struct db *db)
{
    struct buffer text = { 0 };

    for (int i = 0; i < TABLE_COUNT; i++)
        table_write(&text, table_at(i), db_rows(db, table_at(i)));
    return buffer_take(&text);
}

static void assert_same(char *a, char *b)
{
    assert_string_equal(a, b);
    free(a);
    free(b);
}

TEST(dump_then_restore)
{
    for (uint64_t round = 1; round <= SEEDS; round++) {
        struct db *db = empty_db(), *copy = empty_db();

        seed = round;
        change_at_random(db);
        change_at_random(copy);
        for (int i = 0; i < TABLE_COUNT; i++) {
            struct buffer text = { 0 };
            struct input input;

            table_write(&text, table_at(i), db_rows(db, table_at(i)));
            read_input(&input, &text);
            table_load(copy, table_at(i), &input, LOAD_IMPORT);
            input_free(&input);
            buffer_free(&text);
        }
        assert_int_equal(db_notes(copy)->count, 0);
        assert_same(all_tables(db), all_tables(copy));
        db_close(db);
        db_close(copy);
    }
}

/* Appends the stanzas to *stanzas, and returns the values in a form that owes nothing to those. */
static char *describe_nodes(struct db *db, struct buffer *stanzas)
{
    struct buffer values = { 0 };
    struct strlist names = { 0 };

    object_names(db, TYPE_NODE, &names);
    FOR_EACH (name, &names) {
        struct attr_lines entries = { 0 };
        struct object node;

        object_open(&node, db, TYPE_NODE, *name);
        object_describe(&node, &(struct view){ 0 }, &entries);
        stanza_write(stanzas, &node, &entries);
        FOR_EACH (entry, &entries) {
            attr_line_add_name(&values, entry);
            buffer_printf(&values, " of %s is <%s>", *name, entry->text);
        }
        free(entries.items);
        object_close(&node);
    }
    strlist_free(&names);
    return buffer_take(&values);
}

TEST(stanza_out_then_in)
{
    for (uint64_t round = 1; round <= 10 * SEEDS; round++) {
        struct db *db = empty_db(), *copy = empty_db();
        struct definitions definitions = { 0 };
        struct buffer text = { 0 };
        struct input input;
        char *original;

        seed = round;
        change_at_random(db);
        original = describe_nodes(db, &text);
        read_input(&input, &text);
        stanzas_read(copy, &input, &definitions);
        definitions_apply(copy, &definitions, DEFINE_NEW, ASSIGN_SET);
        assert_int_equal(db_notes(copy)->count, 0);
        assert_same(original, describe_nodes(copy, &text));
        definitions_free(&definitions);
        input_free(&input);
        buffer_free(&text);
        db_close(db);
        db_close(copy);
    }
}

static int64_t latest_change(struct db *db)
{
    struct history_entries changes = { 0 };

    history_changes(db, &changes);
    free(changes.items);
    return (int64_t)changes.count;
}

static void commit(struct db *db, int64_t undoes)
{
    assert_int_equal(db_commit(db, &(struct change_meta){ "test", "test", undoes }, &err), 0);
    db_close(db);
}

TEST(changes_then_undo)
{
    struct strlist states = { 0 };
    struct db *db;

    seed = 1;
    while (states.count < SEEDS) {
        db = open_db(dir, DB_WRITE);
        if (latest_change(db) == (int64_t)states.count)
            strlist_add_owned(&states, all_tables(db));
        change_at_random(db);
        commit(db, 0);
    }
    db = open_db(dir, DB_WRITE);
    for (int64_t id = latest_change(db); id; id--) {
        assert_int_equal(history_undo(db, &id, &(struct strlist){ 0 }, &err), 0);
        commit(db, id);
        db = open_db(dir, DB_WRITE);
        assert_same(all_tables(db), xstrdup(states.items[id - 1]));
    }
    db_close(db);
    strlist_free(&states);
}

TEST(fold_then_expand)
{
    for (uint64_t round = 1; round <= 10 * SEEDS; round++) {
        struct strlist names = { 0 }, again = { 0 };
        struct db *db = empty_db();
        char *range;

        seed = round;
        for (size_t left = below(200); left; left--) {
            const char *prefix = ONE_OF("n", "r1-n", ""), *suffix = ONE_OF("", "", "-ib", "x");
            int width = 1 + (int)below(3);
            size_t number = below(2) ? below(13) : 95 + below(10);

            strlist_addf(&names, "%s%0*zu%s", prefix, width, number, suffix);
        }
        strlist_add(&names, ONE_OF("n", "login", "n1-n3", "n12345678901234567890"));
        FOR_EACH (name, &names)
            assign(db, *name, "groups", "all");
        range = noderange_fold(&names);
        assert_int_equal(noderange_expand(db, range, &again, &err), 0);
        strlist_sort_unique(&names);
        assert_same(strlist_join(&names, " "), strlist_join(&again, " "));
        free(range);
        strlist_free(&names);
        strlist_free(&again);
        db_close(db);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(dump_then_restore),
        cmocka_unit_test(stanza_out_then_in),
        cmocka_unit_test(changes_then_undo),
        cmocka_unit_test(fold_then_expand),
    };
    const char *const files[] = { "railyard.db", "database.lock", "in-use" };
    char path[100];
    int failures;

    if (!mkdtemp(dir))
        return 1;
    failures = cmocka_run_group_tests(tests, NULL, NULL);
    for (size_t i = 0; i < ARRAY_LENGTH(files); i++) {
        snprintf(path, sizeof(path), "%s/%s", dir, files[i]);
        failures += unlink(path) < 0;
    }
    return rmdir(dir) < 0 || failures;
}
