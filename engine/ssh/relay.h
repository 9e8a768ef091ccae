/* relay.h - carries a session through OpenSSH's ssh, for a node that libssh2 cannot reach. This
 * header is private to engine/ssh.
 *
 *     node <--- socket ---> relay <--- wire ---> ssh      encrypted
 *                           relay <-- control -> ssh      the channels
 *
 * The session connects as it does for libssh2, so it has the same addresses, service nodes,
 * deadlines and failures. The host key passes through the relay before ssh sees it. trust.h judges
 * it there, and ssh is then told to accept that key and no other. */
#pragma once

#include "engine/ssh/openssh/master.h"
#include "engine/ssh/openssh/mux.h"
#include "engine/ssh/session.h"

struct relay {
    struct master master;
    struct mux mux;
    struct mux_channel *opening;
    ev_io wire_io, program_io;
    struct buffer down;    /* These bytes from the node have not been given to ssh yet. */
    struct cleartext sent; /* This is the start of what ssh has sent. */
    bool login_is_reported, has_ended, is_broken;
    bool node_spoke_last; /* ssh has sent nothing since the node's last bytes. */

    /* These belong to openssh_login.c. */
    size_t key_files;
    bool omits_agent, has_limited_exchange, is_key_checked, is_certified;
};

/* Gives the session a relay whose ssh is not started yet. */
void relay_create(struct ssh_session *session);
/* Kills ssh. It does nothing if the session has no relay. */
void relay_free(struct ssh_session *session);

/* Call these three in order, with the state's work between the first two. The work thus sees the
 * node's bytes before ssh does. relay_watch() returns the events to await on the node's socket. */
void relay_receive(struct ssh_session *session);
void relay_send(struct ssh_session *session);
int relay_watch(struct ssh_session *session);

/* Returns true while ssh runs. After the node has closed the connection, ssh may still hold its
 * last output. */
bool relay_is_running(const struct relay *relay);
