#include "postscripts/boot/boot.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "common/agent_install/reboots.h"
#include "common/clock.h"
#include "common/file.h"
#include "common/option_reader.h"
#include "common/subprocess.h"
#include "common/text.h"
#include "postscripts/boot/boot_files.h"
#include "postscripts/boot/early_boot.h"
#include "postscripts/boot/journal.h"
#include "postscripts/boot/network_replay.h"
#include "postscripts/boot/notify_client.h"
#include "postscripts/boot/settings.h"
#include "postscripts/boot/stored_job.h"
#include "postscripts/cache/cache.h"
#include "postscripts/system/milestones.h"
#include "postscripts/system/sysfs.h"

enum {
    /* A node with a disk tries for this many seconds before it runs its stored job. It tries for
     * longer when there is no answer, because its own link may not be up yet. */
    TIMEOUT_NO_ANSWER = 90,
    TIMEOUT_REFUSED = 10,
    LONGEST_PAUSE = 30,
    /* After this pause the node notifies again, in case the server has restarted. */
    PAUSE_DURING_A_PUSH = 10,
    EXIT_REBOOTING = 75,
};

static const char usage[] =
    "usage: railyard-node boot [--until-heard] [--patience SECONDS]\n"
    "       railyard-node boot network | await ready | await configured\n"
    "Tells railyard serve that this node is up, and waits until it is configured.\n"
    "  --patience SECONDS  run the stored boot job if the server is unreachable that long\n"
    "  --until-heard       then keep notifying the server until it has the result\n"
    "  network             apply the last verified network\n"
    "  await TARGET        wait until railyard-TARGET.target may be reached\n";

static void say(const char *format, ...) PRINTF_LIKE(1, 2);

static void say(const char *format, ...)
{
    va_list args;
    char *text;

    va_start(args, format);
    text = xvasprintf(format, args);
    va_end(args);
    fprintf(stderr, "railyard-node: %s\n", text);
    free(text);
}

static int exit_status_of(const char *milestone)
{
    char *cause = NULL;
    enum milestone_state state = milestone_read(milestone, &cause);

    if (cause)
        say("failed: %s", cause);
    free(cause);
    return state != MILESTONE_GOOD;
}

/* Returns the program's exit status. It needs no deadline here, because it is a node program that
 * enforces the time limit of each script. */
static int run_program(const char *const *argv, struct error *err)
{
    const struct subprocess_options options = {
        .argv = argv,
        .path = argv[0],
        .logged_arguments = 2,
        .shell = SUBPROCESS_NO_SHELL,
        .input = { SUBPROCESS_INHERIT },
        .output = { SUBPROCESS_INHERIT },
        .errors = { SUBPROCESS_INHERIT },
        .deadline = INFINITY,
    };
    struct subprocess child;

    if (subprocess_start(&child, &options, err) < 0) {
        say("%s", err->text);
        return SUBPROCESS_CANNOT_START;
    }
    return subprocess_wait(&child, NULL, NULL, err);
}

static int run_stored(const char *path, struct error *err)
{
    char *program = stored_job_program(path, err);
    int status =
        program ? run_program((const char *[]){ program, STORED_JOB_OPTION, path, NULL }, err) : -1;

    free(program);
    return status;
}

int boot_stored_main(const struct runner_ops *ops, const char *program, const char *path)
{
    const char *milestone = text_equal(path, BOOT_FILE_RUN_JOB) ? MILESTONE_RESUMED : NULL;
    struct error err;
    struct job job;
    bool readable = stored_job_read(path, &job, &err) == 0 &&
                    (job.boot.trigger != TRIGGER_BOOT || network_update_job(&job, &err) == 0);
    bool rebooting = false;
    char *failure =
        readable ? early_boot_run(ops, &job, program, milestone, &rebooting) : xstrdup(err.text);
    int status = rebooting ? EXIT_REBOOTING : failure != NULL;

    if (!readable)
        say("%s", failure);
    if (milestone && status != EXIT_REBOOTING && milestone_set(milestone, failure, &err) < 0) {
        say("%s", err.text);
        status = 1;
    }
    free(failure);
    job_free(&job);
    return status;
}

static int replay_network(const struct runner_ops *ops, struct error *err)
{
    struct network_replay replay;
    char *failure = network_replay_load(&replay, err) < 0 ? xstrdup(err->text) : NULL;
    bool readable = !failure;
    int result = 0;

    for (size_t i = 0; readable && i < replay.count; i++) {
        char *own = early_boot_run(ops, &replay.items[i], NULL, MILESTONE_NETWORK, NULL);

        if (failure)
            free(own);
        else
            failure = own;
    }
    /* A failure does not fail the ready target yet, since the boot job may fix it with newer
     * definitions. */
    if (milestone_set(MILESTONE_NETWORK, failure, err) < 0 ||
        (!failure && replay.complete && milestone_finish(MILESTONE_READY, NULL, err) < 0))
        result = -1;
    network_replay_free(&replay);
    free(failure);
    return result;
}

/* If that program cannot start, this one is left to try. */
static int hand_over_network(const struct digest *latest, struct error *err)
{
    char *program = cache_program_path(latest, err);
    int status = 0;

    if (program)
        status = run_program((const char *[]){ program, "boot", "network", NULL }, err);
    else
        say("%s", err->text);
    free(program);
    return status < 0 ? -1 : 0;
}

/* Applies the last verified network, once per boot. This hands over to the node program that was
 * pushed last, because that one wrote the ledger and an older one may be unable to read it. */
static int apply_network(const struct runner_ops *ops, struct error *err)
{
    char *used = sysfs_text(WIRE_NODE_DIR "/uses/program"),
         *self = realpath("/proc/self/exe", NULL);
    struct digest latest, own_name;
    bool hands_over;

    if (used)
        used[strcspn(used, TEXT_BLANKS)] = '\0';
    /* A program that is named by its digest runs from the cache, and so was handed over to. */
    hands_over = used && self && !digest_parse(basename(self), &own_name) &&
                 access(BOOT_FILE_NETWORK, F_OK) == 0 && digest_parse(used, &latest) &&
                 cache_has(&latest);
    free(used);
    free(self);
    if (milestone_read(MILESTONE_NETWORK, NULL) == MILESTONE_PENDING && hands_over &&
        hand_over_network(&latest, err) < 0)
        return -1;
    return milestone_read(MILESTONE_NETWORK, NULL) == MILESTONE_PENDING ? replay_network(ops, err)
                                                                        : 0;
}

struct attempt {
    struct node_settings settings;
    double began, patience; /* "patience" is negative unless --patience was given. */
    bool until_heard, ran_offline;
    double pause;
    char last_error[sizeof(struct error)];
};

/* Returns a time between half of "seconds" and all of it, so that nodes that boot together do not
 * all notify the server at once. */
static double jittered(double seconds)
{
    struct timespec now = { 0 };

    (void)clock_gettime(CLOCK_REALTIME, &now);
    return seconds * (0.5 + (double)((now.tv_nsec / 100 + this_boot()[0] * 31L) % 1000) / 2000);
}

static int rest(double seconds, struct error *err)
{
    const char *news = milestone_read(MILESTONE_ENDED, NULL) == MILESTONE_PENDING ? MILESTONE_ENDED
                                                                                  : MILESTONE_HEARD;

    return milestone_await(news, clock_now() + seconds, err);
}

static int continue_offline(struct attempt *attempt, struct error *err)
{
    int status;

    attempt->ran_offline = true;
    say("continuing without the server");
    status = run_stored(BOOT_FILE_BOOT_JOB, err);
    if (status == EXIT_REBOOTING)
        return error_rebooting(err);
    if (status < 0)
        say("%s", err->text);
    if (milestone_read(MILESTONE_ENDED, NULL) != MILESTONE_PENDING || attempt->until_heard)
        return 0;
    return error_set(err, ERR_SYSTEM, "the boot job did not run to its end");
}

static double time_left(const struct attempt *attempt, const struct error *notify_error)
{
    double patience = attempt->patience >= 0              ? attempt->patience
                      : notify_error->kind == ERR_REFUSED ? TIMEOUT_REFUSED
                                                          : TIMEOUT_NO_ANSWER;

    return attempt->began + patience - clock_now();
}

static int handle_failure(struct attempt *attempt, const struct error *notify_error,
                          struct error *err)
{
    const struct endpoint *server = &attempt->settings.server;
    bool can_run_offline = !attempt->settings.diskless && !attempt->ran_offline &&
                           milestone_read(MILESTONE_ENDED, NULL) == MILESTONE_PENDING &&
                           access(BOOT_FILE_BOOT_JOB, F_OK) == 0;
    double left = time_left(attempt, notify_error), pause;

    if (!text_equal(attempt->last_error, notify_error->text))
        say("the server at %s port %d: %s", address_text(&server->address).text, server->port,
            notify_error->text);
    snprintf(attempt->last_error, sizeof(attempt->last_error), "%s", notify_error->text);
    if (can_run_offline && left <= 0)
        return continue_offline(attempt, err);
    attempt->pause = attempt->pause < LONGEST_PAUSE / 2.0 ? 2 * attempt->pause : LONGEST_PAUSE;
    pause = jittered(attempt->pause);
    return rest(can_run_offline && left < pause ? left : pause, err);
}

/* Handles the server's reply that this boot is done. If the boot job never ended here, the server
 * has given up on it, so the pending milestones fail. */
static int handle_done_reply(struct error *err)
{
    static const char cause[] = "the server has ended this boot's job; \"railyard runs\" says why";

    if (milestone_read(MILESTONE_ENDED, NULL) == MILESTONE_PENDING &&
        (milestone_finish(MILESTONE_READY, cause, err) < 0 ||
         milestone_finish(MILESTONE_CONFIGURED, cause, err) < 0 ||
         milestone_set(MILESTONE_ENDED, cause, err) < 0))
        return -1;
    return milestone_set(MILESTONE_HEARD, NULL, err);
}

static int notify_boot(struct attempt *attempt, struct error *err)
{
    int result = 0;

    attempt->began = clock_now();
    while (result == 0 && milestone_read(MILESTONE_HEARD, NULL) == MILESTONE_PENDING) {
        struct error notify_error;
        int answer = notify_server(&attempt->settings.server, this_boot(), &notify_error);
        bool ended = milestone_read(MILESTONE_ENDED, NULL) != MILESTONE_PENDING;

        if (answer == NOTIFY_REPLY_DONE) {
            result = handle_done_reply(err);
        } else if (answer == NOTIFY_REPLY_TAKEN) {
            attempt->began = clock_now();
            attempt->pause =
                ended && attempt->pause < PAUSE_DURING_A_PUSH ? 1.5 * attempt->pause : 0.5;
            result = rest(jittered(ended ? attempt->pause : PAUSE_DURING_A_PUSH), err);
        } else if (ended && !attempt->until_heard) {
            break;
        } else {
            result = handle_failure(attempt, &notify_error, err);
        }
    }
    return result;
}

static int resume_run(struct error *err)
{
    int status;

    if (access(BOOT_FILE_RUN_JOB, F_OK) < 0 || !journal_wants_resuming(BOOT_FILE_RUN_JOURNAL))
        return 0;
    status = run_stored(BOOT_FILE_RUN_JOB, err);
    if (status == EXIT_REBOOTING)
        return error_rebooting(err);
    if (milestone_read(MILESTONE_RESUMED, NULL) != MILESTONE_PENDING)
        return 0;
    return milestone_set(
        MILESTONE_RESUMED,
        status < 0 ? err->text : "the node program ended before the resumed run had finished", err);
}

/* Boots a node that has no usable server address by running its stored boot job, if it has one. */
static int boot_offline(struct attempt *attempt, const struct error *why, struct error *err)
{
    say("%s", why->text);
    if (milestone_read(MILESTONE_ENDED, NULL) != MILESTONE_PENDING)
        return 0;
    attempt->until_heard = false;
    if (access(BOOT_FILE_BOOT_JOB, F_OK) == 0)
        return continue_offline(attempt, err);
    if (milestone_finish(MILESTONE_READY, why->text, err) < 0 ||
        milestone_finish(MILESTONE_CONFIGURED, why->text, err) < 0)
        return -1;
    return error_set(err, ERR_NOT_FOUND, "the node has no boot job either");
}

static int boot(const struct runner_ops *ops, struct attempt *attempt, struct error *err)
{
    struct error why = { ERR_INPUT, "no server is named: give the kernel " NOTIFY_KERNEL_ARGUMENT
                                    "ADDRESS, or run setuppostbootscripts" },
                 unreadable;
    int lock, result;

    if (file_make_dir(MILESTONE_DIR, 0755, err) < 0)
        return -1;
    lock = file_lock(MILESTONE_DIR "/lock", INFINITY, err);
    result = lock < 0 || apply_network(ops, err) < 0 ? -1 : resume_run(err);
    if (node_settings_read(&attempt->settings, &unreadable) < 0)
        why = unreadable;
    if (result == 0)
        result = attempt->settings.server.address.version ? notify_boot(attempt, err)
                                                          : boot_offline(attempt, &why, err);
    file_close(&lock);
    return result;
}

/* Returns 'h' for --help, OPTION_OTHER for an invalid argument, and otherwise OPTION_END. */
static int read_options(int argc, char **argv, struct attempt *attempt)
{
    static const struct option options[] = {
        { "until-heard", no_argument, NULL, 'u' },
        { "patience", required_argument, NULL, 'p' },
        { "help", no_argument, NULL, 'h' },
        { "h", no_argument, NULL, 'h' },
        { 0 },
    };
    struct option_reader reader = { .words = argv, .count = argc, .options = options };
    unsigned long seconds;

    for (;;) {
        int option = option_next(&reader);

        if (option == 'u')
            attempt->until_heard = true;
        else if (option != 'p')
            return option;
        else if (text_to_number(reader.value, 0, 86400, &seconds))
            attempt->patience = (double)seconds;
        else
            return OPTION_OTHER;
    }
}

int boot_main(const struct runner_ops *ops, int argc, char **argv)
{
    struct attempt attempt = { .patience = -1, .pause = 0.5 };
    char **arguments = argv + 1;
    const char *verb = arguments[0], *milestone = MILESTONE_ENDED;
    struct error err;
    int result = 0, last_option = read_options(argc, argv, &attempt);

    if (last_option == 'h')
        return fputs(usage, stdout) < 0;
    if (text_equal(verb, "network") && !arguments[1]) {
        milestone = MILESTONE_NETWORK;
        result = apply_network(ops, &err);
    } else if (text_equal(verb, "await") &&
               (text_equal(arguments[1], MILESTONE_READY) ||
                text_equal(arguments[1], MILESTONE_CONFIGURED)) &&
               !arguments[2]) {
        milestone = arguments[1];
        while (result == 0 && milestone_read(milestone, NULL) == MILESTONE_PENDING)
            result = milestone_await(milestone, clock_now() + 3600, &err);
    } else if (last_option == OPTION_END) {
        result = boot(ops, &attempt, &err);
    } else {
        fputs(usage, stderr);
        return 2;
    }
    if (result < 0)
        say("%s", err.text);
    return result < 0 ? 1 : exit_status_of(milestone);
}
