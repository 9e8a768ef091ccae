/* request.h - sends a netlink request and reads its answers. Only the files of this directory use
 * it. */
#pragma once

#include <linux/rtnetlink.h>

#include "postscripts/network/kernel/netlink.h"
#include "postscripts/network/netlink/attributes.h"

/* The position of each tunable in a link's IFLA_INET_CONF. */
extern const int tunable_attributes[TUNABLE_COUNT];

/* FRA_PROTOCOL and RTA_NH_ID, which older headers lack. */
enum { RULE_PROTOCOL = 21, NEXTHOP_OBJECT = 30 };

struct raw_nlmsgs *request_raw_nlmsgs(struct netlink *netlink);

typedef void answer_f(struct nlmsghdr *answer, void *context);

struct nl_msg *request_new(int type, int flags, const void *header, size_t size) NEVER_NULL;

/* Sends the request, frees it, and calls "answer", unless that is NULL, for each message of the
 * reply. On failure errno is set; EINTR means that the kernel's state changed during a dump. */
int request_send(struct netlink *netlink, struct nl_msg *request, answer_f *answer, void *context,
                 struct error *err);
