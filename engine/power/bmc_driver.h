/* bmc_driver.h - one protocol's way of carrying a request to a BMC, on an event loop. A driver
 * knows nothing of what the requests add up to; power_transport.c decides that. */
#pragma once

#include <ev.h>

#include "engine/power/bmc.h"
#include "engine/power/bmc_message.h"

/* One node uses the same call for all its requests, one after another. */
struct bmc_call {
    struct bmc *bmc; /* The driver adds what it learns. */
    struct bmc_request request;
    struct bmc_reply reply;
    void (*answered)(struct bmc_call *call); /* This may start the next request, or release. */
    void *context;
    void *link; /* This belongs to the driver, and is NULL at first. */
};

struct bmc_driver {
    /* Fails, and names the package, if the program that the driver needs is missing. */
    int (*check)(struct error *err);

    void *(*open)(struct ev_loop *loop, const struct power_settings *settings);

    /* Starts call->request. Within a deadline, answered() is called from the loop. */
    void (*start)(void *state, struct bmc_call *call);

    /* Abandons any request, and begins to log out. The driver no longer uses the call. */
    void (*release)(void *state, struct bmc_call *call);

    /* All calls have been released. This waits a short while for the last logouts. */
    void (*close)(void *state);
};

extern const struct bmc_driver ipmi_driver, redfish_driver;
extern const struct bmc_driver *const bmc_drivers[BMC_PROTOCOL_COUNT];
