/* mux.h - opens channels through a running ssh, on its control socket.
 *
 * In the "proxy" mode of OpenSSH's PROTOCOL.mux, that socket carries the channel messages of RFC
 * 4254 unencrypted. One ssh can thus run a command or hold many tunnels, and an exit status, a
 * signal or a refusal arrives as such and not as a message for people. This module does no I/O. */
#pragma once

#include <sys/types.h>

#include "engine/ssh/encoding/ssh_buf.h"

enum mux_answer { MUX_PENDING, MUX_GRANTED, MUX_REFUSED };

/* Callers may read the first group of members. */
struct mux_channel {
    enum mux_answer opened, executed;
    bool is_prohibited; /* The open was refused by sshd's settings. */
    bool is_closed;     /* The node has closed the channel. */
    uint32_t window;    /* The node accepts this many more bytes. */
    int status;
    char *signal; /* This signal has ended the command, or it is NULL. */

    uint32_t id, peer_id, largest_packet, unacknowledged;
    struct buffer streams[2];
    bool has_eof, has_asked, has_sent_close;
    struct mux_channel *prev, *next;
};

struct mux {
    struct buffer out; /* The caller sends these bytes to ssh, and drops them. */
    bool is_full;      /* A write was put off until "out" is shorter. The caller clears this. */

    struct buffer in;
    unsigned greetings;
    uint32_t next_id;
    struct mux_channel *channels;
};

/* Queues the greeting. Release the struct and its remaining channels with mux_free(), which also
 * accepts a zeroed one. */
void mux_init(struct mux *mux);
void mux_free(struct mux *mux);

/* Takes bytes from ssh. Returns false if they break the protocol. */
bool mux_receive(struct mux *mux, const void *bytes, size_t length);

/* Asks for a tunnel to that host and port or, if "host" is NULL, for a session. */
struct mux_channel *mux_open(struct mux *mux, const char *host, int port) NEVER_NULL;

/* The following need a channel whose open was granted. mux_exec() and mux_close() may be repeated
 * while the caller waits for "executed" or "is_closed". */
void mux_exec(struct mux *mux, struct mux_channel *channel, const char *command);
void mux_close(struct mux *mux, struct mux_channel *channel);

/* These return the number of bytes moved, which may be 0. */
size_t mux_read(struct mux *mux, struct mux_channel *channel, bool from_stderr, void *bytes,
                size_t size);
size_t mux_write(struct mux *mux, struct mux_channel *channel, const void *bytes, size_t length);

/* Returns true once the node has sent all its output, and all of that has been read. */
bool mux_is_at_end(const struct mux_channel *channel);

/* Frees a channel that is closed or was refused. */
void mux_release(struct mux *mux, struct mux_channel *channel);
