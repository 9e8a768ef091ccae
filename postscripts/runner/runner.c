#include "postscripts/runner/runner.h"

#include <errno.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/time.h>
#include <unistd.h>

#include "common/clock.h"
#include "postscripts/runner/child.h"
#include "postscripts/runner/folder.h"

static void interrupt_only(int signal_number)
{
    (void)signal_number;
}

/* Has blocking calls return EINTR at that interval; 0 ends it. */
static int interrupt_every(int seconds)
{
    struct sigaction action = { .sa_handler = interrupt_only };
    struct itimerval timer = { { seconds, 0 }, { seconds, 0 } };

    return sigaction(SIGALRM, &action, NULL) < 0 ? -1 : setitimer(ITIMER_REAL, &timer, NULL);
}

static int wait_for_lock(int fd, const struct job *job, const struct listener *listener,
                         struct error *err)
{
    unsigned patience = job->time_limit < JOB_LOCK_WAIT ? job->time_limit : JOB_LOCK_WAIT;
    double deadline = clock_now() + patience;

    while (flock(fd, LOCK_EX) < 0) {
        if (errno != EINTR)
            return error_errno(err, "cannot take the node's lock");
        if (clock_now() >= deadline)
            return error_set(err, ERR_TIMEOUT, "busy: another run still holds the node after %u s",
                             patience);
        if (listener->send(listener->context, &(struct event){ EVENT_ALIVE }) < 0)
            return error_set(err, ERR_SYSTEM, "nobody waits for the job any more");
    }
    return 0;
}

/* Returns the descriptor that holds the lock. The scripts inherit it, so it outlives this process
 * if that is killed. */
static int lock_node(const struct job *job, const struct listener *listener, struct error *err)
{
    int fd = folder_open_lock(err), result;

    if (fd < 0 || flock(fd, LOCK_EX | LOCK_NB) == 0)
        return fd;
    result = interrupt_every(1) < 0 ? error_errno(err, "cannot set a timer")
                                    : wait_for_lock(fd, job, listener, err);
    if (interrupt_every(0) < 0 && result == 0)
        result = error_errno(err, "cannot stop a timer");
    if (result == 0)
        return fd;
    close(fd);
    return -1;
}

static int run_scripts(const struct job *job, const struct listener *listener, struct error *err)
{
    FOR_EACH (words, &job->scripts) {
        struct event finish;
        int heard;

        if (listener->send(listener->context, &(struct event){ EVENT_START }) < 0)
            return error_set(err, ERR_SYSTEM, "nobody waits for the job any more");
        child_run(job, words, listener, &finish);
        heard = listener->send(listener->context, &finish);
        event_free(&finish);
        if (heard < 0)
            return error_set(err, ERR_SYSTEM, "nobody waits for the job any more");
    }
    return 0;
}

void runner_run(const struct job *job, const char *program, const struct listener *listener)
{
    struct error err;
    int lock = lock_node(job, listener, &err);
    int result = lock < 0 ? -1 : 0;

    if (result == 0 && program)
        result = folder_prune_cache(program, &err);
    if (result == 0)
        result = run_scripts(job, listener, &err);
    if (lock >= 0)
        close(lock);
    /* If this is not heard, its absence says the same. */
    (void)listener->send(listener->context,
                         &(struct event){ EVENT_END, .cause = result < 0 ? err.text : NULL });
}
