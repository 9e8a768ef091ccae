/* jump_forward.c - the last state of a connection to a service node, in which the connection
 * opens tunnels and relays their data. See jump_host.h. */
#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include "engine/ssh/jump_host.h"

enum { CHUNK = 32768, IDLE_SECONDS = 5 };

static void on_tunnel(struct ev_loop *loop, ev_io *io, int events)
{
    struct tunnel *tunnel = io->data;

    ev_io_stop(loop, io);
    tunnel->readable = tunnel->readable || events & EV_READ;
    session_wake(tunnel->connection->session);
}

static void explain_refusal(struct tunnel *tunnel, const struct ssh_session *connection,
                            bool is_prohibited)
{
    tunnel->was_tried = !is_prohibited;
    if (is_prohibited)
        error_named(&tunnel->failure, ERR_REFUSED, FAIL_SERVICE_NODE,
                    "the service node %s forwards no connections; set AllowTcpForwarding there",
                    connection->host.name);
    else
        error_named(&tunnel->failure, ERR_SYSTEM, FAIL_BEHIND_SERVICE_NODE,
                    "the service node %s could not connect to %s port %d", connection->host.name,
                    tunnel->host, tunnel->port);
}

static void connect_ends(struct tunnel *tunnel)
{
    int ends[2];

    tunnel->connection->opening = NULL;
    tunnel->state = TUNNEL_OPEN;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) == 0) {
        ev_io_init(&tunnel->io, on_tunnel, ends[0], EV_READ);
        tunnel->io.data = tunnel;
        tunnel->owner_fd = ends[1];
    } else {
        error_errno(&tunnel->failure, "cannot make a tunnel");
        tunnel->state = TUNNEL_CLOSING;
    }
    session_wake(tunnel->owner);
}

/* This function and those below return 1 if they made progress, 0 if not, or a libssh2 error
 * that ends the connection. */
static int open_tunnel(struct tunnel *tunnel, struct ssh_session *session)
{
    bool is_prohibited = false;
    int result;

    if (!tunnel->owner) {
        tunnel->connection->is_spent = true;
        jump_host_retire(tunnel);
        return 1;
    }
    result = session->channels->open(session, tunnel->host, tunnel->port, &tunnel->channel,
                                     &is_prohibited);
    if (result == LIBSSH2_ERROR_EAGAIN)
        return 0;
    if (result == 0) {
        connect_ends(tunnel);
    } else if (result == LIBSSH2_ERROR_CHANNEL_FAILURE) {
        explain_refusal(tunnel, session, is_prohibited);
        jump_host_retire(tunnel);
    } else {
        return result;
    }
    return 1;
}

/* Relays data from the node to the tunnel's owner. It calls libssh2 even when it has no room, so
 * that libssh2 reads what has arrived for the other tunnels. */
static int move_down(struct tunnel *tunnel, struct ssh_session *session)
{
    char bytes[CHUNK];
    ssize_t got = session->channels->read(session, tunnel->channel, false, bytes,
                                          tunnel->down.length ? 0 : CHUNK);
    ssize_t sent = 0;

    if (got < 0 && got != LIBSSH2_ERROR_EAGAIN)
        return (int)got;
    buffer_add(&tunnel->down, bytes, got > 0 ? (size_t)got : 0);
    if (tunnel->down.length)
        sent = send(tunnel->io.fd, tunnel->down.data, tunnel->down.length, MSG_NOSIGNAL);
    /* The owner has closed its end; move_up() will notice that too. */
    if (sent < 0 && errno != EAGAIN)
        sent = (ssize_t)tunnel->down.length;
    buffer_drop_front(&tunnel->down, sent > 0 ? (size_t)sent : 0);
    if (!tunnel->down.length && session->channels->is_at_end(tunnel->channel))
        tunnel->state = TUNNEL_CLOSING;
    return got > 0 || sent > 0 || tunnel->state == TUNNEL_CLOSING;
}

static int move_up(struct tunnel *tunnel, struct ssh_session *session)
{
    char bytes[CHUNK];
    ssize_t sent = LIBSSH2_ERROR_EAGAIN;

    if (!tunnel->up.length && (tunnel->readable || !tunnel->owner)) {
        ssize_t got = recv(tunnel->io.fd, bytes, sizeof(bytes), 0);

        tunnel->readable = got > 0;
        buffer_add(&tunnel->up, bytes, got > 0 ? (size_t)got : 0);
        if (got == 0 || (got < 0 && errno != EAGAIN))
            sent = LIBSSH2_ERROR_CHANNEL_CLOSED;
    }
    if (tunnel->up.length && ssh_socket_has_room(&session->socket))
        sent =
            session->channels->write(session, tunnel->channel, tunnel->up.data, tunnel->up.length);
    if (sent > 0) {
        buffer_drop_front(&tunnel->up, (size_t)sent);
        return 1;
    }
    if (sent == LIBSSH2_ERROR_CHANNEL_CLOSED || sent == LIBSSH2_ERROR_CHANNEL_EOF_SENT ||
        !tunnel->owner) {
        tunnel->state = TUNNEL_CLOSING;
        return 1;
    }
    return sent == LIBSSH2_ERROR_EAGAIN ? 0 : (int)sent;
}

/* Closes the socket at once, so that the owner need not wait for the service node to confirm. */
static int close_tunnel(struct tunnel *tunnel, struct ssh_session *session)
{
    int result = session->channels->release(session, tunnel->channel);

    ev_io_stop(session->loop, &tunnel->io);
    if (tunnel->io.fd >= 0)
        close(tunnel->io.fd);
    tunnel->io.fd = -1;
    if (result == LIBSSH2_ERROR_EAGAIN)
        return 0;
    jump_host_retire(tunnel);
    return result < 0 ? result : 1;
}

static int move(struct tunnel *tunnel, struct ssh_session *session)
{
    int down, up;

    if (tunnel->state == TUNNEL_OPENING)
        return open_tunnel(tunnel, session);
    if (tunnel->state == TUNNEL_CLOSING)
        return close_tunnel(tunnel, session);
    down = move_down(tunnel, session);
    up = down < 0 || tunnel->state != TUNNEL_OPEN ? 0 : move_up(tunnel, session);
    return down < 0 || up < 0 ? (down < 0 ? down : up) : down || up;
}

static void watch(struct tunnel *tunnel, struct ev_loop *loop)
{
    int events = (tunnel->readable || tunnel->up.length ? 0 : EV_READ) |
                 (tunnel->down.length ? EV_WRITE : 0);

    if (tunnel->state != TUNNEL_OPEN ||
        (ev_is_active(&tunnel->io) && (tunnel->io.events & (EV_READ | EV_WRITE)) == events))
        return;
    ev_io_stop(loop, &tunnel->io);
    ev_io_set(&tunnel->io, tunnel->io.fd, events);
    if (events)
        ev_io_start(loop, &tunnel->io);
}

/* Decides whether to close a connection that has no tunnels. libssh2 cannot be made to read
 * without a channel, so an idle connection is also closed as soon as it receives data. */
static enum ssh_progress stop_if_idle(struct ssh_session *session, bool was_busy)
{
    struct jump_connection *connection = session->connection;
    char byte;

    if (was_busy)
        connection->since = ev_now(session->loop);
    session->last_moved = ev_now(session->loop);
    session->stopped = connection->is_spent ||
                       ev_now(session->loop) - connection->since > IDLE_SECONDS ||
                       recv(session->socket.fd, &byte, 1, MSG_PEEK) >= 0 || errno != EAGAIN;
    return PROGRESS_WAIT;
}

enum ssh_progress session_forward(struct ssh_session *session)
{
    struct jump_connection *connection = session->connection;
    bool was_busy = connection->tunnels || !connection->is_ready, moved = true;

    while (moved) {
        size_t received = session->socket.received;

        moved = false;
        jump_host_serve(connection);
        for (struct tunnel *tunnel = connection->tunnels, *next; tunnel; tunnel = next) {
            int result;

            next = tunnel->next;
            result = move(tunnel, session);
            if (result < 0)
                return session_check(session, result);
            moved = moved || result;
            was_busy = true;
        }
        if (received != session->socket.received) {
            session->last_moved = ev_now(session->loop);
            moved = true;
        }
    }
    for (struct tunnel *tunnel = connection->tunnels; tunnel; tunnel = tunnel->next)
        watch(tunnel, session->loop);
    return connection->tunnels ? session_probe(session) : stop_if_idle(session, was_busy);
}
