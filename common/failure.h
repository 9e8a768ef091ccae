/* failure.h - the names of the ways in which work on a node can fail.
 *
 * The code that detects a failure names it. The name travels with the message in errors, events,
 * run records and --json, and it selects the advice of "railyard diagnose". No decision may depend
 * on the wording of a message. The names are stored and documented in railyard-diagnose(1), so
 * they never change; the numbers are private. */
#pragma once

enum failure {
    FAIL_NONE, /* nothing failed, or the failure has not been named */
    FAIL_OTHER,

    /* On the management node. */
    FAIL_NOT_STARTED,
    FAIL_INTERRUPTED,
    FAIL_RUN_DIED,
    FAIL_BAD_DEFINITION,
    FAIL_DUPLICATE_ADDRESS,
    FAIL_NOT_IDLE,
    FAIL_DRAIN,
    FAIL_GATE,

    /* While connecting. */
    FAIL_NAME_LOOKUP,
    FAIL_CONNECTION_REFUSED,
    FAIL_NO_ROUTE,
    FAIL_CONNECT_TIMEOUT,
    FAIL_SERVICE_NODE,
    FAIL_BEHIND_SERVICE_NODE,
    FAIL_SSH_PENALTY,
    FAIL_HANDSHAKE_TIMEOUT,
    FAIL_NO_COMMON_ALGORITHM,
    FAIL_HOST_KEY_CHANGED,
    FAIL_HOST_KEY_UNTRUSTED,
    FAIL_IMAGE_KEY,
    FAIL_IMAGE_KEY_CHANGED,
    FAIL_BOOT_UNHEARD,
    FAIL_UNPROVEN,
    FAIL_WRONG_TPM,
    FAIL_LOGIN_REFUSED,
    FAIL_LOGIN_KEY_TYPE,
    FAIL_LOGIN_TIMEOUT,

    /* While the work runs. */
    FAIL_CONNECTION_LOST,
    FAIL_NOISY_SHELL,
    FAIL_NODE_PROGRAM,
    FAIL_NOEXEC,
    FAIL_FAPOLICYD,
    FAIL_PROTOCOL,
    FAIL_BUSY,
    FAIL_TIME_LIMIT,
    FAIL_KILLED,
    FAIL_DISK_FULL,
    FAIL_EXIT_STATUS,
    FAIL_REBOOTING,
    FAIL_DRIFT,
    FAIL_CHANGED_SINCE,
    FAIL_NO_COPY,

    /* In a change of the node's network. */
    FAIL_ROLLED_BACK,
    FAIL_UNCONFIRMED,
    FAIL_NIC_DEFINITION,
    FAIL_NIC_MISSING,
    FAIL_ADDRESS_IN_USE,
    FAIL_NO_CABLE,
    FAIL_PORT_DISABLED,
    FAIL_NO_SUBNET_MANAGER,
    FAIL_PARTITION_NOT_GRANTED,
    FAIL_NO_BROADCAST_GROUP,
    FAIL_NO_LINK,
    FAIL_WRONG_FABRIC,
    FAIL_NO_REPLY,
    FAIL_UNMANAGED,

    /* In power control. */
    FAIL_BMC_DEFINITION,
    FAIL_BMC_SHARED,
    FAIL_MANAGEMENT_NODE,
    FAIL_BMC_NO_ANSWER,
    FAIL_BMC_LOGIN,
    FAIL_BMC_KEY_CHANGED,
    FAIL_BMC_BUSY,
    FAIL_BMC_REFUSED,
    FAIL_BMC_UNSUPPORTED,
    FAIL_BMC_PROTOCOL,
    FAIL_BMC_NO_EFFECT,
    FAIL_POWER_UNCONFIRMED,
    FAIL_BOOT_TIMEOUT,
    FAIL_BOOT_FAILED,

    FAIL_COUNT,
};

/* Returns NULL for FAIL_NONE. */
const char *failure_name(enum failure failure);

/* NULL gives FAIL_NONE. An unknown name, as from another release, gives FAIL_OTHER. */
enum failure failure_from_name(const char *name);
