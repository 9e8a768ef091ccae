/* jump_host.h - reaches nodes through a service node's sshd, like OpenSSH's ProxyJump. This
 * header is private to engine/ssh.
 *
 * A node's session gets one end of a socket pair, called a tunnel, and is that tunnel's owner. A
 * jump connection is an SSH session with the service node, and relays many tunnels. libssh2 can
 * open only one tunnel at a time per session, and opening one to a dead node hangs, so more
 * connections are made when tunnels have to wait. Jump connections run on the client's main
 * event loop. */
#pragma once

#include "engine/ssh/session.h"

enum tunnel_state { TUNNEL_WAITING, TUNNEL_OPENING, TUNNEL_OPEN, TUNNEL_CLOSING, TUNNEL_GONE };

struct tunnel {
    struct jump_host *jump_host;
    struct jump_connection *connection; /* This is NULL while queued and once gone. */
    struct ssh_session *owner;          /* This is NULL after jump_host_release(). */
    enum tunnel_state state;
    char *host;
    int port;
    struct error failure; /* This is set if the service node failed or could not connect. */
    bool was_tried;       /* The service node has tried to connect to the node. */
    int owner_fd;         /* This is the owner's end until the owner takes it, or -1. */

    void *channel;
    ev_io io; /* This watches the connection's end of the socket pair. */
    bool readable;
    struct buffer up, down;
    struct tunnel *prev, *next;
};

struct jump_connection {
    struct jump_host *jump_host;
    struct ssh_session *session;
    struct tunnel *tunnels, *opening;
    size_t tunnel_count;
    ev_tstamp since; /* This is when the current open began, or the connection became idle. */
    bool is_ready;
    bool is_spent; /* An open was abandoned, so libssh2 cannot start another. */
    struct jump_connection *prev, *next;
};

/* Queues a tunnel to "host" and returns it; release it with jump_host_release(). The owner is
 * woken whenever the tunnel's state changes. With "has_fallback", the tunnel fails at once if
 * the service node has failed recently, so that the owner can try the next one. */
struct tunnel *jump_host_request(struct ssh_session *owner, const struct jump *jump,
                                 const char *host, bool has_fallback) NEVER_NULL;

/* Returns the time at which the tunnel's queue last advanced, or was excused from that because the
 * service node's sshd turns this host away. */
ev_tstamp jump_host_served_at(const struct tunnel *tunnel);

/* Gives up the owner's reference to the tunnel. Accepts NULL. */
void jump_host_release(struct tunnel *tunnel);

/* For jump_forward.c: marks the connection ready and, if it is free, gives it the next queued
 * tunnel. */
void jump_host_serve(struct jump_connection *connection);
/* For jump_forward.c: takes the tunnel off its connection or queue and wakes its owner. A tunnel
 * without an owner is freed. */
void jump_host_retire(struct tunnel *tunnel);

/* Closes all jump connections. Call this after every node's session has ended. */
void jump_hosts_free(struct ssh_client *client);
