#include "postscripts/main/remote.h"

#include <string.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/file.h"
#include "common/text.h"
#include "common/wire/watchdog.h"
#include "postscripts/boot/identify.h"
#include "postscripts/main/channel.h"
#include "postscripts/main/preseed.h"

enum { JOB_SECONDS = 120 };

/* The connection to the management node. It is closed during a risky change and replaced by a new
 * one afterwards; see common/wire/watchdog.h. */
struct remote_session {
    struct channel channel;
    int listen_socket;     /* New connections are handed over here; it may be -1. */
    char *token;           /* This is set only while the connection is closed. */
    struct buffer backlog; /* This holds the events since the connection was closed. */
    /* This counts the requested files that have not arrived completely. After a broken transfer it
     * never returns to 0. */
    size_t files_pending;
};

static bool read_token(struct channel *channel, double deadline, char **token, struct error *err)
{
    struct frame frame;

    *token = NULL;
    if (channel_read(channel, deadline, &frame, err) < 0)
        return false;
    *token = watchdog_token_decode(&frame);
    if (!*token)
        error_set(err, ERR_PROTOCOL, "the management node's answer is not a valid watchdog token");
    return *token;
}

static bool answers_challenge(const struct remote_session *session, struct channel *channel,
                              double deadline)
{
    double soon = clock_now() + WATCHDOG_ANSWER_SECONDS;
    struct error unanswered;
    char *token = NULL;
    bool answered = channel_send(channel, &(struct event){ EVENT_CHALLENGE }) == 0 &&
                    read_token(channel, soon < deadline ? soon : deadline, &token, &unanswered) &&
                    text_equal(token, session->token);

    free(token);
    return answered;
}

/* Waits for the management node to reconnect, and then sends it the backlog. Only a connection made
 * after this call began proves that the node is still reachable. */
static bool attach(struct remote_session *session, int seconds)
{
    double began = clock_now(), deadline = began + seconds;

    while (session->token && clock_now() < deadline) {
        struct channel offered;
        double since = 0;
        char *token = channel_accept(session->listen_socket, deadline, &offered, &since);

        if (text_equal(token, session->token) && since >= began &&
            answers_challenge(session, &offered, deadline)) {
            session->channel = offered;
            free(session->token);
            session->token = NULL;
        } else {
            channel_close(&offered);
        }
        free(token);
    }
    if (session->token)
        return false;
    event_encode(&(struct event){ EVENT_ALIVE }, &session->backlog);
    /* If this write fails, the next event fails too and ends the job. */
    (void)file_write_all(session->channel.output, session->backlog.data, session->backlog.length);
    buffer_free(&session->backlog);
    return true;
}

static int send_event(void *context, const struct event *event)
{
    struct remote_session *session = context;

    if (event->kind == EVENT_NEED && (session->files_pending || session->token))
        return -1;
    if (event->kind == EVENT_NEED)
        session->files_pending = json_array_size(event->details);
    if (!session->token)
        return channel_send(&session->channel, event);
    if (event->kind != EVENT_ALIVE)
        event_encode(event, &session->backlog);
    if (event->kind == EVENT_FINISH)
        return attach(session, WATCHDOG_REPORT_SECONDS) ? 0 : -1;
    return event->kind == EVENT_OUTPUT || event->kind == EVENT_ALIVE ? 0 : -1;
}

static int arm(void *context, const struct event *watchdog, struct error *err)
{
    struct remote_session *session = context;

    if (session->token) /* Still detached; this is for a rollback of the previous change. */
        return 0;
    if (session->listen_socket < 0)
        session->listen_socket = channel_listen(err);
    if (session->listen_socket < 0)
        return -1;
    if (channel_send(&session->channel, watchdog) < 0)
        return error_errno(err, "lost the connection to the management node");
    if (!read_token(&session->channel, clock_now() + WATCHDOG_SECONDS, &session->token, err))
        return -1;
    /* This event only saves railyard a wait, so a failure does not matter. */
    (void)channel_send(&session->channel, &(struct event){ EVENT_DETACH });
    channel_close(&session->channel);
    return 0;
}

static int confirm(void *context, struct error *err)
{
    if (attach(context, WATCHDOG_SECONDS))
        return WATCHDOG_CONFIRMED;
    return error_set(err, ERR_TIMEOUT,
                     "the management node could not reach the node within %d s of the change",
                     WATCHDOG_SECONDS);
}

/* Reads the next frame of a requested file. ALIVE events are sent during the wait, so that a broken
 * connection is reset and the node's lock is released. */
static int receive(void *context, struct frame *frame, struct error *err)
{
    struct remote_session *session = context;

    for (int waited = 0; waited < JOB_SECONDS; waited++) {
        if (channel_read(&session->channel, clock_now() + 1, frame, err) == 0) {
            session->files_pending -= frame->type != FRAME_DATA || !frame->length;
            return 0;
        }
        if (err->kind != ERR_TIMEOUT || send_event(session, &(struct event){ EVENT_ALIVE }) < 0)
            break;
    }
    return -1;
}

/* Reads frames until one is not a question about this host's identity. */
static int read_order(struct remote_session *session, const struct event_sink *sink,
                      struct frame *frame, struct error *err)
{
    for (;;) {
        struct identity_request request;
        int result;

        if (channel_read(&session->channel, clock_now() + JOB_SECONDS, frame, err) < 0)
            return -1;
        if (!identity_request_decode(frame, &request))
            return 0;
        result = identify_answer(&request, sink, err);
        buffer_free(&request.credential);
        if (result < 0)
            return -1;
    }
}

static int serve(const struct runner_ops *ops, struct remote_session *session, const char *program,
                 double began, struct error *err)
{
    const struct event_sink sink = { send_event, arm, confirm, session, receive };
    struct job job = { 0 };
    struct frame frame;
    enum staging_request order;
    char *token;
    int result, silence;

    if (read_order(session, &sink, &frame, err) < 0)
        return -1;
    order = staging_decode(&frame, &silence);
    if (order != STAGING_NONE) {
        preseed_serve(order, silence, program, &session->channel.reader);
        return 0;
    }
    token = watchdog_token_decode(&frame);
    result = token ? channel_hand_over(&session->channel, token, began, err)
                   : job_decode(&frame, &job, err);
    if (result == 0 && !token)
        runner_run(ops, &job, program, &sink);
    job_free(&job);
    free(token);
    return result;
}

int remote_main(const struct runner_ops *ops, const char *program)
{
    static const char ready[] = WIRE_MARK " ready\n";
    struct remote_session session = { { STDIN_FILENO, STDOUT_FILENO, -1 }, -1 };
    double began = clock_now();
    struct error err;
    int status = 0;

    if (file_write_all(STDOUT_FILENO, ready, strlen(ready)) < 0)
        return 1;
    if (serve(ops, &session, program, began, &err) < 0)
        status = send_event(&session, &(struct event){ EVENT_END, .cause = err.text,
                                                       .failure = err.failure }) < 0
                     ? 2
                     : 1;
    channel_close(&session.channel);
    buffer_free(&session.backlog);
    free(session.token);
    return status;
}
