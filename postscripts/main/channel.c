#include "postscripts/main/channel.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

/* The socket is in a directory that only root can enter. */
static const struct sockaddr_un socket_address = { AF_UNIX, WIRE_NODE_DIR "/guard" };

struct handover {
    double since;
    char token[64];
};

union descriptors {
    struct cmsghdr header;
    char space[CMSG_SPACE(2 * sizeof(int))];
};

int channel_send(const struct channel *channel, const struct event *event)
{
    return frames_send(channel->output, event);
}

int channel_read(struct channel *channel, double deadline, struct frame *frame, struct error *err)
{
    return frames_read(&channel->reader, channel->input, deadline, frame, err);
}

void channel_close(struct channel *channel)
{
    const int fds[] = { channel->input, channel->output, channel->owner_socket };

    for (size_t i = 0; i < ARRAY_LENGTH(fds); i++)
        /* The next file opened would otherwise become a standard stream. */
        if (fds[i] > STDERR_FILENO)
            close(fds[i]);
    buffer_free(&channel->reader.received);
    *channel = (struct channel){ -1, -1, -1 };
}

int channel_listen(struct error *err)
{
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);

    if (fd >= 0 && (unlink(socket_address.sun_path) == 0 || errno == ENOENT) &&
        bind(fd, (const struct sockaddr *)&socket_address, sizeof(socket_address)) == 0 &&
        listen(fd, 64) == 0)
        return fd;
    error_errno(err, "cannot listen at %s", socket_address.sun_path);
    if (fd >= 0)
        close(fd);
    return -1;
}

char *channel_accept(int socket, double deadline, struct channel *channel, double *since)
{
    struct handover handover = { 0 };
    union descriptors control = { 0 };
    struct iovec content = { &handover, sizeof(handover) };
    struct msghdr message = { .msg_iov = &content,
                              .msg_iovlen = 1,
                              .msg_control = &control,
                              .msg_controllen = sizeof(control) };
    int fds[2];

    *channel = (struct channel){
        -1, -1, frames_await(socket, deadline) ? accept4(socket, NULL, NULL, SOCK_CLOEXEC) : -1
    };
    if (channel->owner_socket < 0 || !frames_await(channel->owner_socket, deadline) ||
        recvmsg(channel->owner_socket, &message, MSG_CMSG_CLOEXEC) != sizeof(handover) ||
        control.header.cmsg_len != CMSG_LEN(sizeof(fds))) {
        channel_close(channel);
        return NULL;
    }
    memcpy(fds, CMSG_DATA(&control.header), sizeof(fds));
    channel->input = fds[0];
    channel->output = fds[1];
    *since = handover.since;
    return xstrndup(handover.token, sizeof(handover.token));
}

int channel_hand_over(const struct channel *channel, const char *token, double since,
                      struct error *err)
{
    const int fds[] = { channel->input, channel->output };
    struct handover handover = { since };
    union descriptors control = { { CMSG_LEN(sizeof(fds)), SOL_SOCKET, SCM_RIGHTS } };
    struct iovec content = { &handover, sizeof(handover) };
    struct msghdr message = { .msg_iov = &content,
                              .msg_iovlen = 1,
                              .msg_control = &control,
                              .msg_controllen = sizeof(control) };
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0), result = 0;
    char nothing;

    snprintf(handover.token, sizeof(handover.token), "%s", token);
    memcpy(CMSG_DATA(&control.header), fds, sizeof(fds));
    if (fd < 0 ||
        connect(fd, (const struct sockaddr *)&socket_address, sizeof(socket_address)) < 0 ||
        sendmsg(fd, &message, 0) < 0)
        result = error_errno(err, "cannot reach the run that was changing the network");
    while (result == 0 && read(fd, &nothing, 1) < 0 && errno == EINTR)
        continue;
    if (fd >= 0)
        close(fd);
    return result;
}
