/* session.h - the state machine of an SSH session. This header is private to engine/ssh.
 *
 * A session goes through the states in order. Each state has a function that does as much as it
 * can without blocking. session.c calls that function whenever the socket or the timer wakes the
 * session. */
#pragma once

#include <libssh2.h>

#include "engine/ssh/channel_ops.h"
#include "engine/ssh/client.h"
#include "engine/ssh/openssh/config.h"
#include "engine/ssh/socket.h"

#define P256_EXCHANGE "ecdh-sha2-nistp256"

enum { PRINCIPAL_KINDS = 4 };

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
    ev_tstamp not_before;     /* The next attempt must not start before this time. */
    ev_tstamp alarm;          /* The state's function also wants a call at this time. */
    ev_tstamp turned_away_at; /* sshd has been turning this host away since then, or it is 0. */
    ev_io io;
    ev_timer timer;
    bool stopped, keeps_alive;
    bool starts_over; /* The state has failed in a way that another connection mends. */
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

    enum openssh_hint hint;   /* Unless this is HINT_NONE, the session goes through ssh. */
    struct relay *relay;      /* A session has either this or "ssh". */
    struct gate_ticket place; /* This is held from connecting to the login. */
    struct gate_ticket turn;  /* This is held while a program of the session needs the CPU. */
    struct ssh_config config; /* This and "proxy" are only for ssh.transport = "openssh". */
    struct launched proxy;
    size_t principal; /* This says which of the node's names a certificate is checked for. */
    bool has_changed_principal;
    bool needs_agent; /* The node has refused the key files, which ssh offered alone. */

    LIBSSH2_SESSION *ssh;
    struct cleartext received; /* This is kept until the login. */
    struct buffer host_key;
    struct known_host_keys expected;
    struct key_verdict verdict;
    bool expects_by_guess; /* "expected" holds only examples of the likely key types. */
    bool guessed_wrong;    /* The guess was wrong, so the next attempt does the full search. */
    size_t first_offer, offers_tried;
    const struct private_key *signer; /* This key signs; NULL means that the agent does. */

    const struct channel_ops *channels;
    void *channel;
    bool renews_window_early; /* The server is one that needs little input in flight. */
    const char *input;
    size_t input_length;
    bool input_refused;
    unsigned long widest_window; /* This is the largest input window that sshd has offered. */
};

typedef enum ssh_progress ssh_state_f(struct ssh_session *session);

ssh_state_f session_resolve, session_connect; /* connect.c */
ssh_state_f session_handshake, session_login; /* login.c, which calls one of the next two pairs */
ssh_state_f session_handshake_libssh2, session_login_libssh2;       /* libssh2_login.c */
ssh_state_f session_handshake_openssh, session_login_openssh;       /* openssh_login.c */
ssh_state_f session_open, session_exec, session_run, session_close; /* channel.c */
ssh_state_f session_forward;                                        /* jump_forward.c */

/* Sends a keepalive if the session uses them and one is due. */
ssh_state_f session_probe;

/* One of these ends a login. The second takes "failure" as a further cause, if that is set. */
ssh_state_f session_logged_in, session_refuse_login;

void session_log_host_key(const struct ssh_session *session);

/* Returns what libssh2 offers to a server. The client owns the result. */
const struct algorithms *session_libssh2_algorithms(struct ssh_client *client);

/* Returns true if an sshd with this version line can give penalties. */
bool penalty_is_possible(const char *version);
/* Call this when sshd has dropped a connection at once. It returns true if sshd has said, now or on
 * an earlier attempt, that it turns this host away. */
bool penalty_is_in_force(struct ssh_session *session);
/* Sets "failure" to say so, and returns true if another attempt is within the time allowed. */
bool penalty_may_wait(struct ssh_session *session);
/* Call this once sshd has let the session in. */
void penalty_note_end(struct ssh_session *session);

/* Creates a session that starts in the loop's next iteration. The caller must set the handlers
 * before then. The session frees itself when it ends. */
struct ssh_session *session_create(struct ssh_client *client, struct ev_loop *loop,
                                   const struct ssh_target *target) NEVER_NULL;

/* Ends and frees the session at once, with SSH_STOPPED. Call this from outside its loop. */
void session_end_now(struct ssh_session *session);

/* Returns the service node that the session currently goes through, or NULL. */
const struct jump *session_jump(const struct ssh_session *session);

/* Returns true if the session only finds out whether the port is open. */
bool session_is_probe(const struct ssh_session *session);
bool session_is_diskless(const struct ssh_session *session);
bool session_uses_proxy(const struct ssh_session *session);
int session_port(const struct ssh_session *session);

/* Reads from the node as ssh_socket_receive() does, and keeps the handshake's bytes. */
ssize_t session_receive(struct ssh_session *session, void *bytes, size_t length);

/* Makes the watcher wait for these events, or for none. Its callback must be session_on_io(). */
void session_watch(struct ssh_session *session, ev_io *io, int fd, int events);
void session_on_io(struct ev_loop *loop, ev_io *io, int events);

/* Gives the current activity its whole time again. */
void session_restart_deadline(struct ssh_session *session);

/* Makes the loop call the current state's function again. */
void session_wake(struct ssh_session *session);

/* Closes the connection and leaves the session ready to open another. */
void session_disconnect(struct ssh_session *session);

/* Converts the result of a libssh2 call or a channel operation into progress, and sets "failure" on
 * an error. */
enum ssh_progress session_check(struct ssh_session *session, int result);

#define session_fail(session, name, ...)                                                           \
    (error_named(&(session)->failure, ERR_SYSTEM, name, __VA_ARGS__), PROGRESS_FAILED)

/* Makes the session connect to the same address again. The text is for the debug log. */
#define session_start_over(session, ...)                                                           \
    ((session)->starts_over = true, session_fail(session, FAIL_OTHER, __VA_ARGS__))
