#include "common/pass_fd.h"

#include <errno.h>
#include <stdalign.h>
#include <string.h>
#include <sys/socket.h>

struct fd_message {
    char byte;
    struct iovec part;
    alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
    struct msghdr header;
};

static void prepare(struct fd_message *message)
{
    *message = (struct fd_message){ .part = { &message->byte, 1 },
                                    .header = { .msg_iov = &message->part,
                                                .msg_iovlen = 1,
                                                .msg_control = message->control,
                                                .msg_controllen = sizeof(message->control) } };
}

int pass_fd_send(int socket, int fd)
{
    struct fd_message message;
    struct cmsghdr *rights = (struct cmsghdr *)message.control;

    prepare(&message);
    rights->cmsg_len = CMSG_LEN(sizeof(fd));
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(rights), &fd, sizeof(fd));
    return sendmsg(socket, &message.header, MSG_NOSIGNAL) < 0 ? -1 : 0;
}

int pass_fd_receive(int socket)
{
    struct fd_message message;
    const struct cmsghdr *rights;
    int fd;

    prepare(&message);
    if (recvmsg(socket, &message.header, MSG_CMSG_CLOEXEC) < 0)
        return -1;
    rights = CMSG_FIRSTHDR(&message.header);
    if (!rights || rights->cmsg_type != SCM_RIGHTS || rights->cmsg_len != CMSG_LEN(sizeof(fd))) {
        errno = EBADMSG;
        return -1;
    }
    memcpy(&fd, CMSG_DATA(rights), sizeof(fd));
    return fd;
}
