/* session.h - the state machine of an SSH session. This header is private to engine/ssh.
 *
 * A session goes through the states in order. Each state has a function that does as much as it
 * can without blocking. session.c calls that function whenever the socket or the timer wakes the
 * session. */
#pragma once

#include <libssh2.h>

#include "engine/ssh/client.h"
#include "engine/ssh/socket.h"

enum ssh_state {
    SSH_STATE_RESOLVE,
    SSH_STATE_CONNECT,
    SSH_STATE_HANDSHAKE,
    SSH_STATE_LOGIN,
    SSH_STATE_OPEN,
    SSH_STATE_EXEC,
    SSH_STATE_RUN,
    SSH_STATE_CLOSE,
    /* A connection to a service node enters this state after the login; see jump_host.h. */
    SSH_STATE_FORWARD,
    SSH_STATE_COUNT,
};

enum ssh_progress {
    PROGRESS_WAIT,
    PROGRESS_NEXT,
    PROGRESS_FAILED, /* The session's "failure" gives the reason. */
};

struct ssh_session {
    struct ssh_client *client;
    struct ev_loop *loop;
    struct ssh_target target;
    struct host host;
    const char *command;
    const struct ssh_handlers *handlers;
    void *context;

    enum ssh_state state;
    const char *activity;
    ev_tstamp began, deadline; /* These apply to the current activity. */
    ev_tstamp last_moved;
    ev_tstamp not_before; /* The next attempt must not start before this time. */
    ev_io io;
    ev_timer timer;
    bool stopped, keeps_alive;
    struct error failure;

    struct lookup *lookup;
    struct lookup_result found;
    size_t address; /* This is the index in "found" of the address being tried. */
    struct address_text address_text;
    unsigned attempts;
    struct ssh_socket socket;
    size_t jump;           /* This is the index in target.jumps being tried. */
    struct pairs given_up; /* This maps each service node that failed to the reason. */
    struct tunnel *tunnel;
    bool awaits_open;                   /* The service node has begun to connect. */
    struct jump_connection *connection; /* This is set if the session is a jump connection. */

    LIBSSH2_SESSION *ssh;
    struct known_host_keys expected;
    struct key_verdict verdict;
    bool expects_by_guess; /* "expected" holds only examples of the likely key types. */
    bool guessed_wrong;    /* The guess was wrong, so the next attempt does the full search. */
    size_t first_offer, offers_tried;
    const struct private_key *signer; /* This key signs; NULL means that the agent does. */

    LIBSSH2_CHANNEL *channel;
    const char *input;
    size_t input_length;
    bool input_refused;
    unsigned long widest_window; /* This is the largest input window that sshd has offered. */
};

typedef enum ssh_progress ssh_state_f(struct ssh_session *session);

ssh_state_f session_resolve, session_connect;                       /* connect.c */
ssh_state_f session_handshake, session_login;                       /* login.c */
ssh_state_f session_open, session_exec, session_run, session_close; /* channel.c */
ssh_state_f session_forward;                                        /* jump_forward.c */

/* Sends a keepalive if the session uses them and one is due. */
ssh_state_f session_probe;

/* Creates a session that starts in the loop's next iteration. The caller must set the handlers
 * before then. The session frees itself when it ends. */
struct ssh_session *session_create(struct ssh_client *client, struct ev_loop *loop,
                                   const struct ssh_target *target) NEVER_NULL;

/* Ends and frees the session at once, with SSH_STOPPED. Call this from outside its loop. */
void session_end_now(struct ssh_session *session);

/* Returns the service node that the session currently goes through, or NULL. */
const struct jump *session_jump(const struct ssh_session *session);

/* Makes the loop call the current state's function again. */
void session_wake(struct ssh_session *session);

/* Closes the connection and leaves the session ready to open another. */
void session_disconnect(struct ssh_session *session);

/* Converts the result of a libssh2 call into progress, and sets "failure" on an error. */
enum ssh_progress session_check(struct ssh_session *session, int result);

#define session_fail(session, name, ...)                                                           \
    (error_named(&(session)->failure, ERR_SYSTEM, name, __VA_ARGS__), PROGRESS_FAILED)
