/* wants.h - the defined NICs, matched with the node's devices. */
#pragma once

#include "postscripts/network/kernel/ports.h"
#include "postscripts/network/layout.h"
#include "postscripts/network/options/options.h"
#include "postscripts/network/plan/path.h"

/* All that planning may look at. */
struct facts {
    const struct order *order;
    const struct net_state *net;
    const struct ports *ports;
    const struct layout *ledger;
};

struct want {
    struct nic *nic;
    struct want *parent, *master; /* only between NICs without faults */
    struct ifname device;         /* empty if the node lacks it */
    enum link_kind kind;
    bool infiniband;
    bool needed;            /* the definition asks something of it */
    bool selected;          /* and this run is to see to it */
    bool install;           /* the path to the management node ends at it */
    bool custom;            /* this run is to start its niccustomscripts */
    bool mapped;            /* its device was found by hardware order */
    struct want *waits_for; /* the NIC, perhaps itself, whose device is missing */
};

struct wants {
    struct nics nics;
    struct want *items; /* one for each NIC */
    size_t count;
    struct path path;
};

/* No I/O. Free *wants after a failure too. */
int wants_find(struct wants *wants, const struct facts *facts, struct error *err);
void wants_free(struct wants *wants);

struct want *wants_named(const struct wants *wants, const char *name);

/* Selected, free of faults, and with all its devices there. */
bool want_is_ready(const struct want *want);

/* The NIC at the top of its bonds and bridges: the subject that answers for it. */
const struct want *want_top(const struct want *want);

/* Whether it is made, rather than found. */
bool want_is_virtual(const struct want *want);

/* Whether Railyard made its device or will, rather than adopting one that others made. */
bool want_is_ours(const struct want *want, const struct facts *facts);

/* Gives each NIC its device (bind.c). */
void wants_bind(struct wants *wants, const struct facts *facts);
