/* channel.h - the input and output of an SSH session, and a way to pass them to another
 * railyard-node process.
 *
 * The watchdog needs this: after a risky change the management node logs in again, and the new
 * process hands its session to the run that is waiting for confirmation. */
#pragma once

#include "common/wire/event.h"
#include "postscripts/system/frames.h"

struct channel {
    int input, output; /* Each is -1 when closed. */
    /* This socket leads to the process that handed the session over, which waits until it is
     * closed. It is -1 for the process's own session. */
    int owner_socket;
    struct frame_reader reader;
};

int channel_send(const struct channel *channel, const struct event *event);

/* Reads the next frame, which is valid until the next call. */
int channel_read(struct channel *channel, double deadline, struct frame *frame, struct error *err);

void channel_close(struct channel *channel);

/* Returns a listening socket on which other processes can hand over their channels, or -1. */
int channel_listen(struct error *err);

/* Accepts one channel, and returns the token that came with it, which the caller frees. *since is
 * set to the time at which the sending process started. Returns NULL if no valid channel arrived by
 * the deadline. */
char *channel_accept(int socket, double deadline, struct channel *channel, double *since);

/* Passes the channel to the run that is listening, and waits until that run has finished with
 * it. */
int channel_hand_over(const struct channel *channel, const char *token, double since,
                      struct error *err);
