/* Fuzz targets for what infiniband-diags print, and for the stored cabling and reports. Whatever is
 * taken is also judged and stored, since a fabric may have any shape. */
#include <string.h>

#include "common/json_members.h"
#include "db/store/rows.h"
#include "db/store/state.h"
#include "engine/fabric/internal.h"
#include "tests/fuzz/management.h"

static const char one_cable[] = "Switch 4 \"S-2\" # \"leaf\" base port 0 lid 1\n"
                                "[1] \"H-10\"[1](11) # \"n1 mlx5_0\" lid 2 4xHDR\n"
                                "Ca 1 \"H-10\" # \"n1 mlx5_0\"\n"
                                "[1](11) \"S-2\"[1] # lid 2 lmc 0 \"leaf\" lid 1 4xHDR\n";

static void add_row(struct db *db, const char *table, const char *name, const char *const *cells)
{
    struct row *row = db_row_add(db, table_named(table), name);

    for (; *cells; cells += 2)
        db_row_set(db, row, field_named(table, cells[0]).column, cells[1]);
}

static struct db *small_cluster(struct strlist *nodes)
{
    struct db *db = db_open_empty("state");

    strlist_split(nodes, "n1,n2,n3", ",");
    add_row(db, "networks", "ib", (const char *[]){ "net", "10.0.0.0", "mask", "255.0.0.0", NULL });
    FOR_EACH (node, nodes) {
        add_row(db, "nodelist", *node, (const char *[]){ NULL });
        add_row(db, "nics", *node,
                (const char *[]){ "nictypes", "ib0!infiniband,ib1!infiniband", "nicips",
                                  "ib0!10.0.0.1,ib1!10.0.0.2", NULL });
    }
    return db;
}

static bool parse(const char *dump, struct fabrics *fabrics)
{
    char *copy = xstrdup(dump);
    const bool is_taken = taken(ibnetdiscover_parse(copy, "dump", fabrics, &why) == 0);

    free(copy);
    return is_taken;
}

/* What was stored must be readable again. This frees the survey. */
static void judge_and_store(struct survey *survey, struct db *db, const struct strlist *nodes)
{
    struct topology stored = { 0 };
    json_t *value;

    REQUIRE(survey_judge(survey, db, nodes, &why) == 0);
    survey_store(survey, db);
    value = state_get(db, STATE_FABRICS, "cabling");
    REQUIRE(survey->is_outdated || cabling_decode(value, &stored));
    json_decref(value);
    topology_free(&stored);
    survey_free(survey);
}

/* The parts are successive sweeps, of which the third is accepted. */
bool fuzz_ibnetdiscover(const struct buffer *input)
{
    struct strlist nodes = { 0 };
    struct db *db = small_cluster(&nodes);
    bool is_taken = true;

    for (size_t part = 0; is_taken && part < 4 && (!part || *part_of(input, part)); part++) {
        struct survey survey = { .accepts = part == 2 };

        is_taken = parse(part_of(input, part), &survey.fabrics);
        if (is_taken)
            judge_and_store(&survey, db, &nodes);
        else
            survey_free(&survey);
    }
    strlist_free(&nodes);
    db_close(db);
    return is_taken;
}

/* The parts are its output and its complaints. */
bool fuzz_ibqueryerrors(const struct buffer *input)
{
    char *output = xstrdup(part_of(input, 0)), *complaints = xstrdup(part_of(input, 1));
    struct fabrics fabrics = { 0 };
    bool is_taken;

    REQUIRE(parse(one_cable, &fabrics));
    is_taken = ibqueryerrors_parse(output, complaints, fabrics.items);
    fabrics_free(&fabrics);
    free(output);
    free(complaints);
    return is_taken;
}

bool fuzz_ibstat(const struct buffer *input)
{
    char *text = xstrdup(buffer_text(input));
    struct local_ports ports = { 0 };

    (void)sminfo_parse(text);
    ibstat_parse(text, &ports);
    FOR_EACH (port, &ports)
        REQUIRE(!strchr(port->adapter, '\n'));
    free(ports.items);
    free(text);
    return ports.count;
}

static void drop_other_members(json_t *parent)
{
    const char *key;
    json_t *value;
    void *next;
    size_t i;

    json_array_foreach (parent, i, value)
        drop_other_members(value);
    json_object_foreach_safe(parent, next, key, value)
    {
        if (json_is_array(value) || json_is_object(value))
            drop_other_members(value);
        else if (!text_equal(key, "nic"))
            REQUIRE(json_object_del(parent, key) == 0);
    }
}

/* Leaving members out of the text gives the same as deleting them from the value. */
bool fuzz_json_members(const struct buffer *input)
{
    static const char *const keys[] = { "nic", NULL };
    json_t *expected, *found;
    struct buffer text = { 0 };

    json_decref(json_load_members(buffer_text(input), keys));
    if (!json_of(input))
        return false;
    json_append_to(&text, json_of(input));
    expected = json_loads(text.data, 0, NULL);
    found = json_load_members(text.data, keys);
    drop_other_members(expected);
    REQUIRE(!expected || json_equal(expected, found));
    json_decref(expected);
    json_decref(found);
    buffer_free(&text);
    return true;
}

bool fuzz_cabling(const struct buffer *input)
{
    struct strlist nodes = { 0 };
    struct db *db = small_cluster(&nodes);
    struct survey survey = { 0 };
    const bool is_taken = cabling_decode(json_of(input), &survey.before);

    topology_free(&survey.before);
    if (is_taken)
        state_set(db, STATE_FABRICS, "cabling", json_of(input));
    REQUIRE(parse(one_cable, &survey.fabrics));
    judge_and_store(&survey, db, &nodes);
    strlist_free(&nodes);
    db_close(db);
    return is_taken;
}
