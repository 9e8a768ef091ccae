/* local_cluster.h - defines the nodes n1 to n6 in a temporary directory, and runs rollouts on them
 * through the local transport. The nodes' program is a shell script that finds its node in $NODE
 * and the directory in $DIR. */
#pragma once

#include <ftw.h>
#include <stdio.h>

#include "db/objects/assign.h"
#include "engine/run/rollout.h"
#include "tests/unit/unit.h"

enum { NODE_COUNT = 6 };

static struct error err;
static struct settings settings;

/* A test fills in the first part, and run() adds what it observed. */
struct trial {
    const char *script;
    const char *program; /* This is /bin/sh by default. */
    const char *user;    /* This is "ann" by default. */
    struct rollout_policy policy;
    struct run_request request;
    unsigned time_limit;
    const char *input;
    bool collects_output;
    int signal_on_output; /* This signal is raised whenever a node prints. */

    int64_t run;
    size_t busy, most_busy;
    struct buffer phases; /* Each phase is followed by the numbers of the nodes that it started. */
    struct buffer output[2];      /* These are the standard output and the standard error. */
    char results[NODE_COUNT + 1]; /* This has the first letter of each node's outcome. */
    enum failure failures[NODE_COUNT];
};

static int fill(const void *context, size_t node, struct node_task *task, struct error *unused)
{
    const struct trial *trial = context;

    (void)node, (void)unused;
    job_add_script(&task->job, "trial", PART_SCRIPTS);
    task->job.time_limit = trial->time_limit ? trial->time_limit : task->job.time_limit;
    strlist_add(&task->local.argv, trial->program ? trial->program : "/bin/sh");
    strlist_add(&task->local.argv, "-c");
    strlist_add(&task->local.argv, trial->script);
    pairs_set(&task->local.variables, "NODE", task->job.node);
    pairs_set(&task->local.variables, "DIR", settings.state_dir);
    buffer_add_text(&task->local.input, trial->input ? trial->input : "");
    task->local.collects_output = trial->collects_output;
    return 0;
}

static void on_began(void *context, size_t nodes, int64_t run)
{
    (void)nodes;
    ((struct trial *)context)->run = run;
}

static void on_phase(void *context, const char *phase)
{
    struct trial *trial = context;

    if (strncmp(phase, "stopped", strlen("stopped")) != 0)
        assert_int_equal(trial->busy, 0);
    buffer_printf(&trial->phases, "[%s]", phase);
}

static void on_started(void *context, size_t node)
{
    struct trial *trial = context;

    buffer_printf(&trial->phases, "%zu", node + 1);
    if (++trial->busy > trial->most_busy)
        trial->most_busy = trial->busy;
}

static void on_event(void *context, size_t node, const struct report *report,
                     const struct event *event)
{
    struct trial *trial = context;

    (void)node, (void)report;
    if (event->kind != EVENT_OUTPUT)
        return;
    buffer_add(&trial->output[event->is_error], event->bytes, event->length);
    if (trial->signal_on_output)
        assert_int_equal(raise(trial->signal_on_output), 0);
}

static void on_ended(void *context, size_t node, const struct report *report)
{
    struct trial *trial = context;

    assert_int_equal(trial->results[node], 0);
    trial->results[node] = *outcome_name(report->outcome);
    trial->failures[node] = report->failure;
    trial->busy -= report->outcome != OUTCOME_SKIPPED;
}

static void on_tick(void *context)
{
    (void)context;
}

static void on_warning(void *context, const char *text)
{
    (void)context;
    fail_msg("warning: %s", text);
}

static void run(struct trial *trial, const char *range)
{
    const struct rollout_observer observer = { on_began, on_phase, on_started, on_event,
                                               on_ended, on_tick,  on_warning, .context = trial };
    struct targets targets;
    const struct rollout rollout = {
        .transport = &local_transport,
        .targets = &targets,
        .policy = trial->policy.fanout ? trial->policy : rollout_policy_unpaced(NODE_COUNT),
        .info = { .subcommand = "trial",
                  .user = trial->user ? trial->user : "ann",
                  .command = "trial",
                  .request = trial->request,
                  .spared = &targets.spared },
        .fill = fill,
        .context = trial,
    };

    assert_int_equal(
        targets_load(&targets, settings.state_dir, &(struct node_selector){ range }, &err), 0);
    assert_int_equal(rollout_run(&settings, &rollout, &observer, &err), 0);
    targets_free(&targets);
}

static void trial_free(struct trial *trial)
{
    buffer_free(&trial->phases);
    buffer_free(&trial->output[0]);
    buffer_free(&trial->output[1]);
}

/* The settings name an SSH key that does not exist, so loading the keys would fail every test. */
static int define_nodes(void **state)
{
    static char no_key[] = "/nonexistent/key";
    struct attr_assignment groups;
    struct db *db;

    (void)state;
    settings = (struct settings){ .state_dir = xstrdup("local-cluster-XXXXXX"),
                                  .keep_days = 1,
                                  .ssh.identity = no_key };
    assert_non_null(mkdtemp(settings.state_dir));
    db = db_open(settings.state_dir, DB_WRITE, &err);
    assert_non_null(db);
    assert_int_equal(attr_assignment_make(&groups, TYPE_NODE, "groups", "all", &err), 0);
    for (int i = 1; i <= NODE_COUNT; i++) {
        const char name[] = { 'n', (char)('0' + i), '\0' };

        assert_int_equal(object_assign(&(struct object_ref){ db, TYPE_NODE, name }, &groups, &err),
                         0);
    }
    assert_int_equal(db_commit(db, &(struct change_meta){ "ann", "mkdef" }, &err), 0);
    db_close(db);
    return 0;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

static int remove_nodes(void **state)
{
    int result = nftw(settings.state_dir, remove_entry, 8, FTW_DEPTH | FTW_PHYS);

    (void)state;
    free(settings.state_dir);
    return result;
}

#define CLUSTER_TEST(name) cmocka_unit_test_setup_teardown(name, define_nodes, remove_nodes)
