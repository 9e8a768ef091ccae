#include "engine/ssh/session.h"

#include <errno.h>
#include <string.h>

#include "common/debug.h"
#include "engine/ssh/fallback.h"
#include "engine/ssh/jump_host.h"
#include "engine/ssh/relay.h"

enum {
    READ_BUDGET = 1 << 20,
    SILENCE_FACTOR = 3,
    MOST_ATTEMPTS = 6,
    STALL_SECONDS = 2,
    LONGEST_GREETING = 64, /* sshd says less than this when it drops a new connection. */
};

static const struct {
    const char *name, *activity;
    ssh_state_f *work;
    enum failure timeout; /* This is the failure to report if the state times out. */
} states[SSH_STATE_COUNT] = {
    [SSH_STATE_RESOLVE] = { "resolve", "looking up the name", session_resolve, FAIL_NAME_LOOKUP },
    [SSH_STATE_CONNECT] = { "connect", "connecting", session_connect, FAIL_CONNECT_TIMEOUT },
    [SSH_STATE_HANDSHAKE] = { "handshake", "exchanging SSH keys", session_handshake,
                              FAIL_HANDSHAKE_TIMEOUT },
    [SSH_STATE_LOGIN] = { "login", "logging in", session_login, FAIL_LOGIN_TIMEOUT },
    [SSH_STATE_OPEN] = { "open", "opening a channel", session_open, FAIL_LOGIN_TIMEOUT },
    [SSH_STATE_EXEC] = { "exec", "asking for the command", session_exec, FAIL_LOGIN_TIMEOUT },
    [SSH_STATE_RUN] = { "run", "starting the command", session_run, FAIL_TIME_LIMIT },
    [SSH_STATE_CLOSE] = { "close", "waiting for the exit status", session_close,
                          FAIL_CONNECTION_LOST },
    [SSH_STATE_FORWARD] = { "forward", "relaying", session_forward, FAIL_SERVICE_NODE },
};

static double silence_limit(const struct ssh_session *session)
{
    return SILENCE_FACTOR * session->client->settings->connect_timeout;
}

void ssh_session_expect(struct ssh_session *session, const char *activity, double seconds)
{
    /* The loop's cached time is stale after a blocking write, for example to a pager. */
    ev_now_update(session->loop);
    session->activity = activity;
    session->began = session->last_moved = ev_now(session->loop);
    session->deadline = session->began + seconds;
    if (seconds >= SSH_NO_DEADLINE)
        debug_log("%s: SSH state %s: %s", session->host.name, states[session->state].name,
                  activity);
    else
        debug_log("%s: SSH state %s: %s, for up to %.0f s", session->host.name,
                  states[session->state].name, activity, seconds);
}

void session_restart_deadline(struct ssh_session *session)
{
    ev_tstamp waited = ev_now(session->loop) - session->began;

    session->began += waited;
    session->deadline += waited;
    session->last_moved =
        session->began > session->not_before ? session->began : session->not_before;
}

bool session_is_probe(const struct ssh_session *session)
{
    return !session->command && !session->connection;
}

bool session_is_diskless(const struct ssh_session *session)
{
    return session->host.diskless && session->host.diskless->is_diskless;
}

ssize_t session_receive(struct ssh_session *session, void *bytes, size_t length)
{
    ssize_t got = ssh_socket_receive(&session->socket, bytes, length);

    if (got > 0 && session->state == SSH_STATE_HANDSHAKE)
        cleartext_add(&session->received, bytes, (size_t)got);
    return got;
}

static void enter(struct ssh_session *session, enum ssh_state state)
{
    double limit = session->client->settings->connect_timeout, timeout = session->target.timeout;

    if (timeout > 0 && timeout < limit)
        limit = timeout;
    session->state = state;
    if (state == SSH_STATE_RUN || (state == SSH_STATE_CONNECT && session_jump(session)))
        limit *= SILENCE_FACTOR;
    session->keeps_alive = state == SSH_STATE_FORWARD || session->keeps_alive;
    ssh_session_expect(session, states[state].activity,
                       state == SSH_STATE_FORWARD ? SSH_NO_DEADLINE : limit);
    if (session->not_before > session->began) {
        session->deadline += session->not_before - session->began;
        session->last_moved = session->not_before;
    }
}

static void wake_at(struct ssh_session *session, ev_tstamp when)
{
    struct ev_loop *loop = session->loop;

    ev_timer_stop(loop, &session->timer);
    ev_timer_set(&session->timer, when - ev_now(loop), 0);
    ev_timer_start(loop, &session->timer);
}

void session_wake(struct ssh_session *session)
{
    wake_at(session, 0);
    loop_pool_wake(session->client->loop_pool, session->loop);
}

void session_disconnect(struct ssh_session *session)
{
    ev_io_stop(session->loop, &session->io);
    /* A disconnect message keeps sshd from logging an error. It does not matter whether the
     * message arrives. */
    if (session->ssh && session->state > SSH_STATE_HANDSHAKE && !session->socket.failure &&
        libssh2_session_disconnect(session->ssh, "done") == 0)
        (void)ssh_socket_flush(&session->socket);
    ssh_socket_close(&session->socket);
    /* The socket is closed, so libssh2 cannot return EAGAIN here. */
    if (session->ssh)
        (void)libssh2_session_free(session->ssh);
    session->ssh = NULL;
    session->channel = NULL;
    relay_free(session);
    (void)launch_stop(&session->proxy, NULL);
    if (!session->config.is_read)
        ssh_config_free(&session->config);
    gate_leave(&session->turn);
    gate_leave(&session->place);
    cleartext_free(&session->received);
    buffer_free(&session->host_key);
    jump_host_release(session->tunnel);
    session->tunnel = NULL;
    session->awaits_open = false;
    free(session->expected.items);
    session->expected = (struct known_host_keys){ 0 };
}

static void note_skipped_jumps(const struct ssh_session *session)
{
    FOR_EACH (jump, &session->given_up) {
        struct node_bucket *bucket =
            node_buckets_add(&session->client->skipped_jumps, jump->name, session->host.name);

        if (!bucket->example)
            bucket->example = xstrdup(jump->value);
    }
}

static void end(struct ssh_session *session, enum ssh_ending ending)
{
    const struct ssh_handlers *handlers = session->handlers;
    struct error how = session->failure;
    void *context = session->context;
    struct ssh_client *client = session->client;

    /* A caller also stops a session whose work is done, so that is not logged as a failure. */
    debug_log("%s: SSH session ended in state %s: %s", session->host.name,
              states[session->state].name,
              ending == SSH_STOPPED || !*how.text ? "closed by railyard" : how.text);
    if (session->given_up.count && session->state <= SSH_STATE_CONNECT && session->failure.kind)
        error_named(&how, how.kind, session->failure.failure, "%s; at the first attempt, %s",
                    session->failure.text, session->given_up.items->value);
    if (session->state > SSH_STATE_LOGIN || ending == SSH_EXITED)
        note_skipped_jumps(session);
    pairs_free(&session->given_up);
    if (!--client->sessions)
        ev_timer_stop(client->loop, &client->stall_timer);
    if (!session->connection)
        loop_pool_return_loop(client->loop_pool, session->loop);

    if (session->lookup)
        resolver_cancel(session->lookup);
    ev_timer_stop(session->loop, &session->timer);
    session_disconnect(session);
    ssh_config_free(&session->config);
    free(session);
    handlers->ended(context, ending, &how);
    loop_pool_wake(client->loop_pool, client->loop);
}

void session_end_now(struct ssh_session *session)
{
    end(session, SSH_STOPPED);
}

enum ssh_progress session_check(struct ssh_session *session, int result)
{
    const char *text;

    if (result == LIBSSH2_ERROR_EAGAIN)
        return PROGRESS_WAIT;
    if (result >= 0)
        return PROGRESS_NEXT;
    if (result == LIBSSH2_ERROR_SOCKET_DISCONNECT)
        return session_fail(session, FAIL_CONNECTION_LOST,
                            "the node closed the connection while %s", session->activity);
    text = session->channels->last_error(session);
    return session_fail(session, FAIL_OTHER, "SSH failed while %s: %s", session->activity,
                        text ? text : "no cause given");
}

/* Notices when this process has not been running, for example because of a pager, a passphrase
 * prompt or Ctrl-Z. Nodes must not time out because of such a stall. */
static void check_for_stall(struct ssh_client *client, struct ev_loop *loop)
{
    ev_now_update(loop);
    if (ev_now(loop) - client->last_stall_check > STALL_SECONDS)
        client->resumed = ev_now(loop);
    client->last_stall_check = ev_now(loop);
}

static void on_stall_timer(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)events;
    check_for_stall(timer->data, loop);
}

static ev_tstamp next_deadline(const struct ssh_session *session)
{
    ev_tstamp silence = session->last_moved + silence_limit(session);
    ev_tstamp due = silence < session->deadline ? silence : session->deadline;
    ev_tstamp stall_grace = session->client->resumed + session->client->settings->connect_timeout;

    return due > stall_grace ? due : stall_grace;
}

/* Returns true if the session's service node has stopped responding. A jump connection sends a
 * keepalive within each ssh.connect_timeout, so a healthy one is never silent for twice that. */
static bool is_behind_silent_connection(const struct ssh_session *session)
{
    const struct jump_connection *connection = session->tunnel ? session->tunnel->connection : NULL;

    return connection && ev_now(session->loop) - connection->session->last_moved >
                             2.0 * session->client->settings->connect_timeout;
}

static enum ssh_progress fail_for_proxy(struct ssh_session *session)
{
    struct buffer messages = { 0 };
    char *words;

    (void)launch_stop(&session->proxy, &messages);
    words = launch_last_words(&messages);
    error_named(&session->failure, ERR_SYSTEM, FAIL_CONNECTION_LOST,
                "the proxy of ssh_config closed the connection while %s: %s", session->activity,
                words);
    free(words);
    buffer_free(&messages);
    return PROGRESS_FAILED;
}

/* Returns PROGRESS_WAIT, or fails the session if its connection is lost. */
static enum ssh_progress fail_if_lost(struct ssh_session *session)
{
    const struct relay *relay = session->relay;
    int cause = session->socket.failure;

    if (relay && relay_is_running(relay))
        return PROGRESS_WAIT;
    if (relay && relay->is_broken)
        return session_fail(session, FAIL_OTHER, "SSH failed while %s: the node broke the protocol",
                            session->activity);
    if (cause && session->proxy.is_running)
        return fail_for_proxy(session);
    if (cause && session->tunnel && session->tunnel->failure.kind)
        return session_fail(session, session->tunnel->failure.failure,
                            "the connection was lost while %s, as %s", session->activity,
                            session->tunnel->failure.text);
    if (session->state > SSH_STATE_CONNECT && cause)
        return session_fail(session, FAIL_CONNECTION_LOST, "the connection was lost while %s: %s",
                            session->activity,
                            cause == EPIPE ? "the node closed it" : strerror(cause));
    if (relay && relay->has_ended)
        return session_fail(session, FAIL_CONNECTION_LOST,
                            "the connection was lost while %s: ssh has ended", session->activity);
    return PROGRESS_WAIT;
}

/* Returns PROGRESS_WAIT, or fails the session if a deadline has passed. */
static enum ssh_progress fail_if_late(struct ssh_session *session)
{
    ev_tstamp now;

    check_for_stall(session->client, session->loop);
    now = ev_now(session->loop);
    if (now < next_deadline(session) || session->turn.has_waited || session->place.has_waited)
        return PROGRESS_WAIT;
    if (session->tunnel && session->tunnel->state == TUNNEL_WAITING)
        return session_fail(
            session, FAIL_SERVICE_NODE,
            "the service node %s did not start forwarding the connection within %.0f s",
            session_jump(session)->name, session->deadline - session->began);
    if (is_behind_silent_connection(session))
        return session_fail(session, FAIL_SERVICE_NODE, "the service node %s fell silent while %s",
                            session_jump(session)->name, session->activity);
    if (session->state == SSH_STATE_FORWARD)
        return session_fail(session, FAIL_CONNECTION_LOST, "it sent nothing for %.0f s",
                            silence_limit(session));
    if (session->state == SSH_STATE_CONNECT)
        return session_fail(session,
                            session->tunnel ? FAIL_BEHIND_SERVICE_NODE : FAIL_CONNECT_TIMEOUT,
                            "no answer on port %d in %.0f s%s%s", session_port(session),
                            session->deadline - session->began, session->tunnel ? " through " : "",
                            session->tunnel ? session_jump(session)->name : "");
    if (now < session->deadline)
        return session_fail(session, FAIL_CONNECTION_LOST,
                            "the node was silent for %.0f s while %s", silence_limit(session),
                            session->activity);
    return session_fail(session, states[session->state].timeout, "timed out after %.0f s while %s",
                        session->deadline - session->began, session->activity);
}

/* Returns true if the next service node may be tried. That is safe only while the command cannot
 * have started. */
static bool can_fail_over(const struct ssh_session *session)
{
    const struct jump_list *jumps = session->target.jumps;
    bool is_cut = session->tunnel && (session->tunnel->failure.kind ||
                                      ev_now(session->loop) >= next_deadline(session));

    return jumps && session->jump + 1 < jumps->count &&
           (session->state <= SSH_STATE_CONNECT || (session->state < SSH_STATE_EXEC && is_cut));
}

/* Returns true if sshd has closed the connection before the handshake, as it does beyond
 * MaxStartups or under a penalty, and may take a later one. A proxy that fails is not run again,
 * since that could be a refused login. */
static bool may_outwait_drop(struct ssh_session *session)
{
    if (session->state != SSH_STATE_HANDSHAKE || !session->socket.failure ||
        session->socket.received >= LONGEST_GREETING || can_fail_over(session))
        return false;
    if (penalty_is_in_force(session)) {
        session->attempts += session->attempts < MOST_ATTEMPTS - 1;
        return penalty_may_wait(session);
    }
    return !session_uses_proxy(session) && ++session->attempts < MOST_ATTEMPTS;
}

/* Starts another connection attempt and returns true, or returns false if none would help. It
 * tries the same address again, the name's next address, or the next service node. */
static bool try_again(struct ssh_session *session)
{
    if (session->starts_over) {
        session->starts_over = false;
    } else if (may_outwait_drop(session)) {
        double spread = 1 + (double)((uintptr_t)session / 16 % 97) / 97;

        session->not_before = ev_now(session->loop) + 0.03 * spread * (1U << session->attempts);
    } else if (session->state == SSH_STATE_CONNECT && session->address + 1 < session->found.count) {
        session->address++;
    } else if (can_fail_over(session)) {
        pairs_set(&session->given_up, session->target.jumps->items[session->jump++].name,
                  session->failure.text);
        session->found = (struct lookup_result){ 0 };
        session->address = session->offers_tried = 0;
        session->turned_away_at = 0;
    } else {
        return false;
    }
    debug_log("%s: trying again, after: %s", session->host.name, session->failure.text);
    if (session->lookup)
        resolver_cancel(session->lookup);
    session->lookup = NULL;
    session->failure.kind = ERR_NONE;
    session_disconnect(session);
    session->socket.failure = 0;
    enter(session, SSH_STATE_RESOLVE);
    return true;
}

void session_watch(struct ssh_session *session, ev_io *io, int fd, int events)
{
    if (ev_is_active(io) && (io->events & (EV_READ | EV_WRITE)) == events)
        return;
    ev_io_stop(session->loop, io);
    ev_io_set(io, fd, events);
    if (events)
        ev_io_start(session->loop, io);
}

static void wait_for_events(struct ssh_session *session)
{
    struct ev_loop *loop = session->loop;
    bool sending = session->state == SSH_STATE_CONNECT || session->socket.queue.length;
    int events = session->relay ? relay_watch(session) : EV_READ | (sending ? EV_WRITE : 0);
    ev_tstamp wake = next_deadline(session);
    ev_tstamp next_probe = ev_now(loop) + session->client->settings->connect_timeout / 2.0;

    if (session->socket.fd >= 0)
        session_watch(session, &session->io, session->socket.fd, events);
    if (session->alarm > ev_now(loop) && wake > session->alarm)
        wake = session->alarm;
    if (session->keeps_alive && wake > next_probe)
        wake = next_probe;
    wake_at(session, session->not_before > ev_now(loop) ? session->not_before : wake);
}

static enum ssh_progress work(struct ssh_session *session)
{
    enum ssh_progress progress;

    if (session->relay)
        relay_receive(session);
    progress = states[session->state].work(session);
    if (progress != PROGRESS_WAIT)
        return progress;
    if (session->state > SSH_STATE_CONNECT && ssh_socket_flush(&session->socket) == 0)
        ssh_socket_acknowledge(&session->socket);
    if (session->relay)
        relay_send(session);
    return fail_if_lost(session) == PROGRESS_FAILED ? PROGRESS_FAILED : fail_if_late(session);
}

static enum ssh_ending ending_of_failure(const struct ssh_session *session)
{
    if (!session->command && session->tunnel && !session->tunnel->was_tried)
        return SSH_UNTRIED;
    return session->state < SSH_STATE_RUN ? SSH_UNREACHABLE : SSH_LOST;
}

/* A probe has its answer once it is connected, however its login ends. */
static bool is_done(const struct ssh_session *session, enum ssh_progress progress)
{
    if (!session_is_probe(session))
        return progress == PROGRESS_NEXT && session->state == SSH_STATE_CLOSE;
    return session->state == SSH_STATE_LOGIN ||
           (session->state == SSH_STATE_HANDSHAKE && progress == PROGRESS_FAILED &&
            !session->starts_over);
}

/* Runs states until one has to wait. Each does its work before the deadline is checked, so a
 * reply that has already arrived is never reported as a timeout. */
static void advance(struct ssh_session *session)
{
    while (!session->stopped) {
        enum ssh_progress progress;

        session->socket.budget = READ_BUDGET;
        progress = work(session);
        if (session->stopped)
            break;
        if (progress == PROGRESS_WAIT) {
            wait_for_events(session);
            return;
        }
        if (is_done(session, progress)) {
            end(session, SSH_EXITED);
            return;
        }
        if (progress == PROGRESS_NEXT) {
            enter(session, session->connection && session->state == SSH_STATE_LOGIN
                               ? SSH_STATE_FORWARD
                               : session->state + 1);
        } else if (!try_again(session)) {
            end(session, ending_of_failure(session));
            return;
        }
    }
    error_named(&session->failure, ERR_NONE, FAIL_INTERRUPTED, "stopped while %s",
                session->activity);
    end(session, SSH_STOPPED);
}

void session_on_io(struct ev_loop *loop, ev_io *io, int events)
{
    (void)loop, (void)events;
    advance(io->data);
}

static void on_timer(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)loop, (void)events;
    advance(timer->data);
}

struct ssh_session *session_create(struct ssh_client *client, struct ev_loop *loop,
                                   const struct ssh_target *target)
{
    struct ssh_session *session = xmalloc(sizeof(*session));

    *session = (struct ssh_session){
        .client = client,
        .loop = loop,
        .target = *target,
        .host = { target->name, target->qualified_name, .diskless = target->diskless,
                  .is_booting = target->is_booting },
        .socket.fd = -1,
    };
    ev_init(&session->io, session_on_io);
    ev_init(&session->timer, on_timer);
    session->io.data = session->timer.data = session;
    ev_now_update(loop);
    if (!client->sessions++) {
        client->last_stall_check = ev_now(loop);
        ev_timer_init(&client->stall_timer, on_stall_timer, STALL_SECONDS / 4.0,
                      STALL_SECONDS / 4.0);
        client->stall_timer.data = client;
        ev_timer_start(client->loop, &client->stall_timer);
    }
    session->not_before = ev_now(loop) + target->delay;
    fallback_choose(session);
    enter(session, SSH_STATE_RESOLVE);
    session_wake(session);
    return session;
}

struct ssh_session *ssh_session_start(struct ssh_client *client, const struct ssh_target *target,
                                      const char *command, const struct ssh_handlers *handlers,
                                      void *context)
{
    struct ev_loop *loop = loop_pool_take_loop(client->loop_pool);
    struct ssh_session *session = session_create(client, loop ? loop : client->loop, target);

    session->command = command;
    session->handlers = handlers;
    session->context = context;
    return session;
}

void ssh_session_send(struct ssh_session *session, const char *bytes, size_t length)
{
    session->input = bytes;
    session->input_length = length;
    session_wake(session);
}

void ssh_session_keep_alive(struct ssh_session *session)
{
    session->keeps_alive = true;
}

void ssh_session_stop(struct ssh_session *session)
{
    session->stopped = true;
    session_wake(session);
}
