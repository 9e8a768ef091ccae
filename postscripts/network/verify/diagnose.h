/* diagnose.h - explains to the administrator why a NIC is missing or has no link. The caller frees
 * each text. */
#pragma once

#include "postscripts/network/plan/nic_bindings.h"

char *cause_of_missing(const struct nic_binding *binding, const struct nic_bindings *bindings,
                       const struct net_state *net, const struct ports *ports) NEVER_NULL;

/* Returns NULL if the link has carrier, or if it is down and nothing would keep it from getting
 * carrier. Otherwise it also sets *failure. */
char *cause_of_no_link(const struct link *link, const struct net_state *net,
                       const struct ports *ports, enum failure *failure);
