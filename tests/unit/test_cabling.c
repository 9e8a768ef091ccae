/* The node's and the management node's judgement of cabling, played together on a model of a
 * cluster; and whom ppping blames. */
#include "tests/unit/unit.h"

#include <stdio.h>

#include "common/text.h"
#include "engine/rails/miscabling.h"
#include "engine/rails/ping_mesh.h"
#include "engine/rails/rail_tracker.h"
#include "postscripts/network/plan/cabling.h"

enum { NODES = 6, FABRICS = 4 };

/* Each node has a switch of its own on each fabric, which is the hardest case. */
struct model {
    unsigned cables[NODES][2];
    uint64_t managers[FABRICS];
    bool hides_switches, is_blind, accepts;
    bool is_busy;        /* the managers answer only the first question */
    bool has_own_memory; /* the node runs alone */
    struct fabric_guids memory[2];
    size_t
        failover_before; /* fabric 1 gets a new manager before this node's turn, if it is not 0 */
    struct rail_tracker tracker;
    int64_t now;
    size_t node;
    char own[NODES + 1], all[NODES + 1]; /* the verdicts of the nodes, and of the census */
};

static struct model two_fabrics(void)
{
    struct model model = { .managers = { 0, 1, 2, 3 } };

    for (size_t i = 0; i < NODES; i++) {
        model.cables[i][0] = 1;
        model.cables[i][1] = 2;
    }
    model.tracker.census = rail_census_take(&model.tracker.known);
    return model;
}

static void swap(struct model *model, const char *nodes)
{
    for (; *nodes; nodes++) {
        unsigned *cables = model->cables[*nodes - '0'], first = cables[0];

        cables[0] = cables[1];
        cables[1] = first;
    }
}

static enum fabric_presence ask(void *context, size_t rail, uint64_t guid)
{
    const struct model *model = context;
    unsigned fabric = model->cables[model->node][rail];

    if (!model->managers[fabric] || model->is_busy)
        return PRESENCE_UNKNOWN;
    return guid == model->managers[fabric] || (guid >> 8 == fabric && !model->hides_switches)
               ? PRESENCE_YES
               : PRESENCE_NO;
}

/* "." is healthy, "X" swapped, "w" otherwise wrong, and "/" split. */
static char verdict(const struct rail_records *rails)
{
    FOR_EACH (rail, rails)
        if (rail->cabling >= CABLING_WRONG)
            return (char)(rail->cabling == CABLING_SPLIT   ? '/'
                          : rail_swapped_with(rails, rail) ? 'X'
                                                           : 'w');
    return '.';
}

/* The nodes are diskless: they know only what the job tells them. */
static void visit(struct model *model)
{
    static const struct address addresses[] = { { 4, { 10, 1, 0, 1 } }, { 4, { 10, 2, 0, 1 } } };
    struct railed_node *node = APPEND(&model->tracker.fresh), *known;
    struct fabric_guids expected[2];
    json_t *told;

    node->name = xasprintf("%zu", model->node);
    known = railed_nodes_find(&model->tracker.known, node->name);
    told =
        rail_census_expectation(model->tracker.census, known ? &known->rails : NULL, addresses, 2);
    for (unsigned i = 0; i < 2; i++) {
        unsigned fabric = model->cables[model->node][i];
        struct rail_record *rail = APPEND(&node->rails);

        RAIL_SET(rail->nic, i ? "ib1" : "ib0");
        RAIL_SET(rail->group, i ? "10.2.0.0/16" : "10.1.0.0/16");
        rail->guid = 0x10000 + 2 * model->node + i;
        rail->read_at = model->now;
        rail->seen = (struct fabric_view){ 0xfe80, model->managers[fabric],
                                           model->is_blind ? 0 : fabric << 8 | model->node };
        rail->seen = fabric ? rail->seen : (struct fabric_view){ 0 };
        expected[i] = model->has_own_memory
                          ? model->memory[i]
                          : fabric_guids_decode(json_object_get(told, rail->group));
    }
    cabling_judge(&node->rails, &(struct cabling_input){ expected, ask, model });
    for (size_t i = 0; model->accepts && i < 2; i++) {
        node->rails.items[i].cabling = CABLING_RIGHT;
        node->rails.items[i].accepted = true;
    }
    for (size_t i = 0; i < 2; i++)
        model->memory[i] = cabling_learn(&node->rails, expected, i);
    model->own[model->node] = verdict(&node->rails);
    json_decref(told);
}

/* Returns true if the reports call for a second reading. */
static bool run(struct model *model, const char *nodes, const char *own, const char *all)
{
    bool is_in_doubt;
    struct rail_tracker *tracker = &model->tracker;
    struct railed_nodes stored = { 0 };

    snprintf(model->own, sizeof(model->own), "%*s", NODES, "");
    snprintf(model->all, sizeof(model->all), "%*s", NODES, "");
    for (model->now++; *nodes; nodes++) {
        model->node = (size_t)(*nodes - '0');
        if (model->node && model->node == model->failover_before)
            model->managers[1] += 10;
        visit(model);
    }
    /* The store has the nodes' own verdicts, not those of the census. */
    FOR_EACH (node, &tracker->known) {
        json_t *rails = rails_encode(&node->rails);
        struct railed_node *copy = APPEND(&stored);

        copy->name = xstrdup(node->name);
        rails_decode(rails, &copy->rails);
        json_decref(rails);
    }
    is_in_doubt = miscabling_judge(tracker);
    FOR_EACH (node, &tracker->known) {
        const struct railed_node *fresh = railed_nodes_find(&tracker->fresh, node->name);

        model->all[*node->name - '0'] = verdict(&node->rails);
        fresh = fresh ? fresh : railed_nodes_find(&stored, node->name);
        memcpy(node->rails.items, fresh->rails.items, 2 * sizeof(*node->rails.items));
    }
    railed_nodes_free(&stored);
    rail_tracker_stored(tracker);
    assert_string_equal(model->own, own);
    assert_string_equal(model->all, all);
    return is_in_doubt;
}

#define ALL "012345"
#define FINE "......"

TEST(swapped_cables_fail_until_they_are_put_back_even_on_most_nodes)
{
    struct model model = two_fabrics();

    run(&model, ALL, FINE, FINE);
    swap(&model, "2");
    run(&model, "2", "  X   ", "..X...");
    swap(&model, "01");
    run(&model, ALL, "XXX...", "XXX...");
    swap(&model, "34");
    run(&model, ALL, "XXXXX.", "XXXXX.");
    run(&model, ALL, "XXXXX.", "XXXXX.");
    swap(&model, "01234");
    model.cables[4][1] = 3;
    run(&model, ALL, "....w.", "....w.");
    rail_tracker_free(&model.tracker);
}

TEST(a_node_that_is_wrong_from_the_start_is_outvoted)
{
    struct model model = two_fabrics();

    swap(&model, "0");
    run(&model, "0", ".     ", ".     ");
    run(&model, "1", " .    ", "//    ");
    run(&model, "2", "  .   ", "X..   ");
    run(&model, ALL, "X.....", "X.....");
    swap(&model, "0");
    run(&model, "0", ".     ", FINE);
    rail_tracker_free(&model.tracker);
}

TEST(the_first_run_finds_a_minority_and_reports_a_tie_as_such)
{
    struct model model = two_fabrics();

    swap(&model, "1");
    model.cables[4][0] = 3;
    assert_true(run(&model, ALL, FINE, ".X...."));
    assert_false(run(&model, ALL, ".X..w.", ".X..w."));
    rail_tracker_free(&model.tracker);
    model = two_fabrics();
    swap(&model, "012");
    run(&model, ALL, FINE, "//////");
    swap(&model, "0");
    run(&model, "0", ".     ", ".XX...");
    rail_tracker_free(&model.tracker);
}

TEST(a_new_subnet_manager_is_no_fault)
{
    for (unsigned bits = 0; bits < 8; bits++) {
        struct model model = two_fabrics();

        model.is_blind = bits & 1;
        model.hides_switches = bits & 2;
        for (size_t i = 0; bits & 4 && i < NODES; i++)
            model.cables[i][1] = 1;
        run(&model, "0123", "....  ", "....  ");
        model.managers[1] = 0;
        run(&model, "04", ".   . ", "..... ");
        model.managers[1] = 11;
        run(&model, "5", "     .", FINE);
        run(&model, "01", "..    ", FINE);
        model.managers[1] = 12;
        run(&model, ALL, FINE, FINE);
        rail_tracker_free(&model.tracker);
    }
}

TEST(a_swap_is_found_after_a_failover_and_without_switches)
{
    struct model model = two_fabrics();

    run(&model, ALL, FINE, FINE);
    model.managers[1] = 11;
    model.managers[2] = 12;
    swap(&model, "3");
    run(&model, "3", "   X  ", "...X..");
    rail_tracker_free(&model.tracker);
    model = two_fabrics();
    model.is_blind = true;
    run(&model, ALL, FINE, FINE);
    swap(&model, "3");
    run(&model, "3", "   X  ", "...X..");
    rail_tracker_free(&model.tracker);
}

TEST(a_recabling_counts_once_it_is_accepted_or_complete)
{
    struct model model = two_fabrics();

    run(&model, ALL, FINE, FINE);
    model.cables[5][0] = 3;
    model.accepts = true;
    run(&model, "5", "     .", FINE);
    model.accepts = false;
    model.cables[4][0] = 3;
    run(&model, ALL, "....w.", "....w.");
    rail_tracker_free(&model.tracker);
    model = two_fabrics();
    run(&model, ALL, FINE, FINE);
    for (size_t i = 0; i < NODES; i++)
        model.cables[i][0] = 3;
    run(&model, ALL, "wwwwww", FINE);
    run(&model, ALL, FINE, FINE);
    swap(&model, ALL);
    run(&model, ALL, "XXXXXX", "XXXXXX");
    run(&model, ALL, "XXXXXX", "XXXXXX");
    model.accepts = model.is_blind = true;
    model.managers[2] = 0;
    run(&model, ALL, FINE, FINE);
    model.accepts = model.is_blind = false;
    model.managers[2] = 2;
    run(&model, ALL, FINE, FINE);
    rail_tracker_free(&model.tracker);
}

TEST(without_switches_an_unknown_fabric_is_found_by_the_second_run)
{
    for (unsigned bits = 1; bits < 3; bits++) {
        struct model model = two_fabrics();

        model.is_blind = bits & 1;
        model.hides_switches = bits & 2;
        run(&model, ALL, FINE, FINE);
        model.cables[4][0] = 3;
        run(&model, ALL, FINE, FINE);
        run(&model, ALL, FINE, "....w.");
        run(&model, ALL, FINE, "....w.");
        rail_tracker_free(&model.tracker);
    }
}

TEST(a_failover_in_the_middle_of_a_run_is_no_fault)
{
    for (unsigned bits = 0; bits < 16; bits++) {
        struct model model = two_fabrics();

        model.is_blind = bits & 1;
        model.hides_switches = bits & 2;
        for (size_t i = 0; bits & 4 && i < NODES; i++)
            model.cables[i][1] = 1;
        run(&model, ALL, FINE, FINE);
        model.failover_before = bits & 8 ? 3 : 4;
        run(&model, ALL, FINE, FINE);
        model.failover_before = 0;
        run(&model, ALL, FINE, FINE);
        rail_tracker_free(&model.tracker);
    }
}

TEST(a_failover_in_the_first_run_of_a_cluster_is_no_fault)
{
    for (unsigned bits = 0; bits < 8 * (NODES - 1); bits++) {
        struct model model = two_fabrics();

        model.is_blind = bits & 1;
        model.hides_switches = bits & 2;
        for (size_t i = 0; bits & 4 && i < NODES; i++)
            model.cables[i][1] = 1;
        model.failover_before = 1 + bits / 8;
        assert_true(run(&model, ALL, FINE, FINE));
        model.failover_before = 0;
        assert_false(run(&model, ALL, FINE, FINE));
        rail_tracker_free(&model.tracker);
    }
}

TEST(a_failover_that_one_of_two_rails_on_a_fabric_has_missed_is_no_fault)
{
    struct model model = two_fabrics();

    /* Only node 0 has the second rail at first, and only it has seen the new manager. */
    model.is_blind = true;
    for (size_t i = 0; i < NODES; i++)
        model.cables[i][1] = i ? 0 : 1;
    run(&model, ALL, FINE, FINE);
    model.managers[1] = 11;
    run(&model, "0", ".     ", FINE);
    run(&model, "0", ".     ", FINE);
    model.has_own_memory = true;
    model.cables[0][0] = 0;
    model.managers[1] = 12;
    run(&model, "0", ".     ", FINE);
    model.cables[0][0] = 1;
    run(&model, "0", ".     ", FINE);
    rail_tracker_free(&model.tracker);
}

TEST(a_wrong_cable_is_not_learnt_while_the_fabric_fails_to_answer)
{
    for (unsigned bits = 0; bits < 2; bits++) {
        struct model model = two_fabrics();

        run(&model, "0", ".     ", ".     ");
        model.has_own_memory = bits;
        model.cables[0][0] = 3;
        model.is_busy = true;
        run(&model, "0", ".     ", ".     ");
        model.is_busy = false;
        model.is_blind = true;
        run(&model, "0", ".     ", ".     ");
        model.is_blind = false;
        run(&model, "0", "w     ", "w     ");
        rail_tracker_free(&model.tracker);
    }
}

/* Adds a node that reports many rails in the group. */
static void add_false_report(struct model *model, const char *group, struct fabric_view seen)
{
    struct railed_node *node = APPEND(&model->tracker.known);

    node->name = xstrdup("5");
    while (node->rails.count < MOST_RAILS_OF_NODE) {
        struct rail_record *rail = APPEND(&node->rails);

        *rail = (struct rail_record){ .nic = "ib0", .seen = seen, .good = seen };
        RAIL_SET(rail->group, group);
    }
    rail_census_free(model->tracker.census);
    model->tracker.census = rail_census_take(&model->tracker.known);
}

TEST(a_false_report_neither_outvotes_the_others_nor_clears_a_wrong_rail)
{
    struct model model = two_fabrics();

    run(&model, "01234", "..... ", "..... ");
    add_false_report(&model, "10.1.0.0/16", (struct fabric_view){ 0xfe80, 99, 0x999 });
    run(&model, "01234", "..... ", FINE);
    rail_tracker_free(&model.tracker);
    model = two_fabrics();
    run(&model, "01234", "..... ", "..... ");
    add_false_report(&model, "", (struct fabric_view){ 0xfe80, 2, 0x100 });
    swap(&model, "3");
    run(&model, "3", "   X  ", "...X..");
    rail_tracker_free(&model.tracker);
}

/* Each node has a letter, and reaches those with the same one. "-" reaches nobody, and "m" does not
 * answer the large packets of "a". Neither does "s", which has a smaller MTU. Returns "x" for each
 * node that is blamed. */
static const char *blamed(const char *kinds, bool all)
{
    static char marks[64];
    struct ping_mesh mesh = { 0 };
    size_t tries = 0;

    for (const char *kind = kinds; *kind; kind++)
        *APPEND(&mesh) = (struct ping_member){ .node = "n", .mtu = *kind == 's' ? 2044 : 65520 };
    ping_mesh_plan(&mesh, all);
    for (int round = 0; round < 2; round++) {
        for (size_t i = 0; i < mesh.count; i++) {
            FOR_EACH (try, &mesh.items[i].tries)
                try->reply =
                    (char)(kinds[i] == 's'                  ? REPLY_FULL
                           : strchr("ms", kinds[try->peer]) ? REPLY_SMALL_ONLY
                           : kinds[i] == 'm' || (kinds[i] != '-' && kinds[i] == kinds[try->peer])
                               ? REPLY_FULL
                               : REPLY_NONE);
        }
        if (!round)
            ping_mesh_plan_again(&mesh);
    }
    ping_mesh_blame(&mesh);
    memset(marks, 0, sizeof(marks));
    for (size_t i = 0; i < mesh.count; i++) {
        marks[i] = mesh.items[i].fault ? 'x' : '.';
        tries += mesh.items[i].tries.count;
    }
    assert_true(all ? tries == mesh.count * (mesh.count - 1) : tries <= 7 * mesh.count);
    ping_mesh_free(&mesh);
    return marks;
}

TEST(ppping_blames_the_bad_nodes_and_no_others)
{
    static const char *const cases[][2] = {
        { "a", "x" },
        { "aa", ".." },
        { "a-", "xx" },
        { "aa-", "..x" },
        { "aabb", "xxxx" },
        { "aaaaabbaaaaa", ".....xx....." },
        { "aaaaamaaaaaa", ".....x......" },
        { "aaaaassaaaaa", ".....xx....." },
        { "sssssaasssss", ".....xx....." },
        /* All that the first node tries, and all that try it, are bad. */
        { "a--aaaaa-aaa-aaa-aaaaa--", ".xx.....x...x...x.....xx" },
    };

    for (size_t i = 0; i < 2 * ARRAY_LENGTH(cases); i++)
        assert_string_equal(blamed(cases[i / 2][0], i % 2), cases[i / 2][1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(swapped_cables_fail_until_they_are_put_back_even_on_most_nodes),
        cmocka_unit_test(a_node_that_is_wrong_from_the_start_is_outvoted),
        cmocka_unit_test(the_first_run_finds_a_minority_and_reports_a_tie_as_such),
        cmocka_unit_test(a_new_subnet_manager_is_no_fault),
        cmocka_unit_test(a_swap_is_found_after_a_failover_and_without_switches),
        cmocka_unit_test(a_recabling_counts_once_it_is_accepted_or_complete),
        cmocka_unit_test(without_switches_an_unknown_fabric_is_found_by_the_second_run),
        cmocka_unit_test(a_failover_in_the_middle_of_a_run_is_no_fault),
        cmocka_unit_test(a_failover_in_the_first_run_of_a_cluster_is_no_fault),
        cmocka_unit_test(a_failover_that_one_of_two_rails_on_a_fabric_has_missed_is_no_fault),
        cmocka_unit_test(a_wrong_cable_is_not_learnt_while_the_fabric_fails_to_answer),
        cmocka_unit_test(a_false_report_neither_outvotes_the_others_nor_clears_a_wrong_rail),
        cmocka_unit_test(ppping_blames_the_bad_nodes_and_no_others),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
