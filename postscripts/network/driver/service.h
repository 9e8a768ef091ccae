/* service.h - the service that loads the InfiniBand driver (openibd or rdma): how to query and
 * restart it under systemd, upstart or an init script, and the rule for when to restart it. */
#pragma once

#include <stdbool.h>

#include "common/error.h"

/* If the node has both openibd and rdma, the one whose state comes later in this list counts. */
enum service_state {
    SERVICE_ABSENT,
    SERVICE_STOPPED, /* or failed */
    SERVICE_UNKNOWN,
    SERVICE_RUNNING,
    SERVICE_STARTING, /* or reloading or stopping, or a job is queued for it */
};

enum service_manager { MANAGER_SYSTEMD, MANAGER_UPSTART, MANAGER_SCRIPT };

struct service {
    const char *name;
    enum service_manager manager;
    enum service_state state;
    bool is_unloaded; /* it counts as stopped, although its manager shows it as running */
    char words[200];  /* the state in the service manager's own words */
};

/* Returns the state of the service. openibd is running only if the driver is loaded. If systemctl
 * times out, it is asked again. This never fails: if the service manager does not answer, the state
 * is SERVICE_UNKNOWN. */
struct service service_query(double deadline);

/* Restarts the service. It tries only once, because a restart that timed out may still be
 * running. */
int service_restart(const struct service *service, double deadline, struct error *err);

/* Sets the state from the output of "systemctl show" for one unit. */
void service_read_unit(struct service *service, const char *properties);

/* Sets the state from what a "status" command printed, in the wording of upstart, openibd or LSB.
 * The command's exit status is not reliable. */
void service_read_status(struct service *service, const char *text);

/* What driver_decide() needs to know. */
struct driver_facts {
    enum service_state service;
    bool port_missing;
    /* ib_ipoib is not loaded, that may be why a NIC is missing, and this run has not yet tried to
     * load it. */
    bool may_load_ipoib;
    bool forced; /* --restart-driver */
    bool in_use; /* a port of the driver has link and an address */
    bool restarted_in_run, restarted_in_boot;
};

enum driver_action {
    DRIVER_LEAVE,
    DRIVER_LEAVE_STOPPED, /* the service is stopped, but no required port is missing */
    DRIVER_WAIT,
    DRIVER_LOAD_IPOIB,
    DRIVER_RESTART,
    /* in this case and the following, a port is missing but there is no restart */
    DRIVER_KEEP_RUNNING,
    DRIVER_KEEP_UNKNOWN,
    DRIVER_KEEP_IN_USE,
    DRIVER_KEEP_RESTARTED,
};

/* Decides what to do about the driver, once for all rails. A restart interrupts all InfiniBand
 * traffic, so it is almost never chosen. */
enum driver_action driver_decide(const struct driver_facts *facts);
