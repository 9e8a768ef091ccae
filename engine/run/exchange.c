/* A visit that runs a job: it starts the node program, sends the job, and follows its events. */
#include <string.h>

#include "common/clock.h"
#include "common/text.h"
#include "common/wire/watchdog.h"
#include "engine/run/bootstrap.h"
#include "engine/run/rejoin.h"
#include "engine/run/upload.h"
#include "engine/run/visit.h"

enum {
    LONGEST_MARK_LINE = 200,
    UPLOAD_SECONDS = 600,
    DETACH_SECONDS = 2,  /* the change may cut the word off */
    MARGIN_SECONDS = 30, /* beyond the node's own limits, which give the better message */
};

struct exchange {
    const struct visit_setup *setup;
    const struct ssh_target *target;
    const struct node_task *task;
    void *context;
    struct ssh_session *session;
    struct buffer job;
    unsigned time_limit;
    double script_deadline;
    struct report report;

    struct buffer stream;    /* received, and not yet understood */
    struct buffer complaint; /* the end of the standard error */
    size_t noise;
    char *activity;
    char *refusal; /* why the shell command gave up */
    enum failure refusal_failure;
    bool uploaded, ready, detached, repairing, sends_tree;
    struct rejoin rejoin;
    struct upload upload;
};

static const struct ssh_handlers handlers;

static void give_up(struct exchange *exchange, enum failure failure, const char *cause)
{
    report_abandon(&exchange->report, OUTCOME_FAILED, failure, cause);
    ssh_session_stop(exchange->session);
}

static void expect(struct exchange *exchange, char *activity, double seconds)
{
    ssh_session_expect(exchange->session, activity, seconds);
    free(exchange->activity);
    exchange->activity = activity;
}

static void send_program(struct exchange *exchange, const char *machine)
{
    struct error err;

    FOR_EACH (program, exchange->setup->programs) {
        if (!exchange->uploaded && text_equal(program->machine, machine)) {
            exchange->uploaded = true;
            if (program_read(program, &err) < 0) {
                give_up(exchange, FAIL_NODE_PROGRAM, err.text);
                return;
            }
            ssh_session_send(exchange->session, program->bytes.data, program->bytes.length);
            expect(exchange, xstrdup("sending the node program"), UPLOAD_SECONDS);
            return;
        }
    }
    give_up(exchange, FAIL_PROTOCOL, "the node asked for a program that it was not offered");
}

static void send_token(struct exchange *exchange, double seconds)
{
    ssh_session_send(exchange->session, exchange->rejoin.token.data, exchange->rejoin.token.length);
    expect(exchange, xstrdup("confirming a change"), seconds);
}

static void obey_mark(struct exchange *exchange, const char *line)
{
    if (text_equal(line, "ready") && exchange->rejoin.active) {
        exchange->ready = true;
        send_token(exchange, WATCHDOG_ANSWER_SECONDS);
    } else if (text_equal(line, "ready")) {
        exchange->ready = true;
        ssh_session_send(exchange->session, exchange->job.data, exchange->job.length);
        expect(exchange, xstrdup("waiting for the job to start"), JOB_LOCK_WAIT + MARGIN_SECONDS);
    } else if (text_starts_with(line, "need ")) {
        send_program(exchange, line + strlen("need "));
    } else if (text_starts_with(line, "stop ") && !exchange->refusal) {
        /* The session goes on, for the details on standard error. */
        exchange->refusal = bootstrap_explain(exchange->setup->programs, line + strlen("stop "));
        exchange->refusal_failure = bootstrap_failure(line + strlen("stop "));
    }
}

static void drop_noise(struct exchange *exchange, size_t length)
{
    buffer_drop_front(&exchange->stream, length);
    exchange->noise += length;
    if (exchange->noise > NOISE_LIMIT && !exchange->report.ended)
        give_up(exchange, FAIL_NOISY_SHELL, NOISE_CAUSE);
}

/* Returns false when more bytes are needed. A line that is too long is noise, however it arrives.
 */
static bool read_mark(struct exchange *exchange)
{
    static const char mark[] = WIRE_MARK " ";
    const struct buffer *stream = &exchange->stream;
    const char *start = memmem(buffer_text(stream), stream->length, mark, strlen(mark)), *end;
    char *line;

    if (!start) {
        drop_noise(exchange, stream->length > strlen(mark) ? stream->length - strlen(mark) : 0);
        return false;
    }
    drop_noise(exchange, (size_t)(start - stream->data));
    end = memchr(stream->data, '\n',
                 stream->length < LONGEST_MARK_LINE ? stream->length : LONGEST_MARK_LINE);
    if (!end && stream->length < LONGEST_MARK_LINE)
        return false;
    if (!end) {
        drop_noise(exchange, strlen(mark));
        return true;
    }
    line = xstrndup(stream->data + strlen(mark), (size_t)(end - stream->data) - strlen(mark));
    drop_noise(exchange, (size_t)(end + 1 - stream->data));
    if (!exchange->report.ended)
        obey_mark(exchange, line);
    free(line);
    return true;
}

/* Returns -1, or whether the event was part of a guard's exchange. */
static int follow_watchdog(struct exchange *exchange, const struct event *event, struct error *err)
{
    if (event->kind == EVENT_WATCHDOG) {
        if (rejoin_begin(&exchange->rejoin, &event->after, err) < 0)
            return -1;
        send_token(exchange, DETACH_SECONDS);
    } else if (event->kind == EVENT_CHALLENGE && exchange->rejoin.active) {
        send_token(exchange, WATCHDOG_ANSWER_SECONDS);
    } else if (event->kind == EVENT_DETACH) {
        exchange->detached = true;
        ssh_session_stop(exchange->session);
    }
    return event->kind >= EVENT_WATCHDOG;
}

/* The deadline is the script's, however often the connection changes. */
static void expect_script(struct exchange *exchange)
{
    expect(exchange, xasprintf("running %s", report_current(&exchange->report)->name),
           exchange->script_deadline - clock_now() + MARGIN_SECONDS);
}

/* Returns -1, or whether the event was part of a transfer. */
static int follow_transfer(struct exchange *exchange, const struct event *event, struct error *err)
{
    struct intake *intake = exchange->task->intake;
    bool brings_file = event->kind == EVENT_FILE || event->kind == EVENT_DATA;

    if (event->kind == EVENT_NEED && !exchange->report.started && !exchange->sends_tree) {
        exchange->sends_tree = true;
        expect(exchange, xstrdup("sending the postscripts"),
               exchange->time_limit + JOB_GRACE + MARGIN_SECONDS);
    }
    if (event->kind == EVENT_NEED)
        return upload_begin(&exchange->upload, exchange->task, event->details, err) < 0 ? -1 : 1;
    if (brings_file && !intake)
        return error_set(err, ERR_PROTOCOL, "it sends a file that was not asked for");
    if (intake && (brings_file || event->kind == EVENT_FINISH) &&
        intake_take(intake, event, err) < 0)
        return -1;
    return brings_file;
}

static int take_event(struct exchange *exchange, const struct event *event, struct error *err)
{
    struct report *report = &exchange->report;
    int handled = report_take(report, event, err) < 0 ? -1 : follow_watchdog(exchange, event, err);

    if (!handled)
        handled = follow_transfer(exchange, event, err);
    if (handled)
        return handled < 0 ? -1 : 0;
    if (event->kind == EVENT_START)
        exchange->script_deadline = clock_now() + exchange->time_limit + JOB_GRACE;
    if (exchange->rejoin.active && exchange->script_deadline < clock_now())
        exchange->script_deadline = clock_now();
    if (event->kind == EVENT_START || exchange->rejoin.active)
        expect_script(exchange);
    exchange->rejoin.active = false;
    if (event->kind != EVENT_ALIVE)
        exchange->setup->event(exchange->context, report, event);
    if (report->ended)
        ssh_session_stop(exchange->session);
    return 0;
}

static int take_frame(struct exchange *exchange, const struct frame *frame, struct error *err)
{
    struct event event;
    int result = event_decode(frame, &event, err) < 0 ? -1 : take_event(exchange, &event, err);

    event_free(&event);
    return result;
}

static void read_frames(struct exchange *exchange)
{
    struct frame frame;
    struct error err;
    size_t offset = 0;

    while (!exchange->report.ended && !exchange->detached) {
        int found = frame_next(&exchange->stream, &offset, FRAME_LIMIT_FROM_NODE, &frame, &err);

        if (found == 0)
            break;
        if (found < 0 || take_frame(exchange, &frame, &err) < 0) {
            if (err.kind == ERR_PROTOCOL)
                error_prefix(&err, "the node's answer makes no sense");
            give_up(exchange, err.kind == ERR_PROTOCOL ? FAIL_PROTOCOL : err.failure, err.text);
        }
    }
    buffer_drop_front(&exchange->stream, offset);
}

static void on_output(void *context, const char *bytes, size_t length)
{
    struct exchange *exchange = context;

    buffer_add(&exchange->stream, bytes, length);
    while (!exchange->ready && !exchange->report.ended && read_mark(exchange))
        continue;
    if (exchange->ready)
        read_frames(exchange);
}

static void on_error_output(void *context, const char *bytes, size_t length)
{
    struct buffer *complaint = &((struct exchange *)context)->complaint;

    buffer_add(complaint, bytes, length);
    if (complaint->length > KEPT_COMPLAINT)
        buffer_drop_front(complaint, complaint->length - KEPT_COMPLAINT);
}

static void on_input_wanted(void *context)
{
    struct exchange *exchange = context;

    if (upload_next(&exchange->upload))
        ssh_session_send(exchange->session, exchange->upload.piece.data,
                         exchange->upload.piece.length);
}

static void add_last_complaint(const struct exchange *exchange, struct buffer *cause)
{
    struct strlist lines = { 0 };

    strlist_split(&lines, buffer_text(&exchange->complaint), "\n");
    if (lines.count)
        buffer_printf(cause, " (%s)", lines.items[lines.count - 1]);
    strlist_free(&lines);
}

static enum failure failure_of(const struct exchange *exchange, enum ssh_ending ending,
                               const struct error *end)
{
    if (exchange->rejoin.active)
        return FAIL_UNCONFIRMED;
    if (exchange->refusal)
        return exchange->refusal_failure;
    return ending == SSH_EXITED && !end->failure ? FAIL_NODE_PROGRAM : end->failure;
}

static void abandon(struct exchange *exchange, enum ssh_ending ending, const struct error *end)
{
    const char *how = end->text;
    struct buffer cause = { 0 };

    if (exchange->rejoin.active)
        buffer_printf(
            &cause,
            "no word since the node began a change that may cut it off, which it takes back by "
            "itself unless confirmed; the last attempt: %s",
            how);
    else if (exchange->refusal)
        buffer_add_text(&cause, exchange->refusal);
    else if (ending == SSH_EXITED && exchange->ready)
        buffer_printf(&cause, "the node program %s before the job was done", how);
    else if (ending == SSH_EXITED)
        buffer_printf(&cause, "the node program did not start: the command %s", how);
    else if (ending == SSH_STOPPED && exchange->ready)
        buffer_printf(&cause, "%s; the node finishes the current script by itself", how);
    else
        buffer_add_text(&cause, how);
    if (exchange->refusal || ending == SSH_EXITED)
        add_last_complaint(exchange, &cause);
    report_abandon(&exchange->report,
                   ending == SSH_UNREACHABLE && !exchange->report.started ? OUTCOME_UNREACHABLE
                                                                          : OUTCOME_FAILED,
                   failure_of(exchange, ending, end), buffer_text(&cause));
    buffer_free(&cause);
}

static void start_session(struct exchange *exchange, const struct ssh_target *target,
                          const char *command)
{
    exchange->ready = exchange->detached = false;
    exchange->noise = 0;
    upload_free(&exchange->upload);
    buffer_free(&exchange->stream);
    buffer_free(&exchange->complaint);
    exchange->session =
        ssh_session_start(exchange->setup->client, target, command, &handlers, exchange);
}

static void on_end(void *context, enum ssh_ending ending, const struct error *how)
{
    struct exchange *exchange = context;

    if (!exchange->report.ended && !exchange->report.interrupted &&
        rejoin_next(&exchange->rejoin, exchange->target)) {
        start_session(exchange, &exchange->rejoin.target, exchange->setup->command);
        return;
    }
    /* A crash of the node can leave a cached program that is empty or cut short. */
    if (ending == SSH_EXITED && !exchange->ready && !exchange->uploaded && !exchange->refusal &&
        !exchange->repairing && !exchange->report.started) {
        exchange->repairing = true;
        start_session(exchange, exchange->target, exchange->setup->repair_command);
        return;
    }
    if (!exchange->report.ended)
        abandon(exchange, ending, how);
    exchange->setup->ended(exchange->context, &exchange->report);
    report_free(&exchange->report);
    buffer_free(&exchange->job);
    buffer_free(&exchange->stream);
    buffer_free(&exchange->complaint);
    free(exchange->activity);
    free(exchange->refusal);
    rejoin_free(&exchange->rejoin);
    upload_free(&exchange->upload);
    free(exchange);
}

static const struct ssh_handlers handlers = { on_output, on_error_output, on_end, on_input_wanted };

static void *start(const struct visit_setup *setup, const struct ssh_target *target,
                   const struct node_task *task, void *context)
{
    struct exchange *exchange = xmalloc(sizeof(*exchange));
    const struct job *job = &task->job;

    *exchange = (struct exchange){ setup, target, task, context, .time_limit = job->time_limit };
    job_encode(job, &exchange->job);
    report_init(&exchange->report, job, setup->spool_folder);
    rejoin_init(&exchange->rejoin, job);
    start_session(exchange, target, setup->command);
    return exchange;
}

static void interrupt(void *visit)
{
    struct exchange *exchange = visit;

    exchange->report.interrupted = true;
    ssh_session_stop(exchange->session);
}

const struct visitor exchange_visitor = { start, interrupt };
