/* service.h - the service that loads the InfiniBand driver, under whichever manager has it. */
#pragma once

#include <stdbool.h>

#include "common/error.h"

/* In rising order of weight: of openibd and rdma, the heavier decides. */
enum service_state {
    SERVICE_ABSENT,
    SERVICE_STOPPED, /* or failed */
    SERVICE_UNKNOWN,
    SERVICE_RUNNING,
    SERVICE_STARTING, /* or on its way in any other sense */
};

enum service_manager { MANAGER_SYSTEMD, MANAGER_UPSTART, MANAGER_SCRIPT };

struct service {
    const char *name;
    enum service_manager manager;
    enum service_state state;
    char words[200]; /* the state as its manager puts it */
};

/* Never fails: a manager that does not answer makes the state unknown. */
struct service service_query(double deadline);

int service_restart(const struct service *service, double deadline, struct error *err);

/* One unit's block of "systemctl show". */
void service_read_unit(struct service *service, const char *properties);

/* What "status" printed, in the words of upstart, openibd or LSB. Its exit code lies. */
void service_read_status(struct service *service, const char *text);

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
