/* jump_host.h - connections through a service node's sshd. Private to this folder.
 *
 * A node's session gets one end of a socket pair: its tunnel. A link, which is an SSH session with
 * the service node, relays many tunnels. libssh2 can open only one at a time on a session, and an
 * open to a dead node hangs; so when tunnels have to wait, further links are made.
 * Links run on the client's own loop. */
#pragma once

#include "engine/ssh/session.h"

enum tunnel_state { TUNNEL_WAITING, TUNNEL_OPENING, TUNNEL_OPEN, TUNNEL_CLOSING, TUNNEL_GONE };

struct tunnel {
    struct jump_host *jump_host;
    struct jump_connection *connection; /* NULL while it waits, and once it is gone */
    struct ssh_session *owner;          /* NULL once it has let go */
    enum tunnel_state state;
    char *host;
    struct error failure; /* if the service node is to blame, or could not connect */
    bool was_tried;       /* the service node has tried to connect */
    int owner_fd;         /* until the owner takes it, else -1 */

    LIBSSH2_CHANNEL *channel;
    ev_io io; /* on the link's end */
    bool readable;
    struct buffer up, down;
    struct tunnel *prev, *next;
};

struct jump_connection {
    struct jump_host *jump_host;
    struct ssh_session *session;
    struct tunnel *tunnels, *opening;
    size_t tunnel_count;
    ev_tstamp since; /* the open began, or the link fell idle */
    bool is_ready;
    bool is_spent; /* an open was given up, and libssh2 can begin no other */
    struct jump_connection *prev, *next;
};

/* The session is woken whenever the tunnel's state changes. With "has_choice", a service node that
 * has failed lately is passed over at once. */
struct tunnel *jump_host_request(struct ssh_session *owner, const struct jump *jump,
                                 const char *host, bool has_choice) NEVER_NULL;

/* When the queue that the tunnel waits in last moved. */
ev_tstamp jump_host_served_at(const struct tunnel *tunnel);

/* Accepts NULL. */
void jump_host_release(struct tunnel *tunnel);

/* For jump_forward.c: the link can open a tunnel; and, the tunnel is no longer the link's. */
void jump_host_serve(struct jump_connection *connection);
void jump_host_retire(struct tunnel *tunnel);

/* Ends all links, once no node's session is left. */
void jump_hosts_free(struct ssh_client *client);
