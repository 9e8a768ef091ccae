/* How a job goes on after a reboot. Each test calls the boot hooks as the runner does, inside an
 * empty root of its own. The tests are skipped where the kernel gives no user namespace. */
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/agent_install/reboots.h"
#include "common/file.h"
#include "common/text.h"
#include "postscripts/boot/boot_files.h"
#include "postscripts/boot/boot_hooks.h"
#include "postscripts/boot/stored_job.h"
#include "postscripts/cache/cache.h"
#include "postscripts/system/milestones.h"
#include "tests/unit/unit.h"

#define SHUTDOWN_FILE "/run/systemd/shutdown/scheduled"

enum { SKIP_STATUS = 77 };

static int real_root;
static struct job job;
static void *hook_state;
static struct buffer output; /* These two hold the result of the script that was last skipped. */
static struct event result;
static struct error err;

static bool write_text(const char *path, const char *text)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0644);
    bool written = fd >= 0 && file_write_all(fd, text, strlen(text)) == 0;

    file_close(&fd);
    return written;
}

static bool enter_namespaces(void)
{
    char users[32], groups[32];

    snprintf(users, sizeof(users), "0 %u 1", geteuid());
    snprintf(groups, sizeof(groups), "0 %u 1", getegid());
    return unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0 &&
           write_text("/proc/self/setgroups", "deny") && write_text("/proc/self/uid_map", users) &&
           write_text("/proc/self/gid_map", groups);
}

static int enter_root(void **state)
{
    static const char *const dirs[] = { "/run",     "/run/systemd", "/run/systemd/shutdown",
                                        "/var",     "/var/lib",     (WIRE_NODE_DIR),
                                        (CACHE_DIR) };

    (void)state;
    if (mount("test", "/tmp", "tmpfs", 0, "mode=755") < 0 || chroot("/tmp") < 0 || chdir("/") < 0)
        return -1;
    for (size_t i = 0; i < ARRAY_LENGTH(dirs); i++)
        if (mkdir(dirs[i], 0755) < 0)
            return -1;
    return 0;
}

static int leave_root(void **state)
{
    (void)state;
    job_free(&job);
    buffer_free(&output);
    event_free(&result);
    return fchdir(real_root) < 0 || chroot(".") < 0 ? -1 : umount("/tmp");
}

static bool is_skipped(size_t script)
{
    buffer_truncate(&output, 0);
    event_free(&result);
    return boot_hooks.try_skip(hook_state, script, &output, &result);
}

static void begin(void)
{
    assert_int_equal(boot_hooks.begin(&hook_state, &job, "program", NULL, &err), 0);
    assert_true(is_skipped(0)); /* The hooks answer for bootstate themselves. */
}

/* Begins a boot job. A name that is no built-in's is a site's script; the first has index 1. */
static void boot_with(const char *list)
{
    struct strlist names = { 0 };

    job = (struct job){ .boot = { .trigger = TRIGGER_BOOT, .resumed = true, .diskless = true } };
    job_add_script(&job, BOOT_STATE_SCRIPT, PART_SCRIPTS);
    strlist_split(&names, list, ",");
    FOR_EACH (name, &names)
        job_add_script(&job, *name, PART_SCRIPTS)->kind =
            builtin_find(*name) ? SCRIPT_BUILTIN : SCRIPT_SITE;
    strlist_free(&names);
    begin();
}

static void start(size_t script)
{
    assert_false(is_skipped(script));
    assert_int_equal(boot_hooks.before_script(hook_state, script, &err), 0);
}

/* Runs the script to its end. Returns what the last hook returns. */
static int run(size_t script, enum failure failure, const char *cause)
{
    char printed[] = "printed\n";
    struct event finish = { .kind = EVENT_FINISH, .outcome = OUTCOME_CHANGED };
    int status;

    start(script);
    boot_hooks.on_output(
        hook_state,
        &(struct event){ .kind = EVENT_OUTPUT, .bytes = printed, .length = strlen(printed) });
    if (cause)
        event_fail(&finish, 3, failure, cause);
    status = boot_hooks.after_script(hook_state, script, &finish, &err);
    event_free(&finish);
    return status;
}

static void succeed(size_t script)
{
    assert_int_equal(run(script, FAIL_OTHER, NULL), 0);
}

static void end(bool whole)
{
    assert_int_equal(boot_hooks.end(hook_state, whole, &err), 0);
}

/* The kernel's boot id cannot change, so the journal gets another one. */
static void begin_next_boot(void)
{
    json_t *record = boot_files_load(BOOT_FILE_JOURNAL, &err);

    assert_non_null(record);
    json_put(record, "boot", json_string("an earlier boot"));
    assert_int_equal(boot_files_save(BOOT_FILE_JOURNAL, record, &err), 0);
    json_decref(record);
    assert_int_equal(file_remove(SHUTDOWN_FILE, &err), 0);
    begin();
}

static void go_down_and_boot(void)
{
    end(false);
    begin_next_boot();
}

TEST(finished_scripts_are_skipped_when_the_job_comes_again)
{
    boot_with("first,first,last");
    succeed(1);
    end(false);
    begin();
    assert_true(is_skipped(1));
    assert_string_equal(buffer_text(&output), "printed\n");
    assert_int_equal(result.outcome, OUTCOME_CHANGED);
    assert_false(is_skipped(2));
    end(false);
}

TEST(a_script_that_rebooted_is_not_run_again)
{
    boot_with("first,reboot,last");
    succeed(1);
    start(2);
    go_down_and_boot();
    assert_true(is_skipped(1));
    assert_true(is_skipped(2));
    assert_string_equal(buffer_text(&output), REBOOTED_NOTE);
    succeed(3);
    end(true);
    assert_int_equal(milestone_read(MILESTONE_CONFIGURED, NULL), MILESTONE_GOOD);
}

TEST(a_shutdown_stops_the_list_until_the_next_boot)
{
    boot_with("first,last");
    assert_true(write_text(SHUTDOWN_FILE, ""));
    assert_int_equal(run(1, FAIL_OTHER, NULL), -1);
    assert_int_equal(err.failure, FAIL_REBOOTING);
    go_down_and_boot();
    assert_true(is_skipped(1));
    assert_false(is_skipped(2));
    end(false);
}

TEST(a_list_that_the_power_cut_short_starts_again)
{
    boot_with("first,second");
    succeed(1);
    start(2);
    go_down_and_boot();
    assert_false(is_skipped(1));
    assert_false(is_skipped(2));
    end(false);
}

TEST(a_script_that_takes_the_node_down_twice_counts_as_having_rebooted_it)
{
    boot_with("firmware,last");
    start(1);
    go_down_and_boot();
    start(1);
    go_down_and_boot();
    assert_true(is_skipped(1));
    assert_string_equal(buffer_text(&output), REBOOTED_NOTE);
    end(false);
}

TEST(a_failure_keeps_its_name_across_a_reboot)
{
    char *cause = NULL;

    boot_with("first,reboot");
    assert_int_equal(run(1, FAIL_TIME_LIMIT, "too slow"), 0);
    start(2);
    go_down_and_boot();
    assert_true(is_skipped(1));
    assert_int_equal(result.outcome, OUTCOME_FAILED);
    assert_int_equal(result.failure, FAIL_TIME_LIMIT);
    assert_int_equal(result.code, 3);
    assert_true(is_skipped(2));
    end(true);
    assert_int_equal(milestone_read(MILESTONE_CONFIGURED, &cause), MILESTONE_FAILED);
    assert_string_equal(cause, "first: too slow");
    free(cause);
}

TEST(a_completed_list_runs_in_full_at_the_next_boot)
{
    boot_with("first");
    succeed(1);
    end(true);
    begin_next_boot();
    assert_false(is_skipped(1));
    end(false);
}

TEST(a_builtin_that_needs_secrets_is_left_for_the_server)
{
    boot_with("syslog,remoteshell,syncfiles");
    for (size_t i = 1; i <= 3; i++)
        succeed(i);
    end(false);
    begin();
    assert_true(is_skipped(1));
    assert_false(is_skipped(2));
    assert_false(is_skipped(3));
    end(false);
}

TEST(a_stored_job_holds_no_secret)
{
    struct job stored;

    job = (struct job){ .node = xstrdup("n1"), .time_limit = 1 };
    pairs_set(&job.files, BUILTIN_FILE_AUTHORIZED_KEYS, "YQ==");
    pairs_set(&job.files, BUILTIN_FILE_HOST_KEYS "key", "Yg==");
    pairs_set(&job.files, "a new kind of file", "Yw==");
    assert_int_equal(
        stored_job_write(BOOT_FILE_BOOT_JOB, "boot", &job, digest_of_text("program").text, &err),
        0);
    assert_int_equal(stored_job_read(BOOT_FILE_BOOT_JOB, &stored, &err), 0);
    assert_int_equal(stored.files.count, 2);
    assert_non_null(pairs_get(&stored.files, BUILTIN_FILE_AUTHORIZED_KEYS));
    assert_non_null(pairs_get(&stored.files, BUILTIN_FILE_HOST_KEY_DIGESTS "key"));
    job_free(&stored);
}

#define IN_ROOT(test) cmocka_unit_test_setup_teardown(test, enter_root, leave_root)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_ROOT(finished_scripts_are_skipped_when_the_job_comes_again),
        IN_ROOT(a_script_that_rebooted_is_not_run_again),
        IN_ROOT(a_shutdown_stops_the_list_until_the_next_boot),
        IN_ROOT(a_list_that_the_power_cut_short_starts_again),
        IN_ROOT(a_script_that_takes_the_node_down_twice_counts_as_having_rebooted_it),
        IN_ROOT(a_failure_keeps_its_name_across_a_reboot),
        IN_ROOT(a_completed_list_runs_in_full_at_the_next_boot),
        IN_ROOT(a_builtin_that_needs_secrets_is_left_for_the_server),
        IN_ROOT(a_stored_job_holds_no_secret),
    };

    (void)this_boot(); /* It remembers the id, which cannot be read in the empty root. */
    if (!enter_namespaces()) {
        perror("skipped: cannot make a user namespace");
        return SKIP_STATUS;
    }
    real_root = open("/", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return real_root < 0 ? 1 : cmocka_run_group_tests(tests, NULL, NULL);
}
