#include "engine/ssh/relay.h"

#include <errno.h>
#include <sys/socket.h>

#include "common/file.h"

enum { CHUNK = 64 << 10 };

void relay_create(struct ssh_session *session)
{
    struct relay *relay = session->relay = xcalloc(1, sizeof(*relay));

    ev_init(&relay->wire_io, session_on_io);
    ev_init(&relay->program_io, session_on_io);
    relay->wire_io.data = relay->program_io.data = session;
    mux_init(&relay->mux);
    session->channels = &openssh_channels;
}

void relay_free(struct ssh_session *session)
{
    struct relay *relay = session->relay;

    if (!relay)
        return;
    ev_io_stop(session->loop, &relay->wire_io);
    ev_io_stop(session->loop, &relay->program_io);
    master_stop(&relay->master);
    mux_free(&relay->mux);
    buffer_free(&relay->down);
    cleartext_free(&relay->sent);
    free(relay);
    session->relay = NULL;
}

bool relay_is_running(const struct relay *relay)
{
    return relay->master.program.is_running && !relay->has_ended;
}

static bool has_wire(const struct relay *relay)
{
    return relay->master.program.is_running && relay->master.wire >= 0;
}

static bool wants_node(const struct ssh_session *session)
{
    return !session->socket.failure && session->relay->down.length < CHUNK;
}

static void receive_from_node(struct ssh_session *session, char *bytes)
{
    ssize_t got = session_receive(session, bytes, CHUNK);

    if (got <= 0)
        return;
    buffer_add(&session->relay->down, bytes, (size_t)got);
    session->relay->node_spoke_last = true;
    if (session->keeps_alive)
        session->last_moved = ev_now(session->loop);
}

static void receive_from_wire(struct ssh_session *session, char *bytes)
{
    struct relay *relay = session->relay;
    ssize_t got = launch_read(relay->master.wire, bytes, CHUNK);

    if (got < 0) {
        ev_io_stop(session->loop, &relay->wire_io);
        file_close(&relay->master.wire);
    }
    if (got <= 0)
        return;
    if (session->state == SSH_STATE_HANDSHAKE)
        cleartext_add(&relay->sent, bytes, (size_t)got);
    if (!session->socket.failure && ssh_socket_send(&session->socket, bytes, (size_t)got) > 0)
        relay->node_spoke_last = false;
}

static void receive_from_program(struct relay *relay, char *bytes)
{
    ssize_t got;

    if (relay->master.has_logged_in) {
        got = launch_read(relay->master.program.fd, bytes, CHUNK);
        relay->is_broken = got > 0 && !mux_receive(&relay->mux, bytes, (size_t)got);
    } else {
        got = master_read_messages(&relay->master);
        relay->login_is_reported = relay->login_is_reported || got > 0;
    }
    relay->has_ended = got < 0 || relay->is_broken;
}

/* Each descriptor is read once. The loop calls again if more is there. */
void relay_receive(struct ssh_session *session)
{
    struct relay *relay = session->relay;
    char bytes[CHUNK];

    relay->mux.is_full = false;
    if (wants_node(session))
        receive_from_node(session, bytes);
    /* The wire is read last, so that it is complete when ssh is seen to have ended. */
    if (relay_is_running(relay))
        receive_from_program(relay, bytes);
    if (has_wire(relay) && (session->socket.failure || ssh_socket_has_room(&session->socket)))
        receive_from_wire(session, bytes);
}

/* If ssh has closed the socket, the bytes are dropped. Reading tells of its end. */
static void send_queue(int fd, struct buffer *queue)
{
    ssize_t sent = queue->length ? send(fd, queue->data, queue->length, MSG_NOSIGNAL) : 0;

    if (sent >= 0 || (errno != EAGAIN && errno != EINTR))
        buffer_drop_front(queue, sent < 0 ? queue->length : (size_t)sent);
}

void relay_send(struct ssh_session *session)
{
    struct relay *relay = session->relay;

    if (has_wire(relay)) {
        send_queue(relay->master.wire, &relay->down);
        /* This fails only if ssh has gone, which is what it is meant to bring about. */
        if (session->socket.failure && !relay->down.length)
            (void)shutdown(relay->master.wire, SHUT_WR);
    }
    if (relay->master.has_logged_in)
        send_queue(relay->master.program.fd, &relay->mux.out);
}

int relay_watch(struct ssh_session *session)
{
    struct relay *relay = session->relay;
    bool has_failed = session->socket.failure;
    bool has_requests =
        relay->master.has_logged_in && (relay->mux.out.length || relay->mux.is_full);

    if (has_wire(relay))
        session_watch(session, &relay->wire_io, relay->master.wire,
                      (has_failed || !ssh_socket_is_full(&session->socket) ? EV_READ : 0) |
                          (relay->down.length ? EV_WRITE : 0));
    if (relay_is_running(relay))
        session_watch(session, &relay->program_io, relay->master.program.fd,
                      EV_READ | (has_requests ? EV_WRITE : 0));
    return (wants_node(session) ? EV_READ : 0) |
           (!has_failed && session->socket.queue.length ? EV_WRITE : 0);
}
