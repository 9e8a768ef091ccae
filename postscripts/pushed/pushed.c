#include "postscripts/pushed/pushed.h"

#include <string.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/file.h"
#include "common/text.h"
#include "common/wire/guard.h"
#include "postscripts/cache/staged.h"
#include "postscripts/pushed/channel.h"
#include "postscripts/runner/runner.h"

enum { JOB_SECONDS = 120 };

/* See common/wire/guard.h. */
struct pusher {
    struct channel channel;
    int meeting;           /* the socket for new connections, or -1 */
    char *token;           /* while detached */
    struct buffer backlog; /* the events since then */
    size_t owed; /* files that were asked for and have not ended; after a break, they never do */
};

static bool read_token(struct channel *channel, double deadline, char **token, struct error *err)
{
    struct frame frame;

    *token = NULL;
    if (channel_read(channel, deadline, &frame, err) < 0)
        return false;
    *token = guard_token_decode(&frame);
    if (!*token)
        error_set(err, ERR_PROTOCOL, "the management node's answer makes no sense");
    return *token;
}

static bool answers_challenge(const struct pusher *pusher, struct channel *channel, double deadline)
{
    double soon = clock_now() + GUARD_ANSWER_SECONDS;
    struct error unanswered;
    char *token = NULL;
    bool answered = channel_send(channel, &(struct event){ EVENT_CHALLENGE }) == 0 &&
                    read_token(channel, soon < deadline ? soon : deadline, &token, &unanswered) &&
                    text_equal(token, pusher->token);

    free(token);
    return answered;
}

/* Only a connection that was made from now on proves anything. */
static bool attach(struct pusher *pusher, int seconds)
{
    double began = clock_now(), deadline = began + seconds;

    while (pusher->token && clock_now() < deadline) {
        struct channel offered;
        double since = 0;
        char *token = channel_accept(pusher->meeting, deadline, &offered, &since);

        if (text_equal(token, pusher->token) && since >= began &&
            answers_challenge(pusher, &offered, deadline)) {
            pusher->channel = offered;
            free(pusher->token);
            pusher->token = NULL;
        } else {
            channel_close(&offered);
        }
        free(token);
    }
    if (pusher->token)
        return false;
    event_encode(&(struct event){ EVENT_ALIVE }, &pusher->backlog);
    /* If this is lost, so is the next event, which ends the job. */
    (void)file_write_all(pusher->channel.output, pusher->backlog.data, pusher->backlog.length);
    buffer_free(&pusher->backlog);
    return true;
}

static int send_event(void *context, const struct event *event)
{
    struct pusher *pusher = context;

    if (event->kind == EVENT_NEED && (pusher->owed || pusher->token))
        return -1;
    if (event->kind == EVENT_NEED)
        pusher->owed = json_array_size(event->details);
    if (!pusher->token)
        return channel_send(&pusher->channel, event);
    if (event->kind != EVENT_ALIVE)
        event_encode(event, &pusher->backlog);
    if (event->kind == EVENT_FINISH)
        return attach(pusher, GUARD_REPORT_SECONDS) ? 0 : -1;
    return event->kind == EVENT_OUTPUT || event->kind == EVENT_ALIVE ? 0 : -1;
}

static int arm(void *context, const struct event *guard, struct error *err)
{
    struct pusher *pusher = context;

    if (pusher->token) /* for a roll-back of the last one */
        return 0;
    if (pusher->meeting < 0)
        pusher->meeting = channel_listen(err);
    if (pusher->meeting < 0)
        return -1;
    if (channel_send(&pusher->channel, guard) < 0)
        return error_errno(err, "the management node has gone");
    if (!read_token(&pusher->channel, clock_now() + GUARD_SECONDS, &pusher->token, err))
        return -1;
    /* It only saves railyard a wait. */
    (void)channel_send(&pusher->channel, &(struct event){ EVENT_DETACH });
    channel_close(&pusher->channel);
    return 0;
}

static int confirm(void *context, struct error *err)
{
    if (attach(context, GUARD_SECONDS))
        return GUARD_CONFIRMED;
    return error_set(err, ERR_TIMEOUT,
                     "the management node could not reach the node within %d s of the change",
                     GUARD_SECONDS);
}

/* It speaks while it waits, so that a connection that has broken is reset, and frees the node. */
static int receive(void *context, struct frame *frame, struct error *err)
{
    struct pusher *pusher = context;

    for (int waited = 0; waited < JOB_SECONDS; waited++) {
        if (channel_read(&pusher->channel, clock_now() + 1, frame, err) == 0) {
            pusher->owed -= frame->type != FRAME_DATA || !frame->length;
            return 0;
        }
        if (err->kind != ERR_TIMEOUT || send_event(pusher, &(struct event){ EVENT_ALIVE }) < 0)
            break;
    }
    return -1;
}

static int serve(struct pusher *pusher, const char *program, double began, struct error *err)
{
    struct job job = { 0 };
    struct frame frame;
    enum staging_order order;
    char *token;
    int result, silence;

    if (channel_read(&pusher->channel, began + JOB_SECONDS, &frame, err) < 0)
        return -1;
    order = staging_decode(&frame, &silence);
    if (order != STAGING_NONE) {
        staged_serve(order, silence, program, &pusher->channel.reader);
        return 0;
    }
    token = guard_token_decode(&frame);
    result =
        token ? channel_offer(&pusher->channel, token, began, err) : job_decode(&frame, &job, err);
    if (result == 0 && !token)
        runner_run(&job, program, &(struct listener){ send_event, arm, confirm, pusher, receive });
    job_free(&job);
    free(token);
    return result;
}

int pushed_main(const char *program)
{
    static const char ready[] = WIRE_MARK " ready\n";
    struct pusher pusher = { { STDIN_FILENO, STDOUT_FILENO, -1 }, -1 };
    double began = clock_now();
    struct error err;
    int status = 0;

    if (file_write_all(STDOUT_FILENO, ready, strlen(ready)) < 0)
        return 1;
    if (serve(&pusher, program, began, &err) < 0)
        status = send_event(&pusher, &(struct event){ EVENT_END, .cause = err.text,
                                                      .failure = err.failure }) < 0
                     ? 2
                     : 1;
    channel_close(&pusher.channel);
    buffer_free(&pusher.backlog);
    free(pusher.token);
    return status;
}
