#include "postscripts/network/kinds/link_ops.h"

#include "common/text.h"

static const struct link_ops *const kinds[LINK_KIND_COUNT] = {
    [LINK_OTHER] = &other_ops,         [LINK_ETHERNET] = &ethernet_ops, [LINK_IPOIB] = &ipoib_ops,
    [LINK_PARTITION] = &partition_ops, [LINK_BOND] = &bond_ops,         [LINK_VLAN] = &vlan_ops,
    [LINK_BRIDGE] = &bridge_ops,
};

const struct link_ops *link_ops(enum link_kind kind)
{
    return kinds[kind];
}

enum link_kind link_kind_identify(const struct link_identity *identity)
{
    for (enum link_kind kind = 0; kind < LINK_KIND_COUNT; kind++) {
        const struct link_ops *ops = kinds[kind];

        if (ops->kernel.matches ? ops->kernel.matches(identity)
                                : text_equal(ops->kernel.name, identity->kernel_name))
            return kind;
    }
    return LINK_OTHER;
}

bool link_kind_parse(const char *name, enum link_kind *kind)
{
    for (enum link_kind known = 0; known < LINK_KIND_COUNT; known++) {
        if (text_equal(name, kinds[known]->name)) {
            *kind = known;
            return true;
        }
    }
    return false;
}

enum link_kind link_kind_for_nic(enum nic_type type)
{
    for (enum link_kind kind = 0; kind < LINK_KIND_COUNT; kind++)
        if (kinds[kind]->is_virtual && kinds[kind]->nic_type == type)
            return kind;
    return LINK_BRIDGE; /* an Open vSwitch bridge, which is refused before anything is created */
}
