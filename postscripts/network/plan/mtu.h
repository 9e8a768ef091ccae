/* mtu.h - the MTU and the mode of each NIC in a stack. */
#pragma once

#include "postscripts/network/plan/nic_bindings.h"

struct mtu_choice {
    unsigned mtu; /* 0: leave it */
    bool asked;   /* the definition names it */
};

/* A member has its master's. A bond or bridge without one takes its members' lowest. A parent
 * without one grows to hold its VLANs. What Railyard made and nobody sized gets the natural one. */
struct mtu_choice mtu_choose(const struct nic_bindings *bindings, const struct nic_binding *binding,
                             const struct plan_input *input);

/* A member without a mode has its bond's. */
enum ipoib_mode mode_choose(const struct nic_binding *binding);
