/* session.h - the inside of a session. Private to this folder.
 *
 * A session goes through the phases in order. Each has a function that does what it can without
 * blocking; session.c calls it whenever the socket or the timer wakes the session. */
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
    SSH_STATE_FORWARD, /* follows the login of a link to a service node; see jump_host.h */
    SSH_STATE_COUNT,
};

enum ssh_progress {
    PROGRESS_WAIT,
    PROGRESS_NEXT,
    PROGRESS_FAILED, /* "failure" says why */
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
    ev_tstamp began, deadline; /* of the activity */
    ev_tstamp last_moved;
    ev_tstamp not_before; /* the pause before another attempt */
    ev_io io;
    ev_timer timer;
    bool stopped, keeps_alive;
    struct error failure;

    struct lookup *lookup;
    struct lookup_result found;
    size_t address; /* which of those found */
    struct address_text address_text;
    unsigned attempts;
    struct ssh_socket socket;
    size_t jump;           /* which of the target's */
    struct pairs given_up; /* those before it, and why */
    struct tunnel *tunnel;
    bool awaits_open;                   /* the service node has begun to connect */
    struct jump_connection *connection; /* if it is one */

    LIBSSH2_SESSION *ssh;
    struct known_host_keys expected;
    bool expects_by_guess; /* those only stand for the likely types of key */
    bool guessed_wrong;    /* so the next connection finds the entries first */
    size_t first_offer, offers_tried;
    const struct private_key *signer; /* of the current offer; NULL for the agent */

    LIBSSH2_CHANNEL *channel;
    const char *input;
    size_t input_length;
    bool input_refused;
    unsigned long widest_window; /* that sshd has offered for the input */
};

typedef enum ssh_progress ssh_state_f(struct ssh_session *session);

ssh_state_f session_resolve, session_connect;                       /* connect.c */
ssh_state_f session_handshake, session_login;                       /* login.c */
ssh_state_f session_open, session_exec, session_run, session_close; /* channel.c */
ssh_state_f session_forward;                                        /* jump_forward.c */

/* Asks sshd for a sign of life, if the session keeps alive and it is time. */
ssh_state_f session_probe;

/* It begins at the loop's next turn, by when it needs its handlers. */
struct ssh_session *session_create(struct ssh_client *client, struct ev_loop *loop,
                                   const struct ssh_target *target) NEVER_NULL;

/* Ends it as stopped, from outside its loop. */
void session_end_now(struct ssh_session *session);

/* The service node that it goes through now, or NULL. */
const struct jump *session_jump(const struct ssh_session *session);

/* Has the loop call the current phase again. */
void session_wake(struct ssh_session *session);

/* Drops the connection, and leaves the session ready to make another. */
void session_disconnect(struct ssh_session *session);

/* Turns the result of a libssh2 call into progress. */
enum ssh_progress session_check(struct ssh_session *session, int result);

#define session_fail(session, name, ...)                                                           \
    (error_named(&(session)->failure, ERR_SYSTEM, name, __VA_ARGS__), PROGRESS_FAILED)
