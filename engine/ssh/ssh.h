/* ssh.h - commands on many nodes at once: non-blocking SSH sessions on one event loop.
 * Handlers are called only from the loop, never from within the calls below. */
#pragma once

#include <ev.h>

#include "common/error.h"
#include "common/strlist.h"
#include "engine/settings.h"
#include "engine/ssh/jump_list.h"

struct ssh_client;
struct ssh_session;

enum { SSH_NO_DEADLINE = 10 * 365 * 86400 }; /* in seconds */

struct ssh_target {
    const char *name;
    const char *qualified_name; /* or NULL */
    const char *address;        /* NULL: look up the name */
    const char *known_at;       /* NULL, or the address under which its host key is known */
    double timeout;             /* 0, or a shorter limit than ssh.connect_timeout */
    double delay;               /* seconds before it connects */
    const struct strlist *pending_hostkeys; /* NULL, or as for trust_expect() */
    const struct jump_list *jumps;          /* NULL: it is reached directly */
    const char *image;  /* NULL, or the name under which its image's keys are known */
    bool needs_own_key; /* no image's key will do, even if it is known as the node's */
};

enum ssh_ending {
    SSH_UNREACHABLE, /* the command was not started */
    SSH_LOST,        /* it was, but how it ended is not known */
    SSH_EXITED,
    SSH_STOPPED, /* by ssh_session_stop() */
    SSH_UNTRIED, /* only without a command: no service node could be asked */
};

struct ssh_handlers {
    void (*output)(void *context, const char *bytes, size_t length);
    void (*error_output)(void *context, const char *bytes, size_t length);

    /* The last call; the session is gone. "how" says what happened, and names it if it failed. */
    void (*ended)(void *context, enum ssh_ending ending, const struct error *how);

    /* Called whenever all that was sent has gone; it may send more. May be NULL. */
    void (*wants_input)(void *context);
};

/* Loads the keys and the known hosts. The settings must outlive the client.
 * Release the result with ssh_client_free(), which accepts NULL, once all sessions have ended. */
struct ssh_client *ssh_client_create(struct ev_loop *loop, const struct settings *settings,
                                     struct error *err);
void ssh_client_free(struct ssh_client *client);

/* Lets many sessions spread over threads; call it before the first, and for one client of a loop.
 * Handlers may then be called in any of them, but never two at once, and only while the caller's
 * thread waits in its loop or encrypts. */
void ssh_client_use_cores(struct ssh_client *client);

/* Appends a line for each service node for which a later one has stood in since the last call. */
void ssh_client_take_warnings(struct ssh_client *client, struct strlist *warnings);

/* The texts and the handlers must outlive the session. Without a command it only connects, and
 * ends with SSH_EXITED if the port took the connection. */
struct ssh_session *ssh_session_start(struct ssh_client *client, const struct ssh_target *target,
                                      const char *command, const struct ssh_handlers *handlers,
                                      void *context);

/* Sends to the command's standard input, once that runs. The bytes are not copied, and they replace
 * any that are still unsent. */
void ssh_session_send(struct ssh_session *session, const char *bytes, size_t length);

/* Names what the command is doing, as in "sending the job", and gives that a deadline. Apart from
 * it, a session is lost after three times ssh.connect_timeout in which nothing moved. */
void ssh_session_expect(struct ssh_session *session, const char *activity, double seconds);

/* For a command that may say nothing: sshd is asked for a sign of life instead. */
void ssh_session_keep_alive(struct ssh_session *session);

void ssh_session_stop(struct ssh_session *session);
