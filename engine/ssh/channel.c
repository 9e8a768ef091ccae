/* channel.c - the session states that open a channel, run the command and collect its exit
 * status. */

#include "engine/ssh/session.h"

enum { CHUNK = 32768, MIN_IN_FLIGHT = 512 << 10, ASSUMED_BYTES_PER_SECOND = 100000000 };

enum ssh_progress session_open(struct ssh_session *session)
{
    bool is_prohibited;

    return session_check(
        session, session->channels->open(session, NULL, 0, &session->channel, &is_prohibited));
}

enum ssh_progress session_exec(struct ssh_session *session)
{
    return session_check(session,
                         session->channels->exec(session, session->channel, session->command));
}

/* read_stream() and write_input() return the number of bytes moved, or a libssh2 error other
 * than EAGAIN. */
static ssize_t read_stream(struct ssh_session *session, bool from_stderr)
{
    char bytes[CHUNK];
    ssize_t got;

    loop_pool_unlock(session->client->loop_pool);
    got = session->channels->read(session, session->channel, from_stderr, bytes, sizeof(bytes));
    loop_pool_lock(session->client->loop_pool);

    if (got > 0)
        (from_stderr ? session->handlers->error_output
                     : session->handlers->output)(session->context, bytes, (size_t)got);
    return got == LIBSSH2_ERROR_EAGAIN ? 0 : got;
}

/* Returns true if enough input is in flight that sending should pause. OpenSSH copies its buffer
 * each time the buffer grows, so filling the whole window would cost the node more than all its
 * other work. This applies only to OpenSSH, which renews the window every 96 KiB; other servers
 * may wait until half of the window is used. */
static bool is_far_ahead(struct ssh_session *session)
{
    unsigned long window = session->channels->window(session->channel);

    if (window > session->widest_window)
        session->widest_window = window;
    return session->renews_window_early &&
           (double)(session->widest_window - window) >=
               MIN_IN_FLIGHT + session->socket.round_trip * ASSUMED_BYTES_PER_SECOND;
}

static ssize_t write_input(struct ssh_session *session)
{
    size_t queued = session->socket.queue.length, length;
    const char *input;
    ssize_t sent = 0;

    if (!session->input_length && !session->input_refused && session->handlers->wants_input)
        session->handlers->wants_input(session->context);
    input = session->input;
    length = session->input_length;
    if (!length || is_far_ahead(session))
        return 0;
    loop_pool_unlock(session->client->loop_pool);
    if (ssh_socket_has_room(&session->socket))
        sent = session->channels->write(session, session->channel, input, length);
    loop_pool_lock(session->client->loop_pool);
    if (sent > 0 && session->input == input) {
        session->input += sent;
        session->input_length -= (size_t)sent;
    } else if (sent == LIBSSH2_ERROR_CHANNEL_CLOSED || sent == LIBSSH2_ERROR_CHANNEL_EOF_SENT) {
        session->input_refused = true;
        session->input_length = 0; /* The command's output will say why it stopped reading. */
        return 0;
    }
    return sent && sent != LIBSSH2_ERROR_EAGAIN ? sent : session->socket.queue.length < queued;
}

enum ssh_progress session_probe(struct ssh_session *session)
{
    int timeout = session->client->settings->connect_timeout, result;

    if (!session->keeps_alive || ev_now(session->loop) - session->last_moved < timeout / 2.0)
        return PROGRESS_WAIT;
    result = session->channels->keep_alive(session);
    return result < 0 ? session_check(session, result) : PROGRESS_WAIT;
}

/* Any libssh2 call may queue data for either stream inside libssh2, where the event loop cannot
 * see it. This function therefore repeats until no data has moved. */
enum ssh_progress session_run(struct ssh_session *session)
{
    while (!session->stopped) {
        size_t received = session->socket.received;
        ssize_t output = read_stream(session, false);
        ssize_t errors = output < 0 ? output : read_stream(session, true);
        ssize_t input = errors < 0 ? errors : write_input(session);

        if (input < 0)
            return session_check(session, (int)input);
        if (output || errors || input ||
            (session->keeps_alive && received != session->socket.received))
            session->last_moved = ev_now(session->loop);
        else if (received == session->socket.received)
            return session->channels->is_at_end(session->channel) ? PROGRESS_NEXT
                                                                  : session_probe(session);
    }
    return PROGRESS_WAIT;
}

/* Waits for the channel to close and records how the command ended. */
enum ssh_progress session_close(struct ssh_session *session)
{
    char *signal_name = NULL;
    int status = 0,
        result = session->channels->finish(session, session->channel, &status, &signal_name);

    if (result < 0)
        return session_check(session, result);
    if (signal_name)
        error_named(&session->failure, ERR_NONE, FAIL_KILLED, "was killed by signal %.20s",
                    signal_name);
    else
        error_set(&session->failure, ERR_NONE, "exited with status %d", status);
    free(signal_name);
    return PROGRESS_NEXT;
}
