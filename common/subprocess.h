/* subprocess.h - runs another program, without a shell, and kills it at a deadline.
 *
 * Most callers need only subprocess_run() or subprocess_check():
 *
 *     struct subprocess_options options = { .argv = argv, .seconds = 30 };
 *
 *     if (subprocess_check(&options, &output, err) < 0)
 *         return -1;
 *
 * The program inherits the umask, the working directory, the session and every descriptor that is
 * not close-on-exec. SIGPIPE has its default action. No signal handler is installed, so any thread
 * may use this module. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "common/buffer.h"
#include "common/error.h"
#include "common/pairs.h"
#include "common/strlist.h"

/* These are the exit codes that timeout(1) and the shell use for the same outcomes. */
enum { SUBPROCESS_TIMED_OUT = 124, SUBPROCESS_CANNOT_START = 126, SUBPROCESS_SIGNALLED = 128 };

struct subprocess_stream {
    enum {
        /* Input is /dev/null, output is collected, and errors go wherever the output goes. */
        SUBPROCESS_DEFAULT,
        SUBPROCESS_NULL,    /* The stream is /dev/null. */
        SUBPROCESS_INHERIT, /* The stream is the caller's own. */
        SUBPROCESS_FD,      /* The stream is "fd", which the caller still has to close. */
        /* The stream goes to a file in memory. Unlike a pipe, a file lets a daemon that the program
         * leaves behind neither hold up the caller nor die of SIGPIPE. SELinux lets a confined
         * program write to its caller's pipe but not to that file, so there cat(1) copies from the
         * one to the other, and stays for as long as such a daemon. */
        SUBPROCESS_COLLECT,
    } kind;
    int fd;
};

struct subprocess_options {
    const char *const *argv;
    /* This is the file to run. By default it is argv[0], which is looked for on PATH and then in
     * the sbin directories if it has no slash. */
    const char *path;
    /* Messages call the program by this name, or by argv[0]. It must outlive the program. */
    const char *name;
    /* The debug log shows this many arguments. Leave it at 0 if one could be a secret. */
    size_t logged_arguments;
    /* This says what runs an executable file that has no "#!" line. Bash falls back to sh. */
    enum { SUBPROCESS_SH, SUBPROCESS_BASH, SUBPROCESS_NO_SHELL } shell;

    /* The variables, and then the overrides, are added to the caller's environment or to an empty
     * one. Either may be NULL. A name that no environment can hold is left out. */
    const struct pairs *variables, *overrides;
    bool empty_environment;

    struct subprocess_stream input, output, errors;
    /* A program that prints more than this to a collected stream is killed, with ERR_LIMIT, unless
     * "truncate_output" asks to ignore the rest. The default is FILE_INPUT_LIMIT. */
    size_t output_limit;
    bool truncate_output;

    /* Set one of these: a time on clock_now(), or the seconds from the start. Use a deadline of
     * INFINITY only for a program that waits for a person or enforces its own limits. */
    double deadline;
    unsigned seconds;
    /* If this is not 0, the deadline brings SIGTERM, and SIGKILL follows this much later. */
    unsigned term_seconds;

    /* By default the program stays in the caller's process group, so that Ctrl-C reaches it, and
     * its descendants are killed with it. With "own_group" it leads a new group, which is killed
     * with it, and it starts with no signal blocked and with the default action for SIGHUP. */
    bool own_group;
    /* If the caller leads a session, the other processes in it are signalled with the program. This
     * reaches descendants such as timeout(1), which make process groups of their own. */
    bool kill_session;
};

/* This describes a started program. Callers may read "pid", "deadline" and "signal". */
struct subprocess {
    pid_t pid;
    double deadline;
    int signal; /* After subprocess_wait(), this is the signal that ended the program, or 0. */

    const char *name;
    int collected[2];
    struct output_relay *relays[2];
    size_t output_limit;
    unsigned seconds, term_seconds;
    bool truncate_output, own_group, kill_session;
};

/* Starts the program. The error is ERR_NOT_FOUND if a search of PATH finds nothing. After a
 * success, the caller must call either subprocess_wait() or subprocess_stop(), once. */
int subprocess_start(struct subprocess *child, const struct subprocess_options *options,
                     struct error *err);

/* Waits for the program, and returns its exit status, or SUBPROCESS_SIGNALLED plus the signal that
 * ended it. At the deadline it kills the program and fails with ERR_TIMEOUT. What was collected is
 * appended to "output" and "errors", also after a timeout; either may be NULL. */
int subprocess_wait(struct subprocess *child, struct buffer *output, struct buffer *errors,
                    struct error *err);

/* Kills the program at once and discards its output. It fails if the program is stuck in the
 * kernel, as it can be on a dead NFS server. */
int subprocess_stop(struct subprocess *child, struct error *err);

/* These two never block, and are for callers with an event loop. Once the program has ended,
 * subprocess_wait() returns at once. A signal goes to all that the deadline would kill. */
bool subprocess_has_ended(const struct subprocess *child);
void subprocess_signal(const struct subprocess *child, int signal_number);

/* Fails with ERR_LIMIT once the program has printed too much to a collected stream. Nothing else
 * bounds that output before subprocess_wait(), so call this often, and kill the program then. */
int subprocess_check_output_size(const struct subprocess *child, struct error *err);

/* Fills *err with the signal that ended the program, and returns -1. */
int subprocess_signal_error(const struct subprocess *child, struct error *err);

/* Starts the program and waits for it. "output" may be NULL. */
int subprocess_run(const struct subprocess_options *options, struct buffer *output,
                   struct error *err);

/* Does the same, but any status other than 0 is an error that quotes the last line of output. */
int subprocess_check(const struct subprocess_options *options, struct buffer *output,
                     struct error *err);

/* Returns the last line of a program's output, which usually gives the cause of a failure,
 * shortened and without control characters. The caller frees it. */
char *subprocess_last_line(const struct buffer *output) NEVER_NULL;

/* Returns the path of the executable file of that name in a list of directories that are separated
 * by colons, or NULL. The caller frees it. */
char *subprocess_find(const char *name, const char *dirs);

/* Returns the words as a vector that ends with NULL. The caller frees it, but not the words. */
const char **subprocess_argv(const struct strlist *words) NEVER_NULL;
