/* Tests of common/subprocess. Where a test must know that processes have ended, they hold the write
 * end of a pipe, and the test reads until the end of the file. */
#include <dirent.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/debug.h"
#include "common/file.h"
#include "common/subprocess.h"
#include "tests/unit/unit.h"

#define SHELL(script) ((const char *[]){ "sh", "-c", script, NULL })

/* No test waits this long unless it is about to fail. */
enum { PATIENCE = 120 };

static struct buffer output;
static struct error err;

static int run(struct subprocess_options options)
{
    options.seconds = PATIENCE;
    buffer_free(&output);
    return subprocess_run(&options, &output, &err);
}

static size_t count_descriptors(void)
{
    DIR *dir = opendir("/proc/self/fd");
    size_t count = 0;

    assert_non_null(dir);
    while (readdir(dir))
        count++;
    assert_int_equal(closedir(dir), 0);
    return count;
}

/* Returns the next byte, or EOF once every writer has ended. */
static int next_byte(int fd)
{
    char byte;
    ssize_t got;

    assert_int_equal(poll(&(struct pollfd){ fd, POLLIN }, 1, PATIENCE * 1000), 1);
    got = read(fd, &byte, 1);
    assert_true(got >= 0);
    return got ? byte : EOF;
}

/* Starts a script, waits until it prints "r", and lets its deadline pass. Returns the pipe that it
 * prints to. */
static int time_out_when_ready(struct subprocess_options options)
{
    struct subprocess child;
    int ends[2];

    assert_int_equal(pipe2(ends, O_CLOEXEC), 0);
    options.output = (struct subprocess_stream){ SUBPROCESS_FD, ends[1] };
    options.errors.kind = SUBPROCESS_NULL;
    options.deadline = 0;
    assert_int_equal(subprocess_start(&child, &options, &err), 0);
    file_close(&ends[1]);
    assert_int_equal(next_byte(ends[0]), 'r');
    assert_false(subprocess_has_ended(&child));
    assert_int_equal(subprocess_wait(&child, NULL, NULL, &err), -1);
    assert_int_equal(err.kind, ERR_TIMEOUT);
    return ends[0];
}

TEST(the_status_and_both_streams_come_back)
{
    assert_int_equal(run((struct subprocess_options){ SHELL("echo a; echo b >&2; cat; exit 3") }),
                     3);
    assert_string_equal(buffer_text(&output), "a\nb\n");
}

TEST(errors_can_be_collected_apart)
{
    const struct subprocess_options options = { .argv = SHELL("echo a; echo b >&2"),
                                                .errors = { SUBPROCESS_COLLECT },
                                                .seconds = PATIENCE };
    struct buffer errors = { 0 };
    struct subprocess child;

    buffer_free(&output);
    assert_int_equal(subprocess_start(&child, &options, &err), 0);
    assert_int_equal(subprocess_wait(&child, &output, &errors, &err), 0);
    assert_string_equal(buffer_text(&output), "a\n");
    assert_string_equal(buffer_text(&errors), "b\n");
    buffer_free(&errors);
}

TEST(a_signal_differs_from_an_exit_code)
{
    struct subprocess_options options = { .argv = SHELL("kill -KILL $$"), .seconds = PATIENCE };
    struct subprocess child;

    assert_int_equal(subprocess_start(&child, &options, &err), 0);
    assert_int_equal(subprocess_wait(&child, NULL, NULL, &err), 128 + SIGKILL);
    assert_int_equal(child.signal, SIGKILL);
    assert_int_equal(subprocess_signal_error(&child, &err), -1);
    assert_int_equal(err.failure, FAIL_KILLED);
    options.argv = SHELL("exit 137");
    assert_int_equal(subprocess_start(&child, &options, &err), 0);
    assert_int_equal(subprocess_wait(&child, NULL, NULL, &err), 128 + SIGKILL);
    assert_int_equal(child.signal, 0);
}

TEST(a_check_quotes_the_last_line)
{
    const struct subprocess_options options = { .argv = SHELL("echo a; echo why; exit 2"),
                                                .seconds = PATIENCE };

    assert_int_equal(subprocess_check(&options, NULL, &err), -1);
    assert_string_equal(err.text, "sh exited with code 2: why");
}

TEST(a_missing_program_is_named)
{
    assert_int_equal(run((struct subprocess_options){ (const char *[]){ "no-such", NULL } }), -1);
    assert_int_equal(err.kind, ERR_NOT_FOUND);
    assert_contains(err.text, "no-such is not on PATH");
    assert_int_equal(run((struct subprocess_options){ (const char *[]){ "/no/such", NULL } }), -1);
    assert_string_equal(err.text, "/no/such cannot start: No such file or directory");
}

TEST(a_script_needs_no_first_line_but_does_need_its_interpreter)
{
    char path[] = "./subprocess-XXXXXX";
    const char *argv[] = { path, "one word", NULL };
    const char *plain = "echo \"$1\" ${BASH:+bash}\n", *orphan = "#!/absent\n";
    int fd = mkstemp(path);

    assert_true(fd >= 0 && fchmod(fd, 0700) == 0 && close(fd) == 0);
    assert_int_equal(file_replace(path, plain, strlen(plain), 0700, &err), 0);
    assert_int_equal(run((struct subprocess_options){ argv }), 0);
    assert_contains(buffer_text(&output), "one word");
    assert_int_equal(run((struct subprocess_options){ argv, .shell = SUBPROCESS_BASH }), 0);
    assert_string_equal(buffer_text(&output), "one word bash\n");
    assert_int_equal(run((struct subprocess_options){ argv, .shell = SUBPROCESS_NO_SHELL }), -1);
    assert_contains(err.text, "it may be built for another machine");
    assert_int_equal(file_replace(path, orphan, strlen(orphan), 0700, &err), 0);
    assert_int_equal(run((struct subprocess_options){ argv }), -1);
    assert_contains(err.text, "lacks its interpreter, /absent");
    assert_int_equal(unlink(path), 0);
}

TEST(later_variables_replace_earlier_ones)
{
    struct pairs variables = { 0 }, overrides = { 0 };
    struct subprocess_options options = { .argv = SHELL("echo $OURS $AB $A"),
                                          .variables = &variables,
                                          .overrides = &overrides };

    assert_true(setenv("OURS", "0", 1) == 0 && setenv("AB", "0", 1) == 0);
    pairs_set(&variables, "AB", "1");
    pairs_set(&variables, "A", "1");
    pairs_set(&variables, "not=valid", "1");
    pairs_set(&overrides, "A", "2");
    assert_int_equal(run(options), 0);
    assert_string_equal(buffer_text(&output), "0 1 2\n");
    options.argv = (const char *[]){ "env", NULL };
    options.empty_environment = true;
    assert_int_equal(run(options), 0);
    assert_string_equal(buffer_text(&output), "AB=1\nA=2\n");
    pairs_free(&variables);
    pairs_free(&overrides);
}

TEST(ignored_and_blocked_signals_are_reset)
{
    sigset_t term, before;

    assert_true(signal(SIGPIPE, SIG_IGN) != SIG_ERR && signal(SIGHUP, SIG_IGN) != SIG_ERR);
    assert_true(sigemptyset(&term) == 0 && sigaddset(&term, SIGTERM) == 0);
    assert_int_equal(sigprocmask(SIG_BLOCK, &term, &before), 0);
    assert_int_equal(run((struct subprocess_options){ SHELL("kill -PIPE $$") }), 128 + SIGPIPE);
    /* A command that runs under nohup passes that on. */
    assert_int_equal(run((struct subprocess_options){ SHELL("kill -HUP $$") }), 0);
    assert_int_equal(run((struct subprocess_options){ SHELL("kill -HUP $$"), .own_group = true }),
                     128 + SIGHUP);
    assert_int_equal(run((struct subprocess_options){ SHELL("kill -TERM $$"), .own_group = true }),
                     128 + SIGTERM);
    assert_int_equal(sigprocmask(SIG_SETMASK, &before, NULL), 0);
}

TEST(the_deadline_kills_grandchildren)
{
    for (int own_group = 0; own_group < 2; own_group++) {
        int fd = time_out_when_ready((struct subprocess_options){
            SHELL("(sleep 1000 & printf r; wait) & wait"), .own_group = own_group });

        assert_int_equal(next_byte(fd), EOF);
        file_close(&fd);
    }
}

TEST(sigterm_can_come_first)
{
    for (int own_group = 0; own_group < 2; own_group++) {
        int fd = time_out_when_ready((struct subprocess_options){
            SHELL("trap 'printf t; exit' TERM; (printf r; exec sleep 1000) & wait"),
            .term_seconds = PATIENCE, .own_group = own_group });

        assert_int_equal(next_byte(fd), 't');
        assert_int_equal(next_byte(fd), EOF);
        file_close(&fd);
    }
}

TEST(sigkill_follows_an_ignored_sigterm)
{
    int fd = time_out_when_ready((struct subprocess_options){
        SHELL("trap '' TERM; printf r; sleep 1000"), .term_seconds = 1, .own_group = true });

    assert_int_equal(next_byte(fd), EOF);
    file_close(&fd);
}

TEST(a_daemon_that_is_left_behind_holds_nobody_up)
{
    pid_t daemon;

    assert_int_equal(
        run((struct subprocess_options){ SHELL("sleep 1000 & echo $!"), .own_group = true }), 0);
    daemon = (pid_t)strtol(buffer_text(&output), NULL, 10);
    assert_true(daemon > 1);
    assert_int_equal(kill(daemon, SIGKILL), 0);
}

TEST(output_is_bounded)
{
    assert_int_equal(
        run((struct subprocess_options){ SHELL("echo too long; sleep 1000"), .output_limit = 4 }),
        -1);
    assert_int_equal(err.kind, ERR_LIMIT);
    assert_int_equal(run((struct subprocess_options){ SHELL("echo too long"), .output_limit = 3,
                                                      .truncate_output = true }),
                     0);
    assert_string_equal(buffer_text(&output), "too");
}

TEST(ignored_output_is_dropped_while_the_program_runs)
{
    const char *script =
        "echo too long; until stat -Lc %s /proc/$PPID/fd/* | grep -qx 3; do sleep 0.1; done";

    assert_int_equal(run((struct subprocess_options){ SHELL(script), .output_limit = 3,
                                                      .truncate_output = true }),
                     0);
    assert_string_equal(buffer_text(&output), "too");
}

/* The stranger is a grandchild, which stands for a process that was given the program's number. */
TEST(a_number_that_is_no_longer_the_programs_is_not_signalled)
{
    struct subprocess reaped = { .collected = { -1, -1 } };
    int ends[2];

    assert_int_equal(pipe2(ends, O_CLOEXEC), 0);
    assert_int_equal(
        run((struct subprocess_options){
            SHELL("(trap 'printf t >&2; exit' TERM; printf r >&2; while sleep 0.1; do :; done) &"
                  "echo $!"),
            .errors = { SUBPROCESS_FD, ends[1] } }),
        0);
    file_close(&ends[1]);
    reaped.pid = (pid_t)strtol(buffer_text(&output), NULL, 10);
    assert_true(reaped.pid > 1);
    assert_int_equal(next_byte(ends[0]), 'r');
    subprocess_signal(&reaped, SIGKILL);
    assert_int_equal(kill(reaped.pid, SIGTERM), 0);
    assert_int_equal(next_byte(ends[0]), 't');
    file_close(&ends[0]);
}

TEST(the_log_shows_programs_but_only_the_allowed_arguments)
{
    struct pairs variables = { 0 };
    char *log = NULL;
    size_t length;
    FILE *stream = open_memstream(&log, &length);

    assert_non_null(stream);
    pairs_set(&variables, "PASSWORD", "SECRET");
    debug_enable(stream);
    assert_int_equal(
        run((struct subprocess_options){ SHELL("echo SECRET; exit 3"), .logged_arguments = 1,
                                         .variables = &variables }),
        3);
    assert_int_equal(run((struct subprocess_options){ SHELL("kill -KILL $$") }), 128 + SIGKILL);
    assert_int_equal(
        run((struct subprocess_options){ (const char *[]){ "/no/such", "SECRET", NULL } }), -1);
    debug_enable(NULL);
    assert_int_equal(fclose(stream), 0);
    assert_contains(log, ": started /");
    assert_contains(log, "/sh -c\n");
    assert_contains(log, ": exited with code 3\n");
    assert_contains(log, "/sh\n");
    assert_contains(log, ": killed by signal 9\n");
    assert_contains(log, " /no/such cannot start: No such file or directory\n");
    assert_null(strstr(log, "SECRET"));
    pairs_free(&variables);
    free(log);
}

TEST(a_name_cannot_forge_a_log_line_or_control_the_terminal)
{
    const char *argv[] = { "true", "a\ndebug b\r\033[2J\177\302\233", NULL };
    char *log = NULL;
    size_t length;
    FILE *stream = open_memstream(&log, &length);

    assert_non_null(stream);
    debug_enable(stream);
    assert_int_equal(run((struct subprocess_options){ argv, .logged_arguments = 1 }), 0);
    debug_log("%5000s", "long");
    debug_enable(NULL);
    assert_int_equal(fclose(stream), 0);
    assert_contains(log, "/true a\\x0adebug b\\x0d\\x1b[2J\\x7f\\xc2\\x9b\n");
    assert_string_equal(log + length - strlen(" ...\n"), " ...\n");
    free(log);
}

TEST(a_caller_without_standard_input_still_gets_the_output)
{
    int saved = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3), status;

    assert_true(saved >= 0 && close(STDIN_FILENO) == 0);
    status = run((struct subprocess_options){ SHELL("cat && echo a") });
    assert_true(dup2(saved, STDIN_FILENO) == STDIN_FILENO && close(saved) == 0);
    assert_int_equal(status, 0);
    assert_string_equal(buffer_text(&output), "a\n");
}

TEST(no_descriptor_or_process_leaks)
{
    const struct subprocess_options sleeper = { .argv = SHELL("sleep 1000"), .deadline = INFINITY };
    const size_t before = count_descriptors();
    struct subprocess child;
    char *inherited;
    pid_t pid;

    assert_int_equal(run((struct subprocess_options){ SHELL("ls /proc/self/fd") }), 0);
    inherited = buffer_take(&output);
    assert_int_equal(subprocess_start(&child, &sleeper, &err), 0);
    pid = child.pid;
    assert_int_equal(run((struct subprocess_options){ SHELL("ls /proc/self/fd"),
                                                      .errors = { SUBPROCESS_COLLECT } }),
                     0);
    assert_string_equal(buffer_text(&output), inherited);
    assert_int_equal(subprocess_stop(&child, &err), 0);
    assert_int_equal(waitpid(pid, NULL, WNOHANG), -1);
    assert_int_equal(run((struct subprocess_options){ (const char *[]){ "/no/such", NULL } }), -1);
    assert_int_equal(count_descriptors(), before);
    free(inherited);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_status_and_both_streams_come_back),
        cmocka_unit_test(errors_can_be_collected_apart),
        cmocka_unit_test(a_signal_differs_from_an_exit_code),
        cmocka_unit_test(a_check_quotes_the_last_line),
        cmocka_unit_test(a_missing_program_is_named),
        cmocka_unit_test(a_script_needs_no_first_line_but_does_need_its_interpreter),
        cmocka_unit_test(later_variables_replace_earlier_ones),
        cmocka_unit_test(ignored_and_blocked_signals_are_reset),
        cmocka_unit_test(the_deadline_kills_grandchildren),
        cmocka_unit_test(sigterm_can_come_first),
        cmocka_unit_test(sigkill_follows_an_ignored_sigterm),
        cmocka_unit_test(a_daemon_that_is_left_behind_holds_nobody_up),
        cmocka_unit_test(output_is_bounded),
        cmocka_unit_test(ignored_output_is_dropped_while_the_program_runs),
        cmocka_unit_test(a_number_that_is_no_longer_the_programs_is_not_signalled),
        cmocka_unit_test(the_log_shows_programs_but_only_the_allowed_arguments),
        cmocka_unit_test(a_name_cannot_forge_a_log_line_or_control_the_terminal),
        cmocka_unit_test(a_caller_without_standard_input_still_gets_the_output),
        cmocka_unit_test(no_descriptor_or_process_leaks),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
