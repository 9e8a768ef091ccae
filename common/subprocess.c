/* Waits for a program, collects its output, and ends it. subprocess_start.c starts it. */
#include "common/subprocess.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/debug.h"
#include "common/file.h"
#include "common/process_tree.h"
#include "common/subprocess_internal.h"

#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434 /* Older headers lack it; all our architectures use this number. */
#endif

enum { SECONDS_TO_DIE = 5, LONGEST_PAUSE_MS = 20, LONGEST_QUOTE = 600 };
enum { RELAY_SECONDS = 60, LEFT_BEHIND_MS = 1000 };

/* Returns 1 if the program has ended, 0 if it has not, or -1. The process is not reaped, so that
 * its number and its group's cannot be given to another while we may still signal them. */
static int peek(const struct subprocess *child, siginfo_t *ending)
{
    ending->si_pid = 0;
    if (waitid(P_PID, (id_t)child->pid, ending, WEXITED | WNOHANG | WNOWAIT) < 0)
        return -1;
    return ending->si_pid != 0;
}

void subprocess_signal(const struct subprocess *child, int signal_number)
{
    siginfo_t ending;

    /* If SIGCHLD is ignored, the kernel reaps the program, and its number may be another's now. */
    if (child->pid <= 0 || peek(child, &ending) < 0)
        return;
    if (!child->own_group) {
        process_tree_signal(child->pid, signal_number);
    } else {
        if (getpgid(child->pid) != child->pid) /* It has moved to another group. */
            (void)kill(child->pid, signal_number);
        (void)kill(-child->pid, signal_number);
    }
    if (child->kill_session)
        process_session_signal(signal_number);
}

bool subprocess_has_ended(const struct subprocess *child)
{
    siginfo_t ending;

    return peek(child, &ending) != 0;
}

/* Returns true if a collected stream is over its limit. Where the excess is to be ignored, it is
 * cut off instead, so that it does not fill the memory; the program appends, and does not notice.
 */
static bool printed_too_much(const struct subprocess *child)
{
    struct stat file;

    for (size_t i = 0; i < ARRAY_LENGTH(child->collected); i++) {
        int fd = child->collected[i];

        if (fd >= 0 && fstat(fd, &file) == 0 && (size_t)file.st_size > child->output_limit &&
            (!child->truncate_output || ftruncate(fd, (off_t)child->output_limit) < 0))
            return true;
    }
    return false;
}

static int output_size_error(const struct subprocess *child, struct error *err)
{
    return error_set(err, ERR_LIMIT, "%s printed more than %zu MiB", child->name,
                     child->output_limit >> 20);
}

int subprocess_check_output_size(const struct subprocess *child, struct error *err)
{
    return printed_too_much(child) ? output_size_error(child, err) : 0;
}

/* Waits until the program ends, the deadline passes or, with "watch_output", the program has
 * printed too much. A kernel without pidfd_open(2) is asked at short intervals instead. */
static void await_end(const struct subprocess *child, double deadline, bool watch_output)
{
    struct pollfd process = { (int)syscall(SYS_pidfd_open, child->pid, 0), POLLIN };

    for (int pause = 1; !subprocess_has_ended(child); pause += pause < LONGEST_PAUSE_MS) {
        int left = clock_milliseconds_until(deadline);
        bool must_poll = process.fd < 0 || watch_output;

        if (!left || (watch_output && printed_too_much(child)))
            break;
        /* Under a debugger the descriptor can be ready before waitid() reports the end. */
        if (poll(&process, 1, must_poll && pause < left ? pause : left) > 0)
            file_close(&process.fd);
    }
    file_close(&process.fd);
}

/* Waits until all that the program has printed is in the files. If something that it has left
 * behind keeps a pipe open, that relay goes on. */
static void finish_relays(struct subprocess *child)
{
    for (size_t i = 0; i < ARRAY_LENGTH(child->relays); i++) {
        struct output_relay *relay = child->relays[i];
        struct pollfd hang_up = { relay ? relay->pipe : -1 };

        if (!relay)
            continue;
        if (poll(&hang_up, 1, LEFT_BEHIND_MS) > 0)
            await_end(&relay->cat, clock_now() + RELAY_SECONDS, false);
        subprocess_release(&relay->cat);
        close(relay->pipe);
        free(relay);
        child->relays[i] = NULL;
    }
}

void subprocess_release(struct subprocess *child)
{
    if (child->pid > 0)
        (void)waitpid(child->pid, NULL, WNOHANG);
    child->pid = -1;
    finish_relays(child);
    file_close(&child->collected[0]);
    file_close(&child->collected[1]);
}

static int kill_and_await(const struct subprocess *child, struct error *err)
{
    subprocess_signal(child, SIGKILL);
    await_end(child, clock_now() + SECONDS_TO_DIE, false);
    if (!subprocess_has_ended(child))
        return error_set(err, ERR_TIMEOUT, "process %d has passed its time, and cannot be killed",
                         (int)child->pid);
    return 0;
}

static int kill_overdue(const struct subprocess *child, struct error *err)
{
    if (child->term_seconds) {
        subprocess_signal(child, SIGTERM);
        await_end(child, clock_now() + child->term_seconds, false);
    }
    /* The node's scripts have their own groups. Their results are due within a grace period, which
     * leaves no time to wait for a process that is stuck in the kernel. */
    if (child->own_group)
        subprocess_signal(child, SIGKILL);
    else if (kill_and_await(child, err) < 0)
        return -1;
    if (child->seconds)
        return error_set(err, ERR_TIMEOUT, "%s did not end within %u s, and was killed",
                         child->name, child->seconds);
    return error_set(err, ERR_TIMEOUT, "%s did not end in time and was killed", child->name);
}

static int await_status(struct subprocess *child, struct error *err)
{
    bool collects = child->collected[0] >= 0 || child->collected[1] >= 0;
    siginfo_t ending;
    int ended;

    await_end(child, child->deadline, collects);
    ended = peek(child, &ending);
    if (ended < 0)
        return error_errno(err, "cannot wait for %s", child->name);
    if (ended)
        finish_relays(child);
    if (printed_too_much(child))
        return kill_and_await(child, err) < 0 ? -1 : output_size_error(child, err);
    if (!ended)
        return kill_overdue(child, err);
    if (ending.si_code == CLD_EXITED)
        return ending.si_status;
    child->signal = ending.si_status;
    return SUBPROCESS_SIGNALLED + child->signal;
}

/* Appends up to "limit" bytes of the file, or returns -1 with errno set. */
static int read_collected(int fd, size_t limit, struct buffer *text)
{
    char bytes[65536];
    ssize_t got = 1;

    for (size_t done = 0; text && fd >= 0 && got > 0 && done < limit; done += (size_t)got) {
        got = pread(fd, bytes, limit - done < sizeof(bytes) ? limit - done : sizeof(bytes),
                    (off_t)done);
        if (got < 0)
            return -1;
        buffer_add(text, bytes, (size_t)got);
    }
    return 0;
}

int subprocess_wait(struct subprocess *child, struct buffer *output, struct buffer *errors,
                    struct error *err)
{
    struct buffer *texts[] = { output, errors };
    int status = await_status(child, err);

    for (size_t i = 0; i < ARRAY_LENGTH(texts) && (status >= 0 || err->kind != ERR_LIMIT); i++)
        if (read_collected(child->collected[i], child->output_limit, texts[i]) < 0 && status >= 0)
            status = error_errno(err, "cannot read the output of %s", child->name);
    if (status < 0)
        debug_log("process %d: %s", (int)child->pid, err->text);
    else if (child->signal)
        debug_log("process %d: killed by signal %d", (int)child->pid, child->signal);
    else
        debug_log("process %d: exited with code %d", (int)child->pid, status);
    subprocess_release(child);
    return status;
}

int subprocess_stop(struct subprocess *child, struct error *err)
{
    int result = kill_and_await(child, err);

    debug_log("process %d: %s", (int)child->pid, result < 0 ? err->text : "stopped");
    subprocess_release(child);
    return result;
}

int subprocess_signal_error(const struct subprocess *child, struct error *err)
{
    return error_named(err, ERR_SYSTEM, FAIL_KILLED, "%s was killed by signal %d (%s)", child->name,
                       child->signal, strsignal(child->signal));
}

int subprocess_run(const struct subprocess_options *options, struct buffer *output,
                   struct error *err)
{
    struct subprocess child;

    if (subprocess_start(&child, options, err) < 0)
        return -1;
    return subprocess_wait(&child, output, NULL, err);
}

char *subprocess_last_line(const struct buffer *output)
{
    struct strlist lines = { 0 };
    char *line;

    strlist_split(&lines, buffer_text(output), "\n");
    line = xstrndup(lines.count ? lines.items[lines.count - 1] : "it gave no cause", LONGEST_QUOTE);
    for (char *c = line; *c; c++)
        if ((unsigned char)*c < ' ')
            *c = '?';
    strlist_free(&lines);
    return line;
}

int subprocess_check(const struct subprocess_options *options, struct buffer *output,
                     struct error *err)
{
    struct buffer own = { 0 }, *text = output ? output : &own;
    int status = subprocess_run(options, text, err);

    if (status > 0) {
        char *line = subprocess_last_line(text);

        error_format(err, ERR_SYSTEM, "%s exited with code %d: %s",
                     options->name ? options->name : options->argv[0], status, line);
        free(line);
    }
    buffer_free(&own);
    return status ? -1 : 0;
}
