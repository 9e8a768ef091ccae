/* diagnose.h - why a NIC is missing or has no link, in words. The caller frees each text. */
#pragma once

#include "postscripts/network/plan/nic_bindings.h"

char *cause_of_missing(const struct nic_binding *binding, const struct nic_bindings *bindings,
                       const struct net_state *net, const struct ports *ports) NEVER_NULL;

/* NULL if the link has carrier, or is down and would get it. Otherwise it also sets *failure. */
char *cause_of_no_link(const struct link *link, const struct net_state *net,
                       const struct ports *ports, enum failure *failure);
