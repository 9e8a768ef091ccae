/* channel_ops.h - the channels of a session that has logged in, whether libssh2 or OpenSSH's ssh
 * carries them. This header is private to engine/ssh.
 *
 * Both tables follow libssh2's rules: a result below 0 is one of its error codes, and a call that
 * returns LIBSSH2_ERROR_EAGAIN must be repeated with the same arguments. read() and write() touch
 * only their session, and may be called without the lock. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct ssh_session;

struct channel_ops {
    /* Opens a tunnel to that host and port or, if "host" is NULL, a channel for a command. Only one
     * open may be under way. A refusal is LIBSSH2_ERROR_CHANNEL_FAILURE, and *is_prohibited then
     * says whether sshd's settings are the cause. */
    int (*open)(struct ssh_session *session, const char *host, int port, void **channel,
                bool *is_prohibited);
    int (*exec)(struct ssh_session *session, void *channel, const char *command);

    ssize_t (*read)(struct ssh_session *session, void *channel, bool from_stderr, char *bytes,
                    size_t size);
    ssize_t (*write)(struct ssh_session *session, void *channel, const char *bytes, size_t length);
    unsigned long (*window)(void *channel); /* The node accepts this many more bytes. */
    bool (*is_at_end)(void *channel);

    /* Closes a command's channel. If a signal has ended the command, *signal is its name, which the
     * caller frees. */
    int (*finish)(struct ssh_session *session, void *channel, int *status, char **signal);
    int (*release)(struct ssh_session *session, void *channel); /* Closes and frees a tunnel. */

    int (*keep_alive)(struct ssh_session *session);
    const char *(*last_error)(const struct ssh_session *session); /* This may return NULL. */
};

extern const struct channel_ops libssh2_channels, openssh_channels;
