/* program.c - the main function of a postscript built with the C kit, and its side of the contract
 * with the runner. See railyard-postscript(3). */
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/file.h"
#include "common/text.h"
#include "postscripts/sdk/adapter.h"

enum { NO_RUNNER = -1, USAGE_STATUS = 2 };

/* This ELF note identifies a program of the C kit. It is in this file because every such program
 * links it, and linkers and strip keep allocated notes. */
static const struct {
    uint32_t name_size, descriptor_size, type;
    char name[12];
    uint32_t protocol;
} note __attribute__((used, section(".note.railyard"), aligned(4))) = {
    sizeof("Railyard"), sizeof(uint32_t), 1, "Railyard", 1,
};

/* Reads the mode and the result descriptor that the runner passes in the environment. An unknown
 * mode, perhaps from a newer runner, is refused so that it is never treated as "apply". */
static int read_runner(struct job *job, int *result_fd, struct error *err)
{
    const char *mode = getenv("RAILYARD_MODE"), *fd = getenv("RAILYARD_RESULT_FD");
    unsigned long number;

    if (fd && (!text_to_number(fd, STDERR_FILENO + 1, INT_MAX, &number) ||
               fcntl((int)number, F_SETFD, FD_CLOEXEC) < 0))
        return error_set(err, ERR_USAGE, "RAILYARD_RESULT_FD is not an open descriptor above 2");
    *result_fd = fd ? (int)number : NO_RUNNER;
    if (text_equal(mode, "dry-run"))
        job->mode = JOB_DRY_RUN;
    else if (text_equal(mode, "check"))
        job->mode = JOB_CHECK;
    else if (mode && !text_equal(mode, "apply"))
        return error_set(err, ERR_USAGE, "RAILYARD_MODE is not apply, dry-run or check");
    if (unsetenv("RAILYARD_MODE") < 0 || unsetenv("RAILYARD_RESULT_FD") < 0)
        return error_errno(err, "cannot change the environment");
    return 0;
}

/* Applies --dry-run and --check to the job, and appends the other arguments to *words. Returns
 * false for --help. */
static bool read_arguments(int argc, char **argv, struct job *job, struct strlist *words)
{
    for (int i = 1; i < argc; i++) {
        if (text_equal(argv[i], "--help"))
            return false;
        if (!ctx_read_mode_option(argv[i], &job->mode))
            strlist_add(words, argv[i]);
    }
    return true;
}

static int send_result(int fd, const struct event *finish)
{
    json_t *result = json_must(json_object());
    struct buffer text = { 0 };
    int status;

    json_put_if_set(result, "result", outcome_name(finish->outcome));
    json_put_if_set(result, "cause", finish->cause);
    json_put_if_set(result, "failure", failure_name(finish->failure));
    if (json_object_update(result, finish->details) < 0)
        out_of_memory();
    json_append_to(&text, result);
    status = file_write_all(fd, text.data, text.length);
    buffer_free(&text);
    json_decref(result);
    return status;
}

static int execute(const struct railyard_postscript *postscript, void *state, struct job *job,
                   int result_fd)
{
    static const char *const boot_variables[] = { "UPDATENODE", "NODESETSTATE" };
    struct event finish;
    int status;

    for (size_t i = 0; i < ARRAY_LENGTH(boot_variables); i++) {
        const char *value = getenv(boot_variables[i]);

        if (value)
            pairs_set(&job->variables, boot_variables[i], value);
    }
    adapter_execute(postscript, state, job, &finish);
    status = finish.code;
    if (fflush(stdout) != 0 || (result_fd != NO_RUNNER && send_result(result_fd, &finish) < 0)) {
        perror("cannot write the result");
        status = 1;
    }
    event_free(&finish);
    return status;
}

int railyard_main_sized(const struct railyard_postscript *postscript, size_t size, void *state,
                        int argc, char **argv)
{
    struct job job = { .time_limit = JOB_DEFAULT_TIME_LIMIT };
    struct strlist *words = &APPEND(&job.scripts)->words;
    struct railyard_postscript known = { 0 };
    struct error err;
    int result_fd, status = 0;

    memcpy(&known, postscript, size < sizeof(known) ? size : sizeof(known));
    strlist_add(words, known.name ? known.name : "postscript");
    /* Ignore SIGPIPE so that a lost reader cannot stop a change half way. Reset SIGCHLD so that
     * children can be waited for. */
    if (signal(SIGPIPE, SIG_IGN) == SIG_ERR || signal(SIGCHLD, SIG_DFL) == SIG_ERR) {
        status = 1;
    } else if (read_runner(&job, &result_fd, &err) < 0) {
        fprintf(stderr, "%s: %s\n", words->items[0], err.text);
        status = USAGE_STATUS;
    } else if (read_arguments(argc, argv, &job, words)) {
        status = execute(&known, state, &job, result_fd);
    } else {
        printf("usage: %s [--dry-run | --check] %s\n", words->items[0],
               known.usage ? known.usage : "");
    }
    job_free(&job);
    return status;
}
