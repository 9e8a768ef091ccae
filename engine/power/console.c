#include "engine/power/console.h"

#include <math.h>
#include <signal.h>
#include <termios.h>
#include <unistd.h>

#include "common/file.h"
#include "engine/power/line_program.h"

int console_check(struct error *err)
{
    char *path = find_packaged_program("ipmitool", "ipmitool", "ipmitool", err);
    int result = path ? 0 : -1;

    free(path);
    return result;
}

static int start_ipmitool(struct subprocess *child, const struct bmc *bmc, const char *verb,
                          struct subprocess_options options, struct error *err)
{
    int password = memory_file(bmc->password, true, err), result;
    struct strlist words = { 0 };
    const char **argv;

    if (password < 0)
        return -1;
    strlist_split(&words, "ipmitool -I lanplus -e " CONSOLE_ESCAPE, " ");
    strlist_addf(&words, "-C%d", bmc->cipher_suite);
    strlist_addf(&words, "-H%s", address_text(&bmc->endpoint.address).text);
    strlist_addf(&words, "-p%d", bmc->endpoint.port);
    strlist_addf(&words, "-U%s", bmc->username);
    strlist_addf(&words, "-f/dev/fd/%d", password);
    strlist_add(&words, "sol");
    strlist_add(&words, verb);
    options.argv = argv = subprocess_argv(&words);
    options.name = "ipmitool";
    options.logged_arguments = words.count;
    result = subprocess_start(child, &options, err);
    file_close(&password);
    free(argv);
    strlist_free(&words);
    return result;
}

/* ipmitool also fails if there is no session to end, so its status says nothing. */
int console_release(const struct bmc *bmc, const struct power_settings *settings, struct error *err)
{
    const struct subprocess_options options = { .seconds = (unsigned)settings->timeout };
    struct subprocess child;

    return start_ipmitool(&child, bmc, "deactivate", options, err) < 0 ||
                   subprocess_wait(&child, NULL, NULL, err) < 0
               ? -1
               : 0;
}

struct console_wait {
    struct subprocess child;
    bool is_stopped;
};

static void on_signal(struct ev_loop *loop, ev_signal *signal, int events)
{
    struct console_wait *wait = signal->data;

    (void)events;
    wait->is_stopped |= signal->signum != SIGCHLD;
    if (wait->is_stopped || subprocess_has_ended(&wait->child))
        ev_break(loop, EVBREAK_ONE);
}

/* Returns ipmitool's exit status, or -1. */
static int run_session(struct ev_loop *loop, const struct bmc *bmc, struct console_wait *wait,
                       struct error *err)
{
    static const int numbers[] = { SIGCHLD, SIGINT, SIGTERM, SIGHUP };
    static const struct subprocess_options options = { .input = { SUBPROCESS_INHERIT },
                                                       .output = { SUBPROCESS_INHERIT },
                                                       .errors = { SUBPROCESS_INHERIT },
                                                       .deadline = INFINITY };
    ev_signal signals[ARRAY_LENGTH(numbers)];
    int status;

    for (size_t i = 0; i < ARRAY_LENGTH(numbers); i++) {
        ev_signal_init(&signals[i], on_signal, numbers[i]);
        signals[i].data = wait;
        ev_signal_start(loop, &signals[i]);
    }
    status = start_ipmitool(&wait->child, bmc, "activate", options, err);
    if (status == 0) {
        ev_run(loop, 0);
        status = wait->is_stopped ? subprocess_stop(&wait->child, err)
                                  : subprocess_wait(&wait->child, NULL, NULL, err);
    }
    for (size_t i = 0; i < ARRAY_LENGTH(numbers); i++)
        ev_signal_stop(loop, &signals[i]);
    return status;
}

int console_attach(const struct bmc *bmc, const struct power_settings *settings, struct error *err)
{
    struct ev_loop *loop = ev_loop_new(EVFLAG_NOENV);
    struct termios before;
    const bool is_terminal = tcgetattr(STDIN_FILENO, &before) == 0;
    struct console_wait wait = { 0 };
    int status;

    if (!loop)
        return error_errno(err, "cannot make an event loop");
    status = run_session(loop, bmc, &wait, err);
    ev_loop_destroy(loop);
    /* This fails only if the terminal has gone. */
    if (is_terminal)
        (void)tcsetattr(STDIN_FILENO, TCSANOW, &before);
    /* A killed ipmitool leaves the console taken until the BMC's timeout. */
    if (status >= 0 && (wait.is_stopped || wait.child.signal))
        return console_release(bmc, settings, err) < 0
                   ? -1
                   : error_named(err, ERR_REFUSED, FAIL_INTERRUPTED, "the console was interrupted");
    if (status > 0)
        return error_named(err, ERR_REFUSED, FAIL_BMC_REFUSED,
                           "the console has failed; if another session holds it, use rcons -f");
    return status;
}
