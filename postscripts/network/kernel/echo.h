/* echo.h - sends ICMP echo requests to many hosts at once, through one link and no other. */
#pragma once

#include "postscripts/network/model/net_state.h"

enum echo_result {
    ECHO_LOST,
    ECHO_SMALL_ONLY, /* the host answers, but not to a packet of the link's MTU */
    ECHO_ANSWERED,
};

/* Fills in one result for each peer. No packet is fragmented, and only a reply that arrives on the
 * link counts. At most 65,535 peers, all of the source's IP version. */
int echo_peers(const struct link *link, const struct address *source, const struct address *peers,
               size_t count, enum echo_result *results, struct error *err);
