#include "postscripts/runner/runner.h"

#include <errno.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/time.h>
#include <unistd.h>

#include "common/clock.h"
#include "postscripts/runner/child.h"
#include "postscripts/runner/exec_dir.h"
#include "postscripts/runner/statedir.h"
#include "postscripts/runner/xcatinfo.h"

static void interrupt_only(int signal_number)
{
    (void)signal_number;
}

/* Makes blocking calls fail with EINTR at that interval. An interval of 0 stops the timer. */
static int interrupt_every(int seconds)
{
    struct sigaction action = { .sa_handler = interrupt_only };
    struct itimerval timer = { { seconds, 0 }, { seconds, 0 } };

    return sigaction(SIGALRM, &action, NULL) < 0 ? -1 : setitimer(ITIMER_REAL, &timer, NULL);
}

static int wait_for_lock(int fd, const struct job *job, const struct event_sink *sink,
                         struct error *err)
{
    unsigned timeout = job->time_limit < JOB_LOCK_WAIT ? job->time_limit : JOB_LOCK_WAIT;
    double deadline = clock_now() + timeout;

    while (flock(fd, LOCK_EX) < 0) {
        if (errno != EINTR)
            return error_errno(err, "cannot take the node's lock");
        if (clock_now() >= deadline)
            return error_named(err, ERR_TIMEOUT, FAIL_BUSY,
                               "busy: another run still holds the node after %u s", timeout);
        if (sink->send(sink->context, &(struct event){ EVENT_ALIVE }) < 0)
            return error_set(err, ERR_SYSTEM,
                             "lost the connection to the management node, or cannot write the "
                             "output; the remaining scripts were not run");
    }
    return 0;
}

/* Returns the descriptor that holds the lock. The scripts inherit it, so it outlives this process
 * if that is killed. */
static int lock_node(const struct job *job, const struct event_sink *sink, struct error *err)
{
    int fd = statedir_open_lock(err), result;

    if (fd < 0 || flock(fd, LOCK_EX | LOCK_NB) == 0)
        return fd;
    result = interrupt_every(1) < 0 ? error_errno(err, "cannot set a timer")
                                    : wait_for_lock(fd, job, sink, err);
    if (interrupt_every(0) < 0 && result == 0)
        result = error_errno(err, "cannot stop a timer");
    if (result == 0)
        return fd;
    close(fd);
    return -1;
}

static int send_answer(const struct child_task *task, const struct buffer *output)
{
    enum { PIECE = 65536 };
    int sent = 0;

    for (size_t at = 0; sent == 0 && at < output->length; at += PIECE) {
        struct event piece = { EVENT_OUTPUT, output->data + at,
                               output->length - at < PIECE ? output->length - at : PIECE };

        sent = task->sink->send(task->sink->context, &piece);
    }
    return sent;
}

/* "warning" is printed before the script's own output, and is then emptied. Returns 1 if the script
 * has failed, 0 if not, and -1 if the job cannot go on. */
static int run_script(const struct child_task *task, size_t index, struct buffer *warning,
                      struct error *err)
{
    const struct event_sink *sink = task->sink;
    const char *name = task->script->words.items[0];
    const struct job_hooks *hooks = task->hooks;
    struct buffer output = { 0 };
    struct event event = { EVENT_START };
    int sent = sink->send(sink->context, &event), result = 0;
    bool has_failed;

    sent = sent < 0 ? sent : send_answer(task, warning);
    buffer_free(warning);
    if (sent == 0 && hooks->try_skip(task->hook_state, index, &output, &event)) {
        sent = send_answer(task, &output);
    } else if (sent == 0 && (result = hooks->before_script(task->hook_state, index, err)) == 0) {
        log_event(task->log, name, &event);
        child_run(task, &event);
        log_event(task->log, name, &event);
        result = hooks->after_script(task->hook_state, index, &event, err);
    }
    if (sent == 0 && event.kind == EVENT_FINISH)
        sent = sink->send(sink->context, &event);
    has_failed = event.kind == EVENT_FINISH && event.outcome == OUTCOME_FAILED;
    event_free(&event);
    buffer_free(&output);
    if (sent < 0 && result == 0)
        return error_set(err, ERR_SYSTEM,
                         "lost the connection to the management node, or cannot write the output; "
                         "the remaining scripts were not run");
    return result < 0 ? -1 : has_failed;
}

/* Runs the job's scripts in order. xcat.log is written only for a job from Railyard; when xCAT
 * starts a built-in, xCAT writes the log itself. */
static int run_scripts(const struct runner_ops *ops, const struct job *job, const char *program,
                       const struct event_sink *sink, struct error *err)
{
    struct log log = program && job->mode == JOB_APPLY ? log_open() : (struct log){ -1 };
    struct child_task task = {
        .job = job, .work = ops->execute, .sink = sink, .log = &log, .hooks = ops->hooks
    };
    struct buffer warning = { 0 };
    struct error unwritten;
    int result = ops->hooks->begin(&task.hook_state, job, program, sink, err);

    /* /opt may be read-only, which must not keep the scripts from running. */
    if (result == 0 && program && xcatinfo_update(job, &unwritten) < 0)
        buffer_printf(&warning, "warning: %s\n", unwritten.text);
    for (size_t i = 0; result == 0 && i < job->scripts.count; i++) {
        task.script = &job->scripts.items[i];
        result = run_script(&task, i, &warning, err);
        /* A boot that runs a stored job must still bring up all that it can. */
        if (result > 0 &&
            !(job->stops_on_error && (!job->boot.resumed || job->boot.trigger == TRIGGER_ONE_OFF)))
            result = 0;
    }
    result = result > 0 ? 0 : result;
    if (ops->hooks->end(task.hook_state, result == 0, err) < 0)
        result = -1;
    log_close(&log);
    return result;
}

/* Updates the postscripts directory, and makes it the working directory of every script. If it is
 * mounted noexec, its copy takes that place. */
static int provide_tree(const struct runner_ops *ops, const struct job *job,
                        const struct event_sink *sink, struct error *err)
{
    if (child_run_internal(job, ops->install_scripts, sink, err) < 0)
        return -1;
    if (!is_on_noexec(JOB_TREE))
        return chdir(JOB_TREE) < 0 ? error_errno(err, "cannot enter " JOB_TREE)
                                   : exec_dir_remove_scripts(err);
    if (child_run_internal(job, exec_dir_copy_scripts, sink, err) < 0)
        return -1;
    return exec_dir_enter_scripts(err);
}

static bool only_reads(const struct job *job)
{
    FOR_EACH (script, &job->scripts)
        if (!job_script_builtin(script) || !job_script_builtin(script)->is_query)
            return false;
    return job->scripts.count && (job->mode != JOB_APPLY || (job->boot.trigger == TRIGGER_ONE_OFF &&
                                                             !digest_is_set(&job->tree)));
}

void runner_run(const struct runner_ops *ops, const struct job *job, const char *program,
                const struct event_sink *sink)
{
    struct event end;
    struct error err;
    bool is_query = only_reads(job);
    int lock = is_query ? -1 : lock_node(job, sink, &err);
    int result = is_query || lock >= 0 ? 0 : -1;

    if (result == 0 && program && !is_query && !job->boot.resumed)
        result = ops->keep_program(program, &err);
    if (result == 0 && digest_is_set(&job->tree) && job->mode == JOB_APPLY)
        result = provide_tree(ops, job, sink, &err);
    if (result == 0)
        result = run_scripts(ops, job, program, sink, &err);
    if (lock >= 0)
        close(lock);
    end = event_end(result < 0 ? &err : NULL);
    /* If this cannot be sent, the receiver treats the missing END event as a failure. */
    (void)sink->send(sink->context, &end);
}
