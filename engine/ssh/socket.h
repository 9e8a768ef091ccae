/* socket.h - the TCP connection under a libssh2 session.
 *
 * Everything that libssh2 sends is accepted whole into a queue. A partly sent packet would block
 * every other call on the session and, in libssh2 1.11.1, even freeing the session. */
#pragma once

#include <sys/types.h>

#include "common/address.h"
#include "common/buffer.h"

struct ssh_socket {
    int fd;              /* This is -1 when the socket is closed. */
    struct buffer queue; /* These bytes have not been given to the kernel yet. */
    size_t budget;       /* This many bytes may be read before other sessions get a turn. */
    size_t received;
    double round_trip; /* This is in seconds, measured on connecting; 0 if unknown. */
    bool is_tunnel;    /* The descriptor is one end of a socket pair, not TCP. */
    int failure;       /* This errno ended the connection; EPIPE if the peer closed it. */
};

/* Starts to connect. Returns 0, or -1 with "failure" set. */
int ssh_socket_open(struct ssh_socket *socket, const struct address *address, int port);

/* Returns 1 once connected, 0 while still connecting, or -1 with "failure" set. */
int ssh_socket_connected(struct ssh_socket *socket);

/* Sends as much of the queue as the kernel accepts. Returns 0, or -1 with "failure" set. */
int ssh_socket_flush(struct ssh_socket *socket);

/* Returns true if the queue is too long for more bulk data. */
bool ssh_socket_is_full(const struct ssh_socket *socket);

/* Copies what has arrived as a string, without taking it. Returns false if nothing has arrived and
 * the connection is still open. */
bool ssh_socket_peek(const struct ssh_socket *socket, char *text, size_t size);

/* Returns true if more bulk data may be queued. If the queue is long, it is flushed first. */
bool ssh_socket_has_room(struct ssh_socket *socket);

/* These implement libssh2's I/O callbacks. They return a byte count or a negative errno. */
ssize_t ssh_socket_send(struct ssh_socket *socket, const void *bytes, size_t length);
ssize_t ssh_socket_receive(struct ssh_socket *socket, void *bytes, size_t length);

/* Acknowledges received data at once. Call this before each wait, because a delayed ACK holds up
 * sshd's next packet for 40 ms. */
void ssh_socket_acknowledge(struct ssh_socket *socket);

void ssh_socket_close(struct ssh_socket *socket);
