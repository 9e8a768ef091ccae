/* bmc_message.h - what Railyard asks of a BMC and what it learns, whatever the protocol. Requests
 * and replies pass between railyard and railyard-redfish as lines of JSON. */
#pragma once

#include "common/error.h"
#include "common/json.h"

enum bmc_operation {
    BMC_READ_POWER,
    BMC_POWER_ON,
    BMC_POWER_OFF,
    BMC_SOFT_OFF,
    BMC_RESET,
    BMC_READ_BOOT,
    BMC_SET_BOOT,
    BMC_OPERATION_COUNT,
};

enum power_state {
    POWER_UNKNOWN,
    POWER_OFF,
    POWER_ON,
    POWER_GOING_OFF,
    POWER_GOING_ON,
    POWER_STATE_COUNT,
};

enum boot_device {
    DEVICE_DEFAULT,
    DEVICE_NETWORK,
    DEVICE_DISK,
    DEVICE_CD,
    DEVICE_FLOPPY,
    DEVICE_SETUP,
    DEVICE_OTHER,
    DEVICE_COUNT,
};

struct boot_override {
    enum boot_device device;
    bool is_active, is_persistent, is_uefi;
};

struct bmc_request {
    enum bmc_operation operation;
    struct boot_override boot; /* This is for BMC_SET_BOOT. */
    unsigned seconds;          /* The BMC may be busy, or work on a task, for this long. */
};

struct bmc_reply {
    /* If its kind is set, the request failed. FAIL_POWER_UNCONFIRMED means that the BMC may have
     * acted, and FAIL_BMC_UNSUPPORTED that it does not offer the operation. */
    struct error failure;
    enum power_state power;    /* This answers BMC_READ_POWER. */
    struct boot_override boot; /* This answers BMC_READ_BOOT. */
};

/* Returns true if it would do harm to send the operation a second time. */
bool bmc_operation_is_once_only(enum bmc_operation operation);

/* These return the words that the debug log, rpower and rsetboot print. */
const char *bmc_operation_name(enum bmc_operation operation);
const char *power_state_name(enum power_state state);
const char *boot_override_name(const struct boot_override *boot);

/* The encoders return a new reference. The decoders return false for anything but their format. */
json_t *bmc_request_encode(const struct bmc_request *request) NEVER_NULL;
bool bmc_request_decode(json_t *object, struct bmc_request *request);
json_t *bmc_reply_encode(const struct bmc_reply *reply) NEVER_NULL;
bool bmc_reply_decode(json_t *object, struct bmc_reply *reply);
