/* channel.h - the two ends of an SSH session, which one railyard-node can hand to another. */
#pragma once

#include "common/wire/event.h"
#include "postscripts/system/frames.h"

struct channel {
    int input, output; /* -1 when closed */
    int owner_socket; /* to the process whose session it is, which waits until this closes; or -1 */
    struct frame_reader reader;
};

int channel_send(const struct channel *channel, const struct event *event);

/* The frame is valid until the next call. */
int channel_read(struct channel *channel, double deadline, struct frame *frame, struct error *err);

void channel_close(struct channel *channel);

/* Returns a socket on which channels can be offered. */
int channel_listen(struct error *err);

/* Takes one offer. *since is when the process behind it started. The caller frees the token; it is
 * NULL if no sound offer came by the deadline. */
char *channel_accept(int socket, double deadline, struct channel *channel, double *since);

/* Offers the channel to the run that listens, and waits until that has done with it. */
int channel_hand_over(const struct channel *channel, const char *token, double since,
                      struct error *err);
