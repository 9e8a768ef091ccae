#include "postscripts/network/kernel/request.h"

#include <errno.h>
#include <netlink/netlink.h>
#include <poll.h>
#include <string.h>

#include <linux/ip.h>

#include "common/clock.h"
#include "postscripts/network/kernel/raw_nlmsg.h"

const int tunable_attributes[TUNABLE_COUNT] = {
    [TUNABLE_ARP_IGNORE] = IPV4_DEVCONF_ARP_IGNORE,
    [TUNABLE_ARP_ANNOUNCE] = IPV4_DEVCONF_ARP_ANNOUNCE,
    [TUNABLE_RP_FILTER] = IPV4_DEVCONF_RP_FILTER,
};

struct netlink {
    struct nl_sock *requests;
    struct nl_sock *events; /* NULL until the first wait */
    struct raw_nlmsgs raw_messages;
};

struct netlink_reply {
    answer_f *answer;
    void *context;
    int error;
    char explanation[200];
};

static struct nl_sock *open_socket(struct error *err)
{
    struct nl_sock *socket = nl_socket_alloc();
    int result = socket ? nl_connect(socket, NETLINK_ROUTE) : -NLE_NOMEM;

    if (result == 0)
        return socket;
    error_set(err, ERR_SYSTEM, "cannot open a netlink socket: %s", nl_geterror(result));
    nl_socket_free(socket);
    return NULL;
}

struct netlink *netlink_open(struct error *err)
{
    struct nl_sock *socket = open_socket(err);
    struct netlink *netlink;
    int on = 1;

    if (!socket)
        return NULL;
    /* This may fail on an old kernel, which then only gives shorter error messages. */
    (void)setsockopt(nl_socket_get_fd(socket), SOL_NETLINK, NETLINK_EXT_ACK, &on, sizeof(on));
    nl_socket_disable_auto_ack(socket);
    netlink = xcalloc(1, sizeof(*netlink));
    netlink->requests = socket;
    return netlink;
}

void netlink_close(struct netlink *netlink)
{
    if (!netlink)
        return;
    nl_socket_free(netlink->requests);
    nl_socket_free(netlink->events);
    raw_nlmsgs_free(&netlink->raw_messages);
    free(netlink);
}

struct raw_nlmsgs *request_raw_nlmsgs(struct netlink *netlink)
{
    return &netlink->raw_messages;
}

struct nl_msg *request_new(int type, int flags, const void *header, size_t size)
{
    struct nl_msg *request = nlmsg_alloc_simple(type, flags);

    if (!request || nlmsg_append(request, (void *)header, size, NLMSG_ALIGNTO) < 0)
        out_of_memory();
    return request;
}

static int on_answer(struct nl_msg *message, void *context)
{
    const struct netlink_reply *reply = context;

    if (reply->answer)
        reply->answer(nlmsg_hdr(message), reply->context);
    return NL_OK;
}

/* Records the kernel's error. Its explanation, if there is one, follows the copy of our request. */
static int on_error(struct sockaddr_nl *sender, struct nlmsgerr *error, void *context)
{
    struct nlmsghdr *header = (struct nlmsghdr *)((char *)error - NLMSG_HDRLEN);
    int copied = header->nlmsg_flags & NLM_F_CAPPED ? 0 : nlmsg_datalen(&error->msg);
    const struct nlattr *words = NULL;
    struct netlink_reply *reply = context;

    (void)sender;
    reply->error = -error->error;
    if (header->nlmsg_flags & NLM_F_ACK_TLVS)
        words = nlmsg_find_attr(header, (int)sizeof(*error) + copied, NLMSGERR_ATTR_MSG);
    if (words)
        nla_strlcpy(reply->explanation, words, sizeof(reply->explanation));
    return NL_STOP;
}

static int exchange(struct nl_sock *socket, struct nl_msg *request, struct netlink_reply *reply)
{
    struct nl_cb *callbacks = nl_cb_alloc(NL_CB_DEFAULT);
    int result;

    if (!callbacks || nl_cb_set(callbacks, NL_CB_VALID, NL_CB_CUSTOM, on_answer, reply) < 0 ||
        nl_cb_err(callbacks, NL_CB_CUSTOM, on_error, reply) < 0)
        out_of_memory();
    result = nl_send_auto(socket, request);
    if (result >= 0)
        result = nl_recvmsgs(socket, callbacks);
    nl_cb_put(callbacks);
    return result;
}

/* Turns an error of libnl into an errno. EOPNOTSUPP comes this way under qemu-user, which refuses a
 * request that it cannot translate as soon as it is sent. */
static int errno_of(int result)
{
    return result == -NLE_DUMP_INTR ? EINTR : result == -NLE_OPNOTSUPP ? EOPNOTSUPP : EIO;
}

int request_send(struct netlink *netlink, struct nl_msg *request, answer_f *answer, void *context,
                 struct error *err)
{
    struct netlink_reply reply = { answer, context };
    int result = exchange(netlink->requests, request, &reply);

    nlmsg_free(request);
    if (result >= 0)
        return 0;
    if (*reply.explanation)
        error_set(err, ERR_SYSTEM, "%s (%s)", strerror(reply.error), reply.explanation);
    else
        error_set(err, ERR_SYSTEM, "%s", reply.error ? strerror(reply.error) : nl_geterror(result));
    errno = reply.error ? reply.error : errno_of(result);
    return -1;
}

static int subscribe(struct netlink *netlink, struct error *err)
{
    int result;

    netlink->events = open_socket(err);
    if (!netlink->events)
        return -1;
    result = nl_socket_add_memberships(netlink->events, RTNLGRP_LINK, RTNLGRP_IPV6_IFADDR, 0);
    if (result < 0)
        return error_set(err, ERR_SYSTEM, "cannot watch the links: %s", nl_geterror(result));
    return 0;
}

int netlink_wait(struct netlink *netlink, double deadline, struct error *err)
{
    struct pollfd events = { .events = POLLIN };
    char byte;

    if (!netlink->events)
        return subscribe(netlink, err);
    events.fd = nl_socket_get_fd(netlink->events);
    if (poll(&events, 1, clock_milliseconds_until(deadline)) < 0 && errno != EINTR)
        return error_errno(err, "cannot wait for the links");
    /* Discard the events. The caller reads the whole state again, so their content does not
     * matter. */
    while (recv(events.fd, &byte, 1, MSG_DONTWAIT) >= 0 || errno == ENOBUFS)
        continue;
    return 0;
}
