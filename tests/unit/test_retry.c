/* Tests which nodes, work and pace a retry takes, from the records of real runs. */
#include <unistd.h>

#include "common/file.h"
#include "engine/run/retry.h"
#include "tests/unit/local_cluster.h"

/* This is what the last call of plan() decided. */
static struct run_request request;
static char notes[2000];

static struct run_request request_for(const char *work)
{
    return (struct run_request){ .work = { .run_scripts = work != NULL,
                                           .scripts = work ? xstrdup(work) : NULL } };
}

static void run_work(const char *range, const char *work, const char *script)
{
    struct trial trial = { script, .request = request_for(work) };

    run(&trial, range);
    run_request_free(&trial.request);
    trial_free(&trial);
}

static void keep_text(char *place, size_t size, char *text)
{
    assert_in_range(snprintf(place, size, "%s", text), 0, size - 1);
    free(text);
}

/* Returns the chosen nodes, or the error. "work" is NULL if the command line gives none. */
static const char *plan_for(struct retry_query query, const char *work, struct run_policy policy)
{
    static char nodes[100];
    struct retry retry = { 0 };
    struct strlist lines = { 0 };
    int result;

    query.state_dir = settings.state_dir;
    query.subcommand = "trial";
    query.user = query.user ? query.user : "ann";
    query.gives_work = work != NULL;
    run_request_free(&request);
    request = request_for(work);
    request.policy = policy;
    result = retry_plan(&retry, &query, &request, &lines, &err);
    if (result == 0)
        retry_note_remaining(&retry, &request, &lines);
    keep_text(nodes, sizeof(nodes), strlist_join(&retry.nodes, " "));
    keep_text(notes, sizeof(notes), strlist_join(&lines, "\n"));
    strlist_free(&lines);
    retry_free(&retry);
    return result < 0 ? err.text : nodes;
}

static const char *plan(const char *range, const char *work)
{
    return plan_for((struct retry_query){ .range = range }, work, (struct run_policy){ 0 });
}

/* Returns a "^file" term for a pipe that holds the text. The caller closes *fd. */
static const char *pipe_with(const char *text, int *fd)
{
    static char term[40];
    int ends[2];

    assert_int_equal(pipe(ends), 0);
    assert_int_equal(file_write_all(ends[1], text, strlen(text)), 0);
    assert_int_equal(close(ends[1]), 0);
    *fd = ends[0];
    keep_text(term, sizeof(term), xasprintf("^/dev/fd/%d", *fd));
    return term;
}

TEST(without_a_record_it_is_an_error)
{
    assert_contains(plan(NULL, NULL), "ann has no trial on record");
}

TEST(a_node_owes_work_until_that_work_succeeds_on_it)
{
    run_work("all", "a", "case $NODE in n[246]) exit 1; esac");
    run_work("all", "b", "true");
    run_work("n4", "a", "true");
    assert_string_equal(plan(NULL, NULL), "n2 n6");
    assert_string_equal(request.work.scripts, "a");
    assert_true(request.is_retry);
    run_work("n2,n6", "a", "true");
    assert_string_equal(plan(NULL, NULL), "");
    assert_contains(notes, "run 4 (trial) left nothing to try again");
}

TEST(the_latest_work_comes_first_and_the_rest_is_named)
{
    run_work("n1", "a", "false");
    run_work("n2", "b", "false");
    assert_string_equal(plan(NULL, NULL), "n2");
    assert_contains(notes, "also owed: run 1");
    assert_string_equal(plan(NULL, "a"), "n1");
    assert_string_equal(plan(NULL, "c"), "n2");
    assert_contains(notes, "still undone: n2; this command did different work from run 2");
}

TEST(the_work_of_another_user_is_only_named)
{
    struct trial trial = { "false", .user = "bob", .request = request_for("b") };

    run(&trial, "n1");
    run_work("n2", "a", "true");
    assert_string_equal(plan(NULL, NULL), "");
    assert_contains(notes, "still owed: bob's run 1");
    run_request_free(&trial.request);
    trial_free(&trial);
}

TEST(the_pace_is_inherited_unless_it_is_given)
{
    struct trial trial = { "false", .request = request_for("a") };
    struct run_policy given = { .flags[POLICY_BATCH] = { true, 5 } };

    trial.request.policy.flags[POLICY_CANARY] = (struct policy_flag){ true, 1 };
    trial.request.policy.flags[POLICY_BATCH] = (struct policy_flag){ true, 2 };
    run(&trial, "n1");
    assert_string_equal(plan_for((struct retry_query){ 0 }, NULL, given), "n1");
    assert_int_equal(request.policy.flags[POLICY_CANARY].number, 1);
    assert_int_equal(request.policy.flags[POLICY_BATCH].number, 5);
    run_request_free(&trial.request);
    trial_free(&trial);
}

TEST(work_that_is_not_recorded_must_be_given_again)
{
    run_work("n1", "a", "false");
    assert_contains(plan_for((struct retry_query){ .needed_again = "the command" }, NULL,
                             (struct run_policy){ 0 }),
                    "give the command of run 1 again");
}

TEST(a_noderange_narrows_the_retry)
{
    run_work("n1-n3", "a", "false");
    assert_string_equal(plan("n1,n2,n5,-n2", NULL), "n1");
    assert_contains(notes, "still undone: n3; the next --retry will include them");
    assert_contains(notes, "put 'n2' before --retry");
    assert_contains(plan("n5", NULL), "is in the noderange");
}

TEST(only_a_noderange_reaches_a_node_that_a_later_run_excluded)
{
    run_work("n1,n2", "a", "false");
    run_work("n1,-n2", "a", "true");
    assert_contains(plan(NULL, NULL), "are all excluded");
    assert_string_equal(plan("n2", NULL), "n2");
}

TEST(exactly_the_excluded_nodes_are_spared)
{
    static const struct {
        const char *list, *retried;
    } cases[] = {
        { "n1\n-n2\n", "n1 n3 n4" },       { "(n1-n3,-n2)\n", "n1 n3 n4" },
        { "n1\n", "n1 n2 n3 n4" },         { "(n1,-n2)\nn2\n", "n1 n2 n3 n4" },
        { "n1\n-(n2-n4,-n3)\n", "n1 n3" },
    };

    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        int fd;

        run_work("n1-n4", "a", "false");
        run_work(pipe_with(cases[i].list, &fd), "a", "false");
        assert_int_equal(close(fd), 0);
        assert_string_equal(plan(NULL, NULL), cases[i].retried);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CLUSTER_TEST(without_a_record_it_is_an_error),
        CLUSTER_TEST(a_node_owes_work_until_that_work_succeeds_on_it),
        CLUSTER_TEST(the_latest_work_comes_first_and_the_rest_is_named),
        CLUSTER_TEST(the_work_of_another_user_is_only_named),
        CLUSTER_TEST(the_pace_is_inherited_unless_it_is_given),
        CLUSTER_TEST(work_that_is_not_recorded_must_be_given_again),
        CLUSTER_TEST(a_noderange_narrows_the_retry),
        CLUSTER_TEST(only_a_noderange_reaches_a_node_that_a_later_run_excluded),
        CLUSTER_TEST(exactly_the_excluded_nodes_are_spared),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);

    run_request_free(&request);
    return failures;
}
