/* mtu.h - chooses the MTU and the IPoIB mode of a NIC, which depend on the NICs above and below
 * it. */
#pragma once

#include "postscripts/network/plan/nic_bindings.h"

struct mtu_choice {
    unsigned mtu; /* 0 means that the link keeps its MTU */
    bool asked;   /* the definition asks for it; it is not just a default */
};

/* A member gets its master's MTU. If the definition sets none for a NIC, a bond or bridge takes the
 * lowest of its members', and a parent is raised to the largest that its VLANs need. A link that
 * Railyard created and that has no MTU by these rules gets the default for its kind. */
struct mtu_choice mtu_choose(const struct nic_bindings *bindings, const struct nic_binding *binding,
                             const struct plan_input *input);

/* A member that has no mode of its own gets its bond's. */
enum ipoib_mode mode_choose(const struct nic_binding *binding);
