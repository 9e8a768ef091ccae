/* change.h - one request to the kernel. */
#pragma once

#include "postscripts/network/model.h"

enum net_change_kind {
    CHANGE_CREATE,
    CHANGE_DELETE,
    CHANGE_MODE,
    CHANGE_MTU,
    CHANGE_STATE,
    CHANGE_MASTER,
    CHANGE_BOND_OPTION,
    CHANGE_PRIMARY,
    CHANGE_TUNABLE,
    CHANGE_ADD,
    CHANGE_REMOVE,
};

struct net_change {
    enum net_change_kind kind;
    struct link link; /* as it is to be; for an item only the name is set */
    int which;        /* the bond option or the tunable */
    struct net_object object;
};

/* Whether traffic on the link stops, if only for a moment. */
static inline bool change_interrupts(const struct net_change *change)
{
    return change->kind == CHANGE_DELETE || change->kind == CHANGE_MODE ||
           change->kind == CHANGE_MASTER || change->kind == CHANGE_MTU ||
           (change->kind == CHANGE_STATE && !change->link.up) ||
           (change->kind == CHANGE_REMOVE && change->object.kind == NET_OBJECT_ADDRESS);
}
