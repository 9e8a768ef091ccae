/* Links that have no settings of their own and that Railyard never creates: Ethernet ports, and
 * every kind that it does not know. */
#include <net/if_arp.h>

#include "common/text.h"
#include "postscripts/network/kinds/link_ops.h"

/* A veth counts too, because it is the port of a container. */
static bool is_ethernet(const struct link_identity *identity)
{
    return identity->hardware == ARPHRD_ETHER &&
           (!*identity->kernel_name || text_equal(identity->kernel_name, "veth"));
}

const struct link_ops ethernet_ops = {
    .name = "ethernet",
    .is_port = true,
    .kernel = { .matches = is_ethernet },
    .netplan = { .section = "ethernets" },
    .networkmanager = { .type = "802-3-ethernet" },
};

const struct link_ops other_ops = { .name = "device" };
