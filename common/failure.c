#include "common/failure.h"

#include "common/text.h"

static const char *const names[FAIL_COUNT] = {
    [FAIL_OTHER] = "other",
    [FAIL_NOT_STARTED] = "not-started",
    [FAIL_INTERRUPTED] = "interrupted",
    [FAIL_RUN_DIED] = "run-died",
    [FAIL_BAD_DEFINITION] = "bad-definition",
    [FAIL_DUPLICATE_ADDRESS] = "duplicate-address",
    [FAIL_NOT_IDLE] = "not-idle",
    [FAIL_DRAIN] = "drain",
    [FAIL_GATE] = "gate",
    [FAIL_NAME_LOOKUP] = "name-lookup",
    [FAIL_CONNECTION_REFUSED] = "connection-refused",
    [FAIL_NO_ROUTE] = "no-route",
    [FAIL_CONNECT_TIMEOUT] = "connect-timeout",
    [FAIL_SERVICE_NODE] = "service-node",
    [FAIL_BEHIND_SERVICE_NODE] = "behind-service-node",
    [FAIL_SSH_PENALTY] = "ssh-penalty",
    [FAIL_HANDSHAKE_TIMEOUT] = "handshake-timeout",
    [FAIL_NO_COMMON_ALGORITHM] = "no-common-algorithm",
    [FAIL_HOST_KEY_CHANGED] = "host-key-changed",
    [FAIL_HOST_KEY_UNTRUSTED] = "host-key-untrusted",
    [FAIL_IMAGE_KEY] = "image-key",
    [FAIL_IMAGE_KEY_CHANGED] = "image-key-changed",
    [FAIL_BOOT_UNHEARD] = "boot-unheard",
    [FAIL_UNPROVEN] = "unproven",
    [FAIL_WRONG_TPM] = "wrong-tpm",
    [FAIL_LOGIN_REFUSED] = "login-refused",
    [FAIL_LOGIN_KEY_TYPE] = "login-key-type",
    [FAIL_LOGIN_TIMEOUT] = "login-timeout",
    [FAIL_CONNECTION_LOST] = "connection-lost",
    [FAIL_NOISY_SHELL] = "noisy-shell",
    [FAIL_NODE_PROGRAM] = "node-program",
    [FAIL_NOEXEC] = "noexec",
    [FAIL_FAPOLICYD] = "fapolicyd",
    [FAIL_PROTOCOL] = "protocol",
    [FAIL_BUSY] = "busy",
    [FAIL_TIME_LIMIT] = "time-limit",
    [FAIL_KILLED] = "killed",
    [FAIL_DISK_FULL] = "disk-full",
    [FAIL_EXIT_STATUS] = "exit-status",
    [FAIL_REBOOTING] = "rebooting",
    [FAIL_DRIFT] = "drift",
    [FAIL_CHANGED_SINCE] = "changed-since",
    [FAIL_NO_COPY] = "no-copy",
    [FAIL_ROLLED_BACK] = "rolled-back",
    [FAIL_UNCONFIRMED] = "unconfirmed",
    [FAIL_NIC_DEFINITION] = "nic-definition",
    [FAIL_NIC_MISSING] = "nic-missing",
    [FAIL_ADDRESS_IN_USE] = "address-in-use",
    [FAIL_NO_CABLE] = "no-cable",
    [FAIL_PORT_DISABLED] = "port-disabled",
    [FAIL_NO_SUBNET_MANAGER] = "no-subnet-manager",
    [FAIL_PARTITION_NOT_GRANTED] = "partition-not-granted",
    [FAIL_NO_BROADCAST_GROUP] = "no-broadcast-group",
    [FAIL_NO_LINK] = "no-link",
    [FAIL_WRONG_FABRIC] = "wrong-fabric",
    [FAIL_NO_REPLY] = "no-reply",
    [FAIL_UNMANAGED] = "unmanaged",
    [FAIL_BMC_DEFINITION] = "bmc-definition",
    [FAIL_BMC_SHARED] = "bmc-shared",
    [FAIL_MANAGEMENT_NODE] = "management-node",
    [FAIL_BMC_NO_ANSWER] = "bmc-no-answer",
    [FAIL_BMC_LOGIN] = "bmc-login-refused",
    [FAIL_BMC_KEY_CHANGED] = "bmc-certificate-changed",
    [FAIL_BMC_BUSY] = "bmc-busy",
    [FAIL_BMC_REFUSED] = "bmc-refused",
    [FAIL_BMC_UNSUPPORTED] = "bmc-unsupported",
    [FAIL_BMC_PROTOCOL] = "bmc-protocol",
    [FAIL_BMC_NO_EFFECT] = "bmc-no-effect",
    [FAIL_POWER_UNCONFIRMED] = "power-unconfirmed",
    [FAIL_BOOT_TIMEOUT] = "boot-timeout",
    [FAIL_BOOT_FAILED] = "boot-failed",
};

const char *failure_name(enum failure failure)
{
    return names[failure];
}

enum failure failure_from_name(const char *name)
{
    if (!name)
        return FAIL_NONE;
    for (enum failure failure = FAIL_OTHER; failure < FAIL_COUNT; failure++)
        if (text_equal(name, names[failure]))
            return failure;
    return FAIL_OTHER;
}
