#include "tests/unit/unit.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/file.h"
#include "postscripts/runner/child.h"
#include "postscripts/runner/postscript.h"

/* A node with one setting. To change it is risky. */
static struct {
    bool is_set;
    bool breaks; /* the second stage ends the run */
} node;

static int observe(struct script_ctx *ctx, void *state, struct error *err)
{
    (void)ctx, (void)state, (void)err;
    return 0;
}

static void plan(const void *state, struct plan *steps)
{
    (void)state;
    if (!node.is_set)
        plan_add(steps, "eth0", "set", NULL, NULL, &(bool){ true }, sizeof(bool))->risky = true;
}

static int apply(struct script_ctx *ctx, void *state, const struct step *step, struct error *err)
{
    (void)ctx, (void)state, (void)err;
    node.is_set = *(const bool *)step->change;
    return APPLY_DONE;
}

static void plan_undo(const void *state, const struct strlist *resources, struct plan *steps)
{
    (void)state;
    if (node.is_set && strlist_has(resources, "eth0"))
        plan_add(steps, "eth0", "unset", NULL, NULL, &(bool){ false }, sizeof(bool));
}

static int verify(struct script_ctx *ctx, void *state, struct error *err)
{
    (void)ctx, (void)state;
    return node.breaks ? error_set(err, ERR_SYSTEM, "the disk is full") : VERIFY_DONE;
}

static int prepare(struct script_ctx *ctx, void **state, struct error *err)
{
    (void)ctx, (void)state, (void)err;
    return 0;
}

/* The watchdog's two answers wait in the socket. */
static struct event execute(bool breaks, int confirmation)
{
    static const struct builtin_stage first = { observe, plan, apply, plan_undo },
                                      second = { .verify = verify };
    static const struct builtin_stage *const stages[] = { &first, &second, NULL };
    struct job job = { .time_limit = JOB_DEFAULT_TIME_LIMIT };
    struct event finish;
    struct script_ctx ctx;
    int ends[2];

    node.is_set = false;
    node.breaks = breaks;
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    watchdog_reply(ends[0], 0, &(struct error){ 0 });
    watchdog_reply(ends[0], confirmation, &(struct error){ ERR_TIMEOUT, "no answer" });
    ctx_init(&ctx, &job, job_add_script(&job, "test", PART_SCRIPTS));
    ctx.watchdog.runner = ends[1];
    postscript_execute(
        &(struct postscript){ .prepare = prepare, .release = free, .stages = stages }, &ctx,
        &finish);
    ctx_free(&ctx);
    job_free(&job);
    close(ends[0]);
    close(ends[1]);
    return finish;
}

TEST(a_risky_change_stays_only_if_it_was_confirmed_or_has_verified)
{
    static const struct {
        bool breaks;
        int confirmation;
        bool stays;
        const char *cause;
    } cases[] = {
        { false, WATCHDOG_CONFIRMED, true },
        { false, WATCHDOG_NO_CONFIRMER, true },
        { false, -1, false, "the node rolled the changes back: no answer; eth0: rolled back" },
        { true, WATCHDOG_CONFIRMED, true, "the disk is full" },
        { true, WATCHDOG_NO_CONFIRMER, false,
          "the node rolled the changes back: the disk is full; eth0: rolled back" },
    };

    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct event finish = execute(cases[i].breaks, cases[i].confirmation);

        assert_int_equal(node.is_set, cases[i].stays);
        assert_int_equal(finish.outcome, cases[i].cause ? OUTCOME_FAILED : OUTCOME_CHANGED);
        if (cases[i].cause)
            assert_string_equal(finish.cause, cases[i].cause);
        event_free(&finish);
    }
}

enum { WIDE_PIPE = 1 << 20 };

/* As with 64 KiB pages. If the kernel refuses, the pipe only stays as it is. */
static void fill_a_wide_pipe(struct script_ctx *ctx, struct event *finish)
{
    static const char bytes[WIDE_PIPE];

    (void)ctx;
    (void)fcntl(STDOUT_FILENO, F_SETPIPE_SZ, WIDE_PIPE);
    *finish = (struct event){ EVENT_FINISH, .outcome = OUTCOME_CHANGED,
                              .code = file_write_all(STDOUT_FILENO, bytes, sizeof(bytes)) < 0 };
}

static int count_slowly(void *heard, const struct event *event)
{
    *(size_t *)heard += event->kind == EVENT_OUTPUT ? event->length : 0;
    return poll(NULL, 0, 40);
}

static void ignore_output(void *state, const struct event *output)
{
    (void)state, (void)output;
}

TEST(a_slow_listener_gets_all_that_a_script_has_printed)
{
    struct job job = { .time_limit = JOB_DEFAULT_TIME_LIMIT };
    size_t heard = 0;
    struct event finish;

    child_run(&(struct child_task){ &job, job_add_script(&job, "test", PART_SCRIPTS),
                                    fill_a_wide_pipe,
                                    &(struct event_sink){ .send = count_slowly, .context = &heard },
                                    &(struct log){ .fd = -1 },
                                    &(struct job_hooks){ .on_output = ignore_output } },
              &finish);
    assert_int_equal(finish.code, 0);
    assert_int_equal(heard, WIDE_PIPE);
    event_free(&finish);
    job_free(&job);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_risky_change_stays_only_if_it_was_confirmed_or_has_verified),
        cmocka_unit_test(a_slow_listener_gets_all_that_a_script_has_printed),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
