#include "engine/ssh/socket.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

/* This limit is far above what a session normally queues. It is reached only if the peer keeps
 * sending requests and never reads the replies. */
enum { QUEUE_LIMIT = 4 << 20 };
enum { QUEUE_TARGET = 128 << 10 };

static int fail(struct ssh_socket *socket, int cause)
{
    if (!socket->failure)
        socket->failure = cause;
    return -1;
}

static int switch_on(const struct ssh_socket *socket, int option)
{
    int on = 1;

    return setsockopt(socket->fd, IPPROTO_TCP, option, &on, sizeof(on));
}

static int open_stream(int family)
{
    return socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

int ssh_socket_open(struct ssh_socket *socket, const struct address *address, int port)
{
    struct sockaddr_storage peer;
    socklen_t size = address_to_socket(address, port, &peer);

    *socket = (struct ssh_socket){ .fd = open_stream(peer.ss_family) };
    if (socket->fd < 0 || switch_on(socket, TCP_NODELAY) < 0 ||
        (connect(socket->fd, (struct sockaddr *)&peer, size) < 0 && errno != EINPROGRESS))
        return fail(socket, errno);
    return 0;
}

static void note_round_trip(struct ssh_socket *socket)
{
    struct tcp_info info;
    socklen_t size = sizeof(info);

    if (getsockopt(socket->fd, IPPROTO_TCP, TCP_INFO, &info, &size) == 0)
        socket->round_trip = info.tcpi_rtt / 1e6;
}

int ssh_socket_connected(struct ssh_socket *socket)
{
    struct pollfd writable = { socket->fd, POLLOUT };
    socklen_t size = sizeof(int);
    int cause;

    if (socket->failure)
        return -1;
    if (poll(&writable, 1, 0) <= 0)
        return 0;
    if (getsockopt(socket->fd, SOL_SOCKET, SO_ERROR, &cause, &size) < 0)
        cause = errno;
    note_round_trip(socket);
    return cause ? fail(socket, cause) : 1;
}

int ssh_socket_flush(struct ssh_socket *socket)
{
    ssize_t sent;

    if (!socket->queue.length)
        return 0;
    sent = send(socket->fd, socket->queue.data, socket->queue.length, MSG_NOSIGNAL);
    if (sent < 0)
        return errno == EAGAIN || errno == EINTR ? 0 : fail(socket, errno);
    buffer_drop_front(&socket->queue, (size_t)sent);
    return 0;
}

bool ssh_socket_is_full(const struct ssh_socket *socket)
{
    return socket->queue.length >= QUEUE_TARGET;
}

bool ssh_socket_has_room(struct ssh_socket *socket)
{
    return !ssh_socket_is_full(socket) ||
           (ssh_socket_flush(socket) == 0 && !ssh_socket_is_full(socket));
}

bool ssh_socket_peek(const struct ssh_socket *socket, char *text, size_t size)
{
    ssize_t got = recv(socket->fd, text, size - 1, MSG_PEEK);

    text[got > 0 ? got : 0] = '\0';
    return got >= 0 || (errno != EAGAIN && errno != EINTR);
}

ssize_t ssh_socket_send(struct ssh_socket *socket, const void *bytes, size_t length)
{
    if (socket->fd < 0)
        return -EPIPE;
    if (socket->queue.length > QUEUE_LIMIT) {
        fail(socket, ENOBUFS);
        return -ENOBUFS;
    }
    buffer_add(&socket->queue, bytes, length);
    return (ssize_t)length;
}

ssize_t ssh_socket_receive(struct ssh_socket *socket, void *bytes, size_t length)
{
    ssize_t got;

    if (socket->fd < 0)
        return -EPIPE;
    if (!socket->budget)
        return -EAGAIN;
    got = recv(socket->fd, bytes, length < socket->budget ? length : socket->budget, 0);
    if (got > 0) {
        socket->budget -= (size_t)got;
        socket->received += (size_t)got;
        return got;
    }
    /* End of file and errors are hidden from libssh2, which would otherwise withhold the data
     * that arrived before them. */
    if (got == 0 || (errno != EAGAIN && errno != EINTR))
        fail(socket, got == 0 ? EPIPE : errno);
    socket->budget = 0;
    return -EAGAIN;
}

void ssh_socket_acknowledge(struct ssh_socket *socket)
{
    if (!socket->is_tunnel && switch_on(socket, TCP_QUICKACK) < 0)
        fail(socket, errno);
}

void ssh_socket_close(struct ssh_socket *socket)
{
    if (socket->fd >= 0)
        close(socket->fd);
    socket->fd = -1;
    buffer_free(&socket->queue);
}
