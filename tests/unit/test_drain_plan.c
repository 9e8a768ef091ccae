/* What --drain makes of Slurm's answers, in the cases that take too long with a real slurmctld. */
#include "engine/drain/drain_plan.h"
#include "tests/unit/unit.h"

#define OURS "railyard 0badcafe run 7: rpower by root"
#define OFF "railyard off run 5: powered off"

enum { LIVE_RUN = 6, PAST_THE_BOOT = 1201 };

static struct drain_rules rules;
static struct drain_node node;

static bool is_running(void *context, int64_t run)
{
    (void)context;
    return run == LIVE_RUN;
}

static int forget(void **state)
{
    (void)state;
    free(node.slurmd_started);
    free(node.mark);
    free(node.fault);
    node = (struct drain_node){ .stage = DRAIN_WAITING };
    return 0;
}

static void enlist(enum drain_effect effect)
{
    rules = (struct drain_rules){ "0badcafe", 7, effect, 100, is_running };
    forget(NULL);
}

static enum drain_action step(const char *state, const char *reason, int started, double now)
{
    char *line = xasprintf("NodeName=n1 CPUAlloc=0 State=%s SlurmdStartTime=%d Reason=%s [root@1]",
                           state, started, reason);
    struct slurm_nodes shown = { 0 };
    enum drain_action action;
    struct error err;

    assert_int_equal(slurm_nodes_parse(line, &shown, &err), 0);
    action = drain_plan_step(&rules, &node, shown.items, now);
    slurm_nodes_free(&shown);
    free(line);
    return action;
}

/* The node is idle, and has that reason unless it is NULL. Its slurmd has started at 1. */
static void work(enum drain_effect effect, const char *reason, enum outcome outcome)
{
    enlist(effect);
    assert_int_equal(step(reason ? "IDLE+DRAIN" : "IDLE", reason ? reason : "", 1, 0), DRAIN_DRAIN);
    assert_int_equal(step("IDLE+DRAIN", OURS, 1, 0), DRAIN_NOTHING);
    assert_int_equal(node.stage, DRAIN_IDLE);
    drain_plan_release(&rules, &node, outcome, "it failed", 0);
}

TEST(a_node_that_slurm_will_reboot_is_not_idle)
{
    enlist(DRAIN_KEEPS_RUNNING);
    assert_int_equal(step("IDLE+DRAIN+REBOOT_REQUESTED", OURS, 1, 0), DRAIN_NOTHING);
    assert_int_equal(node.stage, DRAIN_WAITING);
    assert_int_equal(step("IDLE+DRAIN", OURS, 2, 0), DRAIN_NOTHING);
    assert_int_equal(node.stage, DRAIN_IDLE);
}

TEST(a_reset_node_is_resumed_when_a_new_slurmd_responds)
{
    work(DRAIN_RESTARTS, NULL, OUTCOME_CHANGED);
    assert_int_equal(step("IDLE+DRAIN", OURS, 1, 1), DRAIN_NOTHING);
    assert_int_equal(step("DOWN*+DRAIN", OURS, 2, 2), DRAIN_NOTHING);
    assert_int_equal(step("DOWN+DRAIN+NOT_RESPONDING", OURS " : Not responding", 2, 3),
                     DRAIN_NOTHING);
    assert_int_equal(step("DOWN+DRAIN", OURS " : Not responding", 2, 4), DRAIN_RESUME);
    assert_int_equal(step("IDLE", "", 2, 5), DRAIN_NOTHING);
    assert_int_equal(node.stage, DRAIN_SETTLED);
    assert_null(node.fault);
}

TEST(a_node_that_is_already_on_is_not_resumed_without_its_slurmd)
{
    work(DRAIN_SWITCHES_ON, "railyard 0badcafe run 5: its slurmd has not", OUTCOME_UNCHANGED);
    assert_int_equal(step("DOWN*+DRAIN", OURS, 1, 1), DRAIN_NOTHING);
    assert_int_equal(step("DOWN*+DRAIN", OURS, 1, PAST_THE_BOOT), DRAIN_MARK);
    assert_contains(node.mark, "its slurmd has not started again");
    assert_non_null(node.fault);
    work(DRAIN_SWITCHES_ON, OFF, OUTCOME_UNCHANGED);
    assert_int_equal(step("IDLE+DRAIN", OURS, 1, 1), DRAIN_RESUME);
}

TEST(a_node_that_is_still_off_gets_that_reason_back)
{
    work(DRAIN_RESTARTS, OFF, OUTCOME_UNCHANGED);
    assert_string_equal(node.mark, "railyard off run 7: powered off");
    work(DRAIN_SWITCHES_ON, OFF, OUTCOME_UNREACHABLE);
    assert_string_equal(node.mark, "railyard off run 7: powered off");
    work(DRAIN_SWITCHES_OFF, NULL, OUTCOME_CHANGED);
    assert_int_equal(step("IDLE+DRAIN", OURS, 1, 1), DRAIN_MARK);
    work(DRAIN_SWITCHES_OFF, NULL, OUTCOME_UNREACHABLE);
    assert_int_equal(step("IDLE+DRAIN", OURS, 1, 1), DRAIN_RESUME);
}

TEST(a_failed_node_is_drained_unless_someone_else_keeps_it_closed)
{
    work(DRAIN_KEEPS_RUNNING, NULL, OUTCOME_FAILED);
    assert_int_equal(step("IDLE", "", 1, 1), DRAIN_MARK);
    assert_int_equal(step("DOWN*", "Not responding", 1, 1), DRAIN_MARK);
    assert_int_equal(step("DOWN", "bad fan", 1, 1), DRAIN_NOTHING);
    assert_int_equal(node.stage, DRAIN_SETTLED);
}

TEST(a_resumed_node_that_turns_out_to_have_failed_is_drained_again)
{
    work(DRAIN_KEEPS_RUNNING, NULL, OUTCOME_CHANGED);
    assert_int_equal(step("IDLE+DRAIN", OURS, 1, 1), DRAIN_RESUME);
    assert_int_equal(step("IDLE", "", 1, 2), DRAIN_NOTHING);
    drain_plan_release(&rules, &node, OUTCOME_FAILED, "miscabled", 3);
    assert_int_equal(step("MIXED", "", 1, 4), DRAIN_MARK);
    assert_int_equal(step("MIXED+DRAIN", "railyard 0badcafe run 7: miscabled", 1, 5),
                     DRAIN_NOTHING);
    assert_int_equal(node.stage, DRAIN_SETTLED);
}

TEST(only_a_live_run_keeps_other_work_off_its_node)
{
    enlist(DRAIN_KEEPS_RUNNING);
    assert_int_equal(step("IDLE+DRAIN", "railyard 12345678 run 5: xdsh", 1, 0), DRAIN_NOTHING);
    assert_int_equal(node.stage, DRAIN_IDLE);
    assert_int_equal(step("IDLE+DRAIN", "railyard 12345678 run 6: xdsh", 1, 0), DRAIN_NOTHING);
    assert_int_equal(node.stage, DRAIN_REFUSED);
}

TEST(slurm_is_asked_less_often_while_nothing_happens)
{
    assert_int_equal(drain_plan_pause(0.01, 5), 1);
    assert_int_equal(drain_plan_pause(2, 5), 21);
    assert_int_equal(drain_plan_pause(0.01, 86400), 31);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_node_that_slurm_will_reboot_is_not_idle),
        cmocka_unit_test(a_reset_node_is_resumed_when_a_new_slurmd_responds),
        cmocka_unit_test(a_node_that_is_already_on_is_not_resumed_without_its_slurmd),
        cmocka_unit_test(a_node_that_is_still_off_gets_that_reason_back),
        cmocka_unit_test(a_failed_node_is_drained_unless_someone_else_keeps_it_closed),
        cmocka_unit_test(a_resumed_node_that_turns_out_to_have_failed_is_drained_again),
        cmocka_unit_test(only_a_live_run_keeps_other_work_off_its_node),
        cmocka_unit_test(slurm_is_asked_less_often_while_nothing_happens),
    };

    return cmocka_run_group_tests(tests, NULL, forget);
}
