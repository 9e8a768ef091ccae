/* Targets: the notations of the definitions. */
#include <string.h>

#include "common/nic/column.h"
#include "common/nic/nic.h"
#include "db/expression/expression.h"
#include "db/formats/stanza.h"
#include "db/formats/table.h"
#include "db/limits.h"
#include "db/noderange/noderange.h"
#include "db/store/secrets.h"
#include "db/store/validate.h"
#include "engine/check/check.h"
#include "engine/hosts/entries.h"
#include "tests/fuzz/management.h"

static struct db *empty_db(void)
{
    struct db *db = db_open("no-such-folder", DB_READ, &why);

    REQUIRE(db);
    return db;
}

/* For db's faults, which take the place of an error. */
static bool has_no_fault(struct db *db)
{
    const struct notes *notes = db_notes(db);

    FOR_EACH (note, notes)
        if (note->fault)
            return taken(error_set(&why, ERR_INPUT, "%s", note->text) == 0);
    return taken(db_status(db, &why) == 0);
}

static bool open_input(struct input *input, const char *bytes, size_t length)
{
    put_file("input", bytes, length);
    return taken(input_read(input, "input", &why) == 0);
}

static bool load_table(struct db *db, const struct table *table, const char *text)
{
    struct input input;
    bool readable = open_input(&input, text, strlen(text));

    if (readable)
        table_load(db, table, &input, LOAD_EXACTLY);
    input_free(&input);
    return readable && has_no_fault(db);
}

/* A range that may give a great many names, yet stay below the limit, would take all of the time.
 */
static bool may_be_long(const char *range)
{
    size_t brackets = 0;

    for (const char *c = range; *c; c++) {
        unsigned long long number =
            strspn(c, TEXT_DIGITS) && (c == range || !strspn(c - 1, TEXT_DIGITS))
                ? strtoull(c, NULL, 10)
                : 0;

        if ((brackets += *c == '[') > 3 || (number > 20 && number <= 2ULL * LIMIT_NAMES))
            return true;
    }
    return false;
}

static const char *joined(const struct strlist *names)
{
    return kept(strlist_join(names, " "));
}

static void check_folding(struct db *db, const struct strlist *names)
{
    struct strlist again = { 0 };

    REQUIRE(noderange_names(db, kept(noderange_fold(names)), RANGE_EXCLUDED_TOO, &again, &why) ==
            0);
    REQUIRE_SAME(joined(names), joined(&again));
    strlist_free(&again);
}

/* The range, and the file "list". */
bool fuzz_noderange(const struct buffer *input)
{
    struct strlist names = { 0 }, any = { 0 };
    struct db *db;
    bool valid;

    if (may_be_long(buffer_text(input)))
        return true;
    db = empty_db();
    REQUIRE(load_table(db, table_named("nodelist"),
                       "#node,groups,disable\nn1,\"all,a\"\nn2,all\nn3,a\nn4,a,1\nn01,b\nn02,"
                       "b\nn10,b\nnode1,all\nr1-n1,b\nr1-n2,b\nr2-n1,b\nbay1a,c\nbay1b,c\n"));
    REQUIRE(load_table(db, table_named("nodetype"), "#node,os\na,alma9\nb,|os($1+1)|\n"));
    REQUIRE(load_table(db, table_named("nodegroup"),
                       "#groupname,grouptype,wherevals\nd,dynamic,os=~9\n"));
    REQUIRE(load_table(db, table_named("site"), "#key,value\nexcludenodes,n10\n"));
    put_text_file("list", part_of(input, 1));
    valid = taken(noderange_expand(db, part_of(input, 0), &names, &why) == 0);
    for (size_t i = 0; i < names.count; i++)
        REQUIRE(object_exists(db, TYPE_NODE, names.items[i]) &&
                (!i || strcmp(names.items[i - 1], names.items[i]) < 0));
    check_folding(db, &names);
    REQUIRE(taken(noderange_names(db, part_of(input, 0), RANGE_UNKNOWN_TOO, &any, &why) == 0) ||
            !valid);
    strlist_free(&names);
    strlist_free(&any);
    db_close(db);
    return valid;
}

/* Names of nodes, between blanks. */
bool fuzz_fold(const struct buffer *input)
{
    struct strlist names = { 0 };
    struct db *db = empty_db();
    bool valid = true;

    strlist_split(&names, buffer_text(input), TEXT_BLANKS);
    strlist_sort_unique(&names);
    FOR_EACH (name, &names) {
        valid = valid && taken(host_name_validate(*name, &why) == 0);
        db_row_add(db, type_table(TYPE_NODE), *name);
    }
    if (valid)
        check_folding(db, &names);
    strlist_free(&names);
    db_close(db);
    return valid;
}

/* The expression, and a node's name. */
bool fuzz_expression(const struct buffer *input)
{
    const char *text = part_of(input, 0);
    struct buffer results[2] = { 0 };
    struct expression *expression;
    bool valid;

    if (!is_expression(text))
        return false;
    expression = expression_compile(text, &why);
    valid = taken(expression);
    for (size_t i = 0; valid && i < ARRAY_LENGTH(results); i++)
        valid = taken(expression_apply(expression, part_of(input, 1), &results[i], &why) >= 0);
    REQUIRE(!valid || buffer_equal(&results[0], &results[1]));
    buffer_free(&results[0]);
    buffer_free(&results[1]);
    expression_free(expression);
    return valid;
}

static const char *dumped(struct db *db, const struct table *table)
{
    struct buffer text = { 0 };

    table_write(&text, table, db_rows(db, table));
    return kept(buffer_take(&text));
}

static void check_dump_then_restore(struct db *db)
{
    struct db *copy = empty_db();

    for (int i = 0; i < TABLE_COUNT; i++) {
        if (db_table_is_unused(db, table_at(i)))
            continue;
        REQUIRE(load_table(copy, table_at(i), dumped(db, table_at(i))));
        REQUIRE_SAME(dumped(db, table_at(i)), dumped(copy, table_at(i)));
    }
    db_close(copy);
}

static const char *described(const struct attr_lines *entries)
{
    struct buffer text = { 0 };

    FOR_EACH (entry, entries) {
        attr_line_add_name(&text, entry);
        buffer_printf(&text, "=%s\n", entry->text);
    }
    return kept(buffer_take(&text));
}

/* What an expression gave may be refused, but nothing may be read as something else. */
static void check_stanza_of(struct object *object, const struct attr_lines *entries)
{
    struct definitions definitions = { 0 };
    struct buffer text = { 0 }, read = { 0 };
    struct db *db = empty_db();
    struct input input;

    stanza_write(&text, object, entries);
    REQUIRE(open_input(&input, text.data, text.length));
    stanzas_read(db, &input, &definitions);
    if (has_no_fault(db)) {
        REQUIRE(definitions.count == 1);
        REQUIRE_SAME(object->name, definitions.items[0].name);
        FOR_EACH (assignment, &definitions.items[0].assignments)
            buffer_printf(&read, "%s=%s\n", assignment->name, assignment->value);
        REQUIRE_SAME(described(entries), buffer_text(&read));
    }
    definitions_free(&definitions);
    input_free(&input);
    buffer_free(&text);
    buffer_free(&read);
    db_close(db);
}

static void check_objects(struct db *db, enum object_type type)
{
    struct strlist names = { 0 };

    object_names(db, type, &names);
    FOR_EACH (name, &names) {
        struct attr_lines entries = { 0 };
        struct object object;

        object_open(&object, db, type, *name);
        object_describe(&object, &(struct view){ .with_defaults = true }, &entries);
        check_stanza_of(&object, &entries);
        free(entries.items);
        object_close(&object);
    }
    strlist_free(&names);
}

/* Whatever could be committed must come back from a dump, and bear every use. */
static bool check_if_valid(struct db *db)
{
    struct host_entries entries = { 0 };
    struct check_issues issues = { 0 };
    struct strlist nodes = { 0 };

    db_demote_errors(db);
    db_validate(db);
    if (!has_no_fault(db))
        return false;
    check_dump_then_restore(db);
    for (int type = 0; type < TYPE_COUNT; type++)
        check_objects(db, (enum object_type)type);
    object_names(db, TYPE_NODE, &nodes);
    check_nodes(db, &nodes, CHECK_DEFINITIONS, &issues);
    check_networks(db, &issues);
    check_groups(db, &issues);
    taken(host_entries_make(db, &nodes, &(struct hosts_style){ 0 }, &entries, &why) == 0);
    host_entries_free(&entries);
    check_issues_free(&issues);
    strlist_free(&nodes);
    return true;
}

static bool has_long_range(const struct definitions *definitions)
{
    FOR_EACH (definition, definitions)
        FOR_EACH (assignment, &definition->assignments)
            if (attr_assignment_is(assignment, "members") && may_be_long(assignment->value))
                return true;
    return false;
}

bool fuzz_stanza(const struct buffer *input)
{
    struct definitions definitions = { 0 };
    struct db *db = empty_db();
    struct input text;
    bool valid = open_input(&text, buffer_text(input), input->length);

    if (valid)
        stanzas_read(db, &text, &definitions);
    if (!has_long_range(&definitions))
        definitions_apply(db, &definitions, (enum define_mode)(input->length % 3), ASSIGN_SET);
    valid = has_no_fault(db) && valid;
    valid = check_if_valid(db) && valid;
    db_close(db);
    definitions_free(&definitions);
    input_free(&text);
    return valid;
}

/* The name of a table, then its text; and so on. */
bool fuzz_csv(const struct buffer *input)
{
    struct db *db = empty_db();
    const struct table *table;
    bool valid = true;

    for (size_t i = 0; i < 12 && (table = table_find(part_of(input, i), &(struct error){ 0 }));
         i += 2)
        valid = load_table(db, table, part_of(input, i + 1)) && valid;
    valid = check_if_valid(db) && valid;
    db_close(db);
    return valid;
}

static void check_column(const char *text)
{
    struct nic_column column, again;

    if (!taken(nic_column_parse(text, &column, &why) == 0))
        return;
    REQUIRE(nic_column_parse(kept(nic_column_format(&column)), &again, &why) == 0);
    REQUIRE(again.count == column.count);
    FOR_EACH (cell, &column)
        REQUIRE_SAME(cell->value, nic_column_get(&again, cell->nic));
    nic_column_free(&column);
    nic_column_free(&again);
}

/* The columns of struct nic_attributes. */
bool fuzz_nics(const struct buffer *input)
{
    const struct nic_attributes attributes = { part_of(input, 0), part_of(input, 1),
                                               part_of(input, 2), part_of(input, 3),
                                               part_of(input, 4), part_of(input, 5) };
    struct networks networks = { 0 };
    struct nics nics;
    bool valid;

    networks_add(&networks, "lan", "10.0.0.0", "255.0.0.0", NULL);
    networks_add(&networks, "ib", "10.1.0.0/17", NULL, "4092");
    networks_add(&networks, "six", "fd00::/64", NULL, "9000");
    networks_add(&networks, "half", "10.2.0.0", NULL, NULL);
    check_column(attributes.ips);
    check_column(attributes.extraparams);
    valid = taken(nics_resolve(&attributes, &networks, &nics, &why) == 0);
    FOR_EACH (nic, &nics)
        if (nic->faults.count)
            valid = taken(error_set(&why, ERR_INPUT, "%s", nic->faults.items[0].text) == 0);
    nics_free(&nics);
    networks_free(&networks);
    return valid;
}

static bool is_subnet(const char *net, const char *mask)
{
    struct subnet subnet, again;
    struct address first, last;

    if (!taken(subnet_parse(net, mask, &subnet, &why) == 0))
        return false;
    REQUIRE(subnet_parse(subnet_text(&subnet).text, NULL, &again, &why) == 0 &&
            subnet_equal(&subnet, &again));
    first = subnet_first(&subnet);
    last = subnet_last(&subnet);
    REQUIRE(subnet_contains(&subnet, &first) && subnet_contains(&subnet, &last));
    return true;
}

/* A net, a MAC, one of otherinterfaces or an argument with a secret; and a mask. */
bool fuzz_values(const struct buffer *input)
{
    const char *text = part_of(input, 0);
    struct db *db = empty_db();
    bool has_secret = !text_equal(text, kept(secrets_mask_argument(db, text)));
    struct address address;
    struct mac mac;
    size_t length;

    db_close(db);
    kept(secrets_mask(field_named("postscripts", "postscripts"), "n1", text));
    return is_subnet(text, part_of(input, 1)) || taken(mac_parse(text, &mac, &why) == 0) ||
           taken(other_interface_parse(text, &length, &address, &why) == 0) || has_secret;
}
