/* agent_session.c - runs a job on one node: it starts the node program, sends the job and follows
 * its events. docs/protocol.md describes the exchange. */
#include <string.h>

#include "common/clock.h"
#include "common/debug.h"
#include "common/text.h"
#include "common/wire/watchdog.h"
#include "engine/run/bootstrap.h"
#include "engine/run/node_session.h"
#include "engine/run/reconnect.h"
#include "engine/run/secret_gate.h"
#include "engine/run/upload.h"

enum {
    LONGEST_MARK_LINE = 200,
    UPLOAD_SECONDS = 600,
    DETACH_SECONDS = 2, /* The network change may cut off the node's DETACH event. */
    /* This is added to the node's own limits, so that the node, which has the better message,
     * times out first. */
    MARGIN_SECONDS = 30,
};

struct agent_session {
    struct proof_exchange exchange; /* This comes first, so that it converts to the session. */
    const struct node_session_setup *setup;
    struct ssh_target target;
    struct diskless_keys diskless; /* After a proof, the target expects these keys. */
    const struct node_task *task;
    void *context;
    struct ssh_session *session;
    struct buffer order; /* This holds the job, or a request that comes before it. */
    unsigned time_limit;
    double script_deadline;
    struct report report;

    struct buffer stream;      /* These bytes are received but not yet parsed. */
    struct buffer stderr_text; /* This is the tail of the standard error. */
    size_t noise;
    char *activity;
    char *refusal; /* This is why the bootstrap command stopped, or NULL. */
    enum failure refusal_failure;
    bool uploaded, ready, detached, repairing, sends_tree;
    bool awaits_answer, job_is_sent;
    bool is_proven; /* This applies to the present connection. */
    struct reconnect reconnect;
    struct upload upload;
};

static const struct ssh_handlers handlers;

static void give_up(struct agent_session *agent, enum failure failure, const char *cause)
{
    report_abandon(&agent->report, OUTCOME_FAILED, failure, cause);
    ssh_session_stop(agent->session);
}

static void expect(struct agent_session *agent, char *activity, double seconds)
{
    ssh_session_expect(agent->session, activity, seconds);
    free(agent->activity);
    agent->activity = activity;
}

/* The bytes must stay as they are until they have gone. "what" names them in the debug log. */
static void send_frames(struct agent_session *agent, const struct buffer *frames, const char *what)
{
    struct frame frame;
    struct error malformed;
    size_t offset = 0;

    while (debug_is_on() && frame_next(frames, &offset, SIZE_MAX, &frame, &malformed) > 0)
        debug_log("%s: sending frame %c, %zu bytes: %s", agent->target.name, frame.type,
                  frame.length, what);
    ssh_session_send(agent->session, frames->data, frames->length);
}

static void send_program(struct agent_session *agent, const char *machine, bool compressed)
{
    struct error err;

    FOR_EACH (binary, agent->setup->binaries) {
        if (!agent->uploaded && text_equal(binary->machine, machine)) {
            const struct buffer *bytes = compressed ? &binary->compressed : &binary->bytes;

            agent->uploaded = true;
            if ((compressed ? agent_binary_compress : agent_binary_read)(binary, &err) < 0) {
                give_up(agent, FAIL_NODE_PROGRAM, err.text);
                return;
            }
            debug_log("%s: sending the node program for %s, %zu bytes", agent->target.name, machine,
                      bytes->length);
            ssh_session_send(agent->session, bytes->data, bytes->length);
            expect(agent, xstrdup("sending the node program"), UPLOAD_SECONDS);
            return;
        }
    }
    give_up(agent, FAIL_PROTOCOL, "the node asked for a program that it was not offered");
}

static void send_token(struct agent_session *agent, double seconds)
{
    send_frames(agent, &agent->reconnect.token, "watchdog token");
    expect(agent, xstrdup("confirming a change"), seconds);
}

static void ask(struct proof_exchange *exchange, const struct identity_request *request)
{
    struct agent_session *agent = (struct agent_session *)exchange;

    agent->awaits_answer = true;
    buffer_truncate(&agent->order, 0);
    identity_request_encode(request, &agent->order);
    send_frames(agent, &agent->order, "request for proof");
    expect(agent, xstrdup("asking the host for proof"), IDENTITY_TPM_SECONDS + MARGIN_SECONDS);
}

/* A proof holds only for the connection on which it was given. On a later one, the host must show
 * the key that it has shown or the key that it has got. */
static void expect_keys_of_boot(struct agent_session *agent, const struct proof_result *result)
{
    agent->diskless.is_diskless = true;
    strlist_add(&agent->diskless.shown, agent->exchange.shown_key);
    if (result->given_keys)
        strlist_add_all(&agent->diskless.given, result->given_keys);
    agent->target.diskless = &agent->diskless;
    agent->target.is_booting = false;
    agent->target.pending_hostkeys = NULL;
}

static void send_job(struct proof_exchange *exchange, const struct proof_result *result)
{
    struct agent_session *agent = (struct agent_session *)exchange;

    debug_log("%s: the proof of its identity is: %s", agent->target.name,
              proof_name(result->proof));
    agent->report.proof = result->proof;
    agent->is_proven = proof_holds(result->proof);
    agent->job_is_sent = true;
    if (agent->task->proof.step)
        expect_keys_of_boot(agent, result);
    buffer_truncate(&agent->order, 0);
    secret_gate_encode_job(agent->task, result, &agent->order);
    send_frames(agent, &agent->order, "job");
    expect(agent, xstrdup("waiting for the job to start"), JOB_LOCK_WAIT + MARGIN_SECONDS);
}

static void begin_work(struct agent_session *agent)
{
    const struct proof_hook *hook = &agent->task->proof;
    struct proof_result by_key =
        secret_gate_judge_key(agent->task, ssh_session_proof(agent->session));

    agent->ready = true;
    if (agent->reconnect.active) {
        agent->is_proven = proof_holds(agent->report.proof) && proof_holds(by_key.proof);
        send_token(agent, WATCHDOG_ANSWER_SECONDS);
    } else if (hook->step) {
        agent->exchange.shown_key = ssh_session_host_key(agent->session);
        hook->step(hook->context, &agent->exchange, NULL);
    } else {
        send_job(&agent->exchange, &by_key);
    }
}

static void obey_mark(struct agent_session *agent, const char *line)
{
    debug_log("%s: received the mark %.*s", agent->target.name, (int)strspn(line, TEXT_LETTERS),
              line);
    if (text_equal(line, "ready")) {
        begin_work(agent);
    } else if (text_starts_with(line, "need ") || text_starts_with(line, "need-gzip ")) {
        send_program(agent, strchr(line, ' ') + 1, text_starts_with(line, "need-gzip "));
    } else if (text_starts_with(line, "stop ") && !agent->refusal) {
        /* The session stays open to collect the details from standard error. */
        agent->refusal = bootstrap_explain(agent->setup->binaries, line + strlen("stop "));
        agent->refusal_failure = bootstrap_failure(line + strlen("stop "));
    }
}

static void drop_noise(struct agent_session *agent, size_t length)
{
    buffer_drop_front(&agent->stream, length);
    agent->noise += length;
    if (agent->noise > NOISE_LIMIT && !agent->report.ended)
        give_up(agent, FAIL_NOISY_SHELL, NOISE_CAUSE);
}

/* Handles the next WIRE_MARK line, and returns false when more bytes are needed. A line that is
 * too long counts as shell noise, whether it arrives whole or in pieces. */
static bool read_mark(struct agent_session *agent)
{
    static const char mark[] = WIRE_MARK " ";
    const struct buffer *stream = &agent->stream;
    const char *start = memmem(buffer_text(stream), stream->length, mark, strlen(mark)), *end;
    char *line;

    if (!start) {
        drop_noise(agent, stream->length > strlen(mark) ? stream->length - strlen(mark) : 0);
        return false;
    }
    drop_noise(agent, (size_t)(start - stream->data));
    end = memchr(stream->data, '\n',
                 stream->length < LONGEST_MARK_LINE ? stream->length : LONGEST_MARK_LINE);
    if (!end && stream->length < LONGEST_MARK_LINE)
        return false;
    if (!end) {
        drop_noise(agent, strlen(mark));
        return true;
    }
    line = xstrndup(stream->data + strlen(mark), (size_t)(end - stream->data) - strlen(mark));
    drop_noise(agent, (size_t)(end + 1 - stream->data));
    if (!agent->report.ended)
        obey_mark(agent, line);
    free(line);
    return true;
}

/* Returns 1 if the event belongs to the watchdog exchange, 0 if not, or -1 with *err set. */
static int follow_watchdog(struct agent_session *agent, const struct event *event,
                           struct error *err)
{
    if (event->kind == EVENT_WATCHDOG) {
        if (reconnect_begin(&agent->reconnect, &event->after, err) < 0)
            return -1;
        send_token(agent, DETACH_SECONDS);
    } else if (event->kind == EVENT_CHALLENGE && agent->reconnect.active) {
        send_token(agent, WATCHDOG_ANSWER_SECONDS);
    } else if (event->kind == EVENT_DETACH) {
        agent->detached = true;
        ssh_session_stop(agent->session);
    }
    return event->kind >= EVENT_WATCHDOG;
}

/* Sets the session's deadline to the script's, which does not restart after a reconnection. */
static void expect_script(struct agent_session *agent)
{
    expect(agent, xasprintf("running %s", report_current(&agent->report)->name),
           agent->script_deadline - clock_now() + MARGIN_SECONDS);
}

/* Returns 1 if the event belongs to a file transfer, 0 if not, or -1 with *err set. */
static int follow_transfer(struct agent_session *agent, const struct event *event,
                           struct error *err)
{
    struct download *download = agent->task->download;
    bool brings_file = event->kind == EVENT_FILE || event->kind == EVENT_DATA;

    if (event->kind == EVENT_NEED && !agent->report.started && !agent->sends_tree) {
        agent->sends_tree = true;
        expect(agent, xstrdup("sending the postscripts"),
               agent->time_limit + JOB_GRACE + MARGIN_SECONDS);
    }
    if (event->kind == EVENT_NEED)
        return secret_gate_check_request(agent->task, agent->is_proven, event->details, err) < 0 ||
                       upload_begin(&agent->upload, agent->task, event->details, err) < 0
                   ? -1
                   : 1;
    if ((brings_file && !download) || (event->kind == EVENT_DIFF && !agent->task->job.shows_diffs))
        return error_set(err, ERR_PROTOCOL, "it sent a file that was not requested");
    if (download && (brings_file || event->kind == EVENT_FINISH) &&
        download_take(download, event, err) < 0)
        return -1;
    return brings_file;
}

static int take_event(struct agent_session *agent, const struct event *event, struct error *err)
{
    struct report *report = &agent->report;
    int handled = report_take(report, event, err) < 0 ? -1 : follow_watchdog(agent, event, err);

    if (!handled)
        handled = follow_transfer(agent, event, err);
    if (handled)
        return handled < 0 ? -1 : 0;
    if (event->kind == EVENT_START)
        agent->script_deadline = clock_now() + agent->time_limit + JOB_GRACE;
    if (agent->reconnect.active && agent->script_deadline < clock_now())
        agent->script_deadline = clock_now();
    if (event->kind == EVENT_START || agent->reconnect.active)
        expect_script(agent);
    agent->reconnect.active = false;
    if (event->kind != EVENT_ALIVE)
        agent->setup->event(agent->context, report, event);
    if (report->ended)
        ssh_session_stop(agent->session);
    return 0;
}

/* Before the job is sent, a host may only answer what it was asked, or give up. */
static int take_early_event(struct agent_session *agent, const struct event *event,
                            struct error *err)
{
    const struct proof_hook *hook = &agent->task->proof;
    struct identity_answer answer;

    if (event->kind == EVENT_ALIVE || (event->kind == EVENT_END && event->cause))
        return take_event(agent, event, err);
    if (event->kind != EVENT_IDENTITY || !agent->awaits_answer)
        return error_set(err, ERR_PROTOCOL, "an event came before the job");
    agent->awaits_answer = false;
    expect(agent, xstrdup("waiting for the database, to store the proof"), IDENTITY_TPM_SECONDS);
    identity_answer_decode(event->details, &answer);
    hook->step(hook->context, &agent->exchange, &answer);
    identity_answer_free(&answer);
    return 0;
}

static int take_frame(struct agent_session *agent, const struct frame *frame, struct error *err)
{
    struct event event;
    int result = event_decode(frame, &event, err);

    debug_log("%s: received frame %c, %zu bytes: %s", agent->target.name, frame->type,
              frame->length, result < 0 ? "malformed" : event_kind_name(event.kind));
    if (result == 0)
        result = (agent->job_is_sent ? take_event : take_early_event)(agent, &event, err);

    event_free(&event);
    return result;
}

static void read_frames(struct agent_session *agent)
{
    struct frame frame;
    struct error err;
    size_t offset = 0;

    while (!agent->report.ended && !agent->detached) {
        int found = frame_next(&agent->stream, &offset, FRAME_LIMIT_FROM_NODE, &frame, &err);

        if (found == 0)
            break;
        if (found < 0 || take_frame(agent, &frame, &err) < 0) {
            if (err.kind == ERR_PROTOCOL)
                error_prefix(&err, "the node broke the protocol");
            give_up(agent, err.kind == ERR_PROTOCOL ? FAIL_PROTOCOL : err.failure, err.text);
        }
    }
    buffer_drop_front(&agent->stream, offset);
}

static void on_output(void *context, const char *bytes, size_t length)
{
    struct agent_session *agent = context;

    buffer_add(&agent->stream, bytes, length);
    while (!agent->ready && !agent->report.ended && read_mark(agent))
        continue;
    if (agent->ready)
        read_frames(agent);
}

static void on_error_output(void *context, const char *bytes, size_t length)
{
    struct buffer *stderr_text = &((struct agent_session *)context)->stderr_text;

    buffer_add(stderr_text, bytes, length);
    if (stderr_text->length > KEPT_STDERR)
        buffer_drop_front(stderr_text, stderr_text->length - KEPT_STDERR);
}

static void on_input_wanted(void *context)
{
    struct agent_session *agent = context;

    if (upload_next(&agent->upload))
        send_frames(agent, &agent->upload.piece, "content");
}

static void add_last_stderr_line(const struct agent_session *agent, struct buffer *cause)
{
    struct strlist lines = { 0 };

    strlist_split(&lines, buffer_text(&agent->stderr_text), "\n");
    if (lines.count)
        buffer_printf(cause, " (%s)", lines.items[lines.count - 1]);
    strlist_free(&lines);
}

static enum failure failure_of(const struct agent_session *agent, enum ssh_ending ending,
                               const struct error *end)
{
    if (agent->reconnect.active)
        return FAIL_UNCONFIRMED;
    if (agent->refusal)
        return agent->refusal_failure;
    return ending == SSH_EXITED && !end->failure ? FAIL_NODE_PROGRAM : end->failure;
}

static void abandon(struct agent_session *agent, enum ssh_ending ending, const struct error *end)
{
    const char *how = end->text;
    struct buffer cause = { 0 };

    if (agent->reconnect.active)
        buffer_printf(&cause,
                      "the node has not answered since it began a network change, which it rolls "
                      "back by itself unless the change is confirmed; the last attempt: %s",
                      how);
    else if (agent->refusal)
        buffer_add_text(&cause, agent->refusal);
    else if (ending == SSH_EXITED && agent->ready)
        buffer_printf(&cause, "the node program %s before the job was done", how);
    else if (ending == SSH_EXITED)
        buffer_printf(&cause, "the node program did not start: the command %s", how);
    else if (ending == SSH_STOPPED && agent->ready)
        buffer_printf(&cause, "%s; the node finishes the current script by itself", how);
    else
        buffer_add_text(&cause, how);
    if (agent->refusal || ending == SSH_EXITED)
        add_last_stderr_line(agent, &cause);
    report_abandon(&agent->report,
                   ending == SSH_UNREACHABLE && !agent->report.started ? OUTCOME_UNREACHABLE
                                                                       : OUTCOME_FAILED,
                   failure_of(agent, ending, end), buffer_text(&cause));
    buffer_free(&cause);
}

static void start_session(struct agent_session *agent, const struct ssh_target *target,
                          const char *command)
{
    agent->ready = agent->detached = false;
    agent->noise = 0;
    upload_free(&agent->upload);
    buffer_free(&agent->stream);
    buffer_free(&agent->stderr_text);
    agent->session = ssh_session_start(agent->setup->client, target, command, &handlers, agent);
}

static void on_end(void *context, enum ssh_ending ending, const struct error *how)
{
    struct agent_session *agent = context;

    if (!agent->report.ended && !agent->report.interrupted &&
        reconnect_next(&agent->reconnect, &agent->target, how->failure)) {
        debug_log("%s: connecting again to confirm a network change, attempt %u",
                  agent->target.name, agent->reconnect.attempts);
        start_session(agent, &agent->reconnect.target, agent->setup->command);
        return;
    }
    /* A crash of the node can leave the cached program empty or truncated, so send it again. */
    if (ending == SSH_EXITED && !agent->ready && !agent->uploaded && !agent->refusal &&
        !agent->repairing && !agent->report.started) {
        debug_log("%s: the cached node program did not start; connecting again to replace it",
                  agent->target.name);
        agent->repairing = true;
        start_session(agent, &agent->target, agent->setup->repair_command);
        return;
    }
    if (!agent->report.ended)
        abandon(agent, ending, how);
    agent->setup->ended(agent->context, &agent->report);
    report_free(&agent->report);
    buffer_free(&agent->order);
    diskless_keys_free(&agent->diskless);
    free(agent->exchange.shown_key);
    buffer_free(&agent->stream);
    buffer_free(&agent->stderr_text);
    free(agent->activity);
    free(agent->refusal);
    reconnect_free(&agent->reconnect);
    upload_free(&agent->upload);
    free(agent);
}

static const struct ssh_handlers handlers = { on_output, on_error_output, on_end, on_input_wanted };

static void *start(const struct node_session_setup *setup, const struct ssh_target *target,
                   const struct node_task *task, void *context)
{
    struct agent_session *agent = xmalloc(sizeof(*agent));
    const struct job *job = &task->job;

    *agent = (struct agent_session){
        .exchange = { .ask = ask, .send_job = send_job },
        .setup = setup,
        .target = *target,
        .task = task,
        .context = context,
        .time_limit = job->time_limit,
    };
    report_init(&agent->report, job, setup->spool_dir);
    reconnect_init(&agent->reconnect, job);
    start_session(agent, target,
                  job->boot.trigger == TRIGGER_BOOT ? setup->boot_command : setup->command);
    return agent;
}

static void interrupt(void *node_session)
{
    struct agent_session *agent = node_session;

    agent->report.interrupted = true;
    ssh_session_stop(agent->session);
}

const struct node_session_ops agent_session_ops = { start, interrupt };
