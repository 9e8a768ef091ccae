/* ssh.h - runs commands on many nodes at once, as non-blocking SSH sessions on an event loop.
 *
 * Handlers are called only from the loop, never from within the functions below. */
#pragma once

#include <ev.h>

#include "common/error.h"
#include "common/strlist.h"
#include "common/wire/identity.h"
#include "engine/settings.h"
#include "engine/ssh/jump_list.h"

struct ssh_client;
struct ssh_session;

enum { SSH_NO_DEADLINE = 10 * 365 * 86400 }; /* This is ten years, in seconds. */

struct lookup_result;

struct ssh_target {
    const char *name;
    const char *qualified_name;        /* This may be NULL. */
    const char *address;               /* If this is NULL, the name is looked up. */
    const struct lookup_result *found; /* If this is set, the name has been looked up already. */
    const char *known_at;              /* If set, the host key is looked up under this address. */
    double timeout;                    /* If not 0, this shortens ssh.connect_timeout. */
    double delay;                      /* The session waits this many seconds before connecting. */
    const struct strlist *pending_hostkeys; /* If set, these go to trust_expect(). */
    const struct jump_list *jumps;          /* If NULL, the node is reached directly. */
    const struct diskless_keys *diskless;   /* This may be NULL. */
    bool is_booting; /* The caller asks the host for proof, so its key need not be known. */
};

enum ssh_ending {
    SSH_UNREACHABLE, /* The command was not started. */
    SSH_LOST,        /* The command was started, but how it ended is unknown. */
    SSH_EXITED,
    SSH_STOPPED, /* ssh_session_stop() was called. */
    SSH_UNTRIED, /* No service node could try the port (only without a command). */
};

struct ssh_handlers {
    void (*output)(void *context, const char *bytes, size_t length);
    void (*error_output)(void *context, const char *bytes, size_t length);

    /* This is the last call, and the session has already been freed. "how" describes the ending
     * and carries the failure code, if any. */
    void (*ended)(void *context, enum ssh_ending ending, const struct error *how);

    /* This is called whenever all input has been sent, and may send more. It may be NULL. */
    void (*wants_input)(void *context);
};

/* Loads the user's keys and the known hosts, or returns NULL with *err set. The settings must
 * outlive the client. Once all sessions have ended, free the result with ssh_client_free(),
 * which accepts NULL. */
struct ssh_client *ssh_client_create(struct ev_loop *loop, const struct settings *settings,
                                     struct error *err);
void ssh_client_free(struct ssh_client *client);

/* Lets the client spread its sessions over several threads. Call this before the first session.
 * The clients of one loop share the threads. Handlers may then run in any thread, but never two at
 * once, and only while the caller's thread is waiting in its loop or encrypting. */
void ssh_client_use_cores(struct ssh_client *client);

/* Appends warnings of what has happened since the last call: service nodes that were skipped in
 * favour of a later one, nodes that needed OpenSSH's ssh, and penalties that were waited out. */
void ssh_client_take_warnings(struct ssh_client *client, struct strlist *warnings);

/* Starts a session, which frees itself when it ends. The strings and the handlers must outlive
 * the session. If "command" is NULL, the session runs nothing, and ends with SSH_EXITED if the
 * port accepted the connection. It logs in only to an sshd that would otherwise give a penalty. */
struct ssh_session *ssh_session_start(struct ssh_client *client, const struct ssh_target *target,
                                      const char *command, const struct ssh_handlers *handlers,
                                      void *context);

/* Once the command is running, these return the host's key as "TYPE BASE64", which the caller
 * frees, and what that key proves. */
char *ssh_session_host_key(const struct ssh_session *session) NEVER_NULL;
enum proof ssh_session_proof(const struct ssh_session *session);

/* Sends bytes to the command's standard input once the command is running. The bytes are not
 * copied, and they replace any that are still unsent. */
void ssh_session_send(struct ssh_session *session, const char *bytes, size_t length);

/* Names the current activity for messages, as in "sending the job", and sets its deadline.
 * Regardless of the deadline, a session is lost when no data has moved for three times
 * ssh.connect_timeout. */
void ssh_session_expect(struct ssh_session *session, const char *activity, double seconds);

/* Turns on keepalives, so that a command that prints nothing does not time out as silent. */
void ssh_session_keep_alive(struct ssh_session *session);

/* Makes the session end with SSH_STOPPED in the loop's next iteration. */
void ssh_session_stop(struct ssh_session *session);

/* Returns the penalty that sshd gives, by default, for a session that has ended with this failure.
 * A caller that tries again by itself should pause for that long, so that none builds up. */
double ssh_penalty_seconds(enum failure failure);
