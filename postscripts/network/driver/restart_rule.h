/* restart_rule.h - when the InfiniBand driver is restarted: almost never. One decision for all
 * rails. */
#pragma once

#include "postscripts/network/driver/service.h"

struct driver_facts {
    enum service_state service;
    bool port_missing;
    bool may_load_ipoib; /* it is not loaded, a NIC may be missing for that, and this run has not
                            tried */
    bool forced;         /* --restart-driver */
    bool in_use;         /* a port of the driver has link and an address */
    bool restarted_in_run, restarted_in_boot;
};

enum driver_action {
    DRIVER_LEAVE,
    DRIVER_LEAVE_STOPPED, /* yet all ports are there */
    DRIVER_WAIT,
    DRIVER_LOAD_IPOIB,
    DRIVER_RESTART,
    DRIVER_KEEP_RUNNING, /* from here on: a port is missing, but there is no restart */
    DRIVER_KEEP_UNKNOWN,
    DRIVER_KEEP_IN_USE,
    DRIVER_KEEP_RESTARTED,
};

enum driver_action driver_decide(const struct driver_facts *facts);
