/* Tests the scheduler, the run records and the local transport together, with real processes. */
#include <errno.h>
#include <sys/wait.h>

#include "db/runs/runs.h"
#include "tests/unit/local_cluster.h"

static void expect_run(struct trial trial, const char *phases, const char *results)
{
    run(&trial, "all");
    assert_string_equal(buffer_text(&trial.phases), phases);
    assert_string_equal(trial.results, results);
    trial_free(&trial);
}

static void expect_no_children(void)
{
    assert_true(waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD);
}

TEST(the_fanout_limits_the_nodes_at_work)
{
    struct trial trial = { "true", .policy = rollout_policy_unpaced(2) };

    run(&trial, "all");
    assert_int_equal(trial.most_busy, 2);
    assert_string_equal(trial.results, "cccccc");
    trial_free(&trial);
}

TEST(canaries_and_batches_end_before_the_next_start)
{
    expect_run((struct trial){ "true", .policy = { .fanout = 9, .canary = 1, .batch = 2 } },
               "[canary]1[batch 1 of 3]23[batch 2 of 3]45[batch 3 of 3]6[done]", "cccccc");
    expect_run(
        (struct trial){ "true", .policy = { .fanout = 9, .batch = 60, .batch_is_percent = true } },
        "[batch 1 of 2]1234[batch 2 of 2]56[done]", "cccccc");
}

TEST(a_failed_canary_stops_the_rest)
{
    expect_run((struct trial){ "[ $NODE != n2 ]",
                               .policy = { .fanout = 9, .canary = 2, .max_failures = SIZE_MAX } },
               "[canary]12[stopped: the canary n2 did not succeed]", "cfssss");
}

TEST(no_node_starts_once_the_failure_limit_is_passed)
{
    expect_run((struct trial){ "case $NODE in n[24]) exit 1; esac",
                               .policy = { .fanout = 1, .max_failures = 1 } },
               "[all nodes]1234[stopped: the failures exceeded --max-failures 1]", "cfcfss");
}

TEST(the_failure_limit_alone_bounds_the_nodes_at_work)
{
    struct trial trial = { "true", .policy = { .fanout = 9, .max_failures = 1 } };

    expect_run((struct trial){ "false", .policy = { .fanout = 9, .max_failures = 2 } },
               "[all nodes]123[stopped: the failures exceeded --max-failures 2]", "fffsss");
    run(&trial, "all");
    assert_int_equal(trial.most_busy, 2);
    trial_free(&trial);
}

TEST(a_failure_holds_the_later_batches_unless_the_limit_allows_it)
{
    expect_run((struct trial){ "[ $NODE != n3 ]",
                               .policy = { .fanout = 1, .batch = 2, .max_failures = SIZE_MAX } },
               "[batch 1 of 3]12[batch 2 of 3]34[stopped: 1 node failed in batch 2 of 3]",
               "ccfcss");
    expect_run((struct trial){ "[ $NODE != n3 ]",
                               .policy = { .fanout = 9, .batch = 3, .max_failures = 1 } },
               "[batch 1 of 2]123[batch 2 of 2]456[done]", "ccfccc");
}

TEST(a_batch_has_only_nodes_with_the_same_key)
{
    struct strlist keys = { 0 };

    strlist_split(&keys, "r10 r9 r10 r9 r9 r9", " ");
    expect_run(
        (struct trial){ "true",
                        .policy = { .fanout = 9, .canary = 1, .batch = 2, .batch_keys = &keys } },
        "[canary]2[batch 1 of 3 (r9)]45[batch 2 of 3 (r9)]6[batch 3 of 3 (r10)]13[done]", "cccccc");
    strlist_free(&keys);
}

TEST(a_program_is_killed_at_its_time_limit)
{
    struct trial trial = { "trap '' TERM; sleep 1000", .time_limit = 1 };

    run(&trial, "n1,n2");
    assert_string_equal(trial.results, "ff");
    assert_int_equal(trial.failures[1], FAIL_TIME_LIMIT);
    expect_no_children();
    trial_free(&trial);
}

TEST(a_signal_fails_the_node_at_work_and_skips_the_rest)
{
    /* Neither a clean exit after SIGTERM nor ignoring it may pass for a success. */
    static const char *const scripts[] = {
        "trap 'exit 0' TERM; echo ready; while :; do sleep 1; done",
        "trap '' TERM; echo ready; sleep 1000",
    };

    for (size_t i = 0; i < ARRAY_LENGTH(scripts); i++) {
        struct trial trial = { scripts[i], .policy = rollout_policy_unpaced(1),
                               .signal_on_output = SIGTERM };

        run(&trial, "n1-n3");
        assert_string_equal(trial.results, "fss");
        assert_int_equal(trial.failures[0], FAIL_INTERRUPTED);
        assert_int_equal(trial.failures[1], FAIL_NOT_STARTED);
        expect_no_children();
        trial_free(&trial);
    }
}

TEST(the_record_has_each_result_and_the_output)
{
    struct trial trial = { "echo from $NODE; case $NODE in n2) exit 3;; n3) kill -KILL $$; esac",
                           .policy = { .fanout = 1, .max_failures = 1 } };
    struct node_records nodes = { 0 };
    struct runs *runs;

    run(&trial, "n1-n4");
    runs = runs_open(settings.state_dir, false, &err);
    assert_non_null(runs);
    assert_int_equal(runs_nodes(runs, trial.run, &nodes, &err), 0);
    assert_int_equal(nodes.count, 4);
    assert_string_equal(nodes.items[0].result, "changed");
    assert_string_equal(nodes.items[1].cause, "trial: exit code 3");
    assert_int_equal(nodes.items[1].failure, FAIL_EXIT_STATUS);
    assert_int_equal(nodes.items[2].failure, FAIL_KILLED);
    assert_string_equal(nodes.items[3].result, "skipped");
    assert_int_equal(runs_load_node(runs, trial.run, &nodes.items[1], &err), 0);
    assert_string_equal(buffer_text(&nodes.items[1].output), "from n2\n");
    node_records_free(&nodes);
    runs_close(runs);
    trial_free(&trial);
}

TEST(a_secret_arrives_on_standard_input)
{
    struct trial trial = { "cat /dev/stdin; echo warning >&2", .input = "hunter2" };

    run(&trial, "n1");
    assert_string_equal(buffer_text(&trial.output[0]), "hunter2");
    assert_string_equal(buffer_text(&trial.output[1]), "warning\n");
    trial_free(&trial);
}

TEST(long_output_arrives_whole)
{
    for (int collects = 0; collects < 2; collects++) {
        struct trial trial = { "head -c 3000000 /dev/zero", .collects_output = collects };

        run(&trial, "n1");
        assert_int_equal(trial.output[0].length, 3000000);
        trial_free(&trial);
    }
}

/* A hole makes the output long without using any memory. */
TEST(a_program_that_prints_too_much_is_killed_before_its_time_limit)
{
    struct trial trial = { "sleep 0.1; truncate -s 257M /dev/stdout; sleep 1000",
                           .collects_output = true, .time_limit = 120 };

    run(&trial, "n1");
    assert_string_equal(trial.results, "f");
    assert_int_equal(trial.failures[0], FAIL_OTHER);
    assert_int_equal(trial.output[0].length, 0);
    expect_no_children();
    trial_free(&trial);
}

TEST(a_process_left_behind_does_not_hold_the_node_up)
{
    struct trial trial = { "(while [ -d $DIR ]; do sleep 0.1; done) & echo out; echo error >&2" };

    run(&trial, "n1");
    assert_string_equal(trial.results, "c");
    assert_string_equal(buffer_text(&trial.output[0]), "out\n");
    trial_free(&trial);
}

TEST(a_program_that_cannot_start_fails_its_node)
{
    expect_run((struct trial){ "", .program = "/nonexistent/program" }, "[all nodes]123456[done]",
               "ffffff");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CLUSTER_TEST(the_fanout_limits_the_nodes_at_work),
        CLUSTER_TEST(canaries_and_batches_end_before_the_next_start),
        CLUSTER_TEST(a_failed_canary_stops_the_rest),
        CLUSTER_TEST(no_node_starts_once_the_failure_limit_is_passed),
        CLUSTER_TEST(the_failure_limit_alone_bounds_the_nodes_at_work),
        CLUSTER_TEST(a_failure_holds_the_later_batches_unless_the_limit_allows_it),
        CLUSTER_TEST(a_batch_has_only_nodes_with_the_same_key),
        CLUSTER_TEST(a_program_is_killed_at_its_time_limit),
        CLUSTER_TEST(a_signal_fails_the_node_at_work_and_skips_the_rest),
        CLUSTER_TEST(the_record_has_each_result_and_the_output),
        CLUSTER_TEST(a_secret_arrives_on_standard_input),
        CLUSTER_TEST(long_output_arrives_whole),
        CLUSTER_TEST(a_program_that_prints_too_much_is_killed_before_its_time_limit),
        CLUSTER_TEST(a_process_left_behind_does_not_hold_the_node_up),
        CLUSTER_TEST(a_program_that_cannot_start_fails_its_node),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
