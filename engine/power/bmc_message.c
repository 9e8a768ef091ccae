#include "engine/power/bmc_message.h"

bool bmc_operation_is_once_only(enum bmc_operation operation)
{
    /* A soft-off presses the power button, which would start a node that has just stopped. */
    return operation == BMC_RESET || operation == BMC_SOFT_OFF;
}

const char *bmc_operation_name(enum bmc_operation operation)
{
    static const char *const names[BMC_OPERATION_COUNT] = {
        [BMC_READ_POWER] = "read the power state",
        [BMC_POWER_ON] = "switch on",
        [BMC_POWER_OFF] = "switch off",
        [BMC_SOFT_OFF] = "shut down",
        [BMC_RESET] = "reset",
        [BMC_READ_BOOT] = "read the boot device",
        [BMC_SET_BOOT] = "set the boot device",
    };

    return names[operation];
}

const char *power_state_name(enum power_state state)
{
    static const char *const names[POWER_STATE_COUNT] = {
        [POWER_UNKNOWN] = "unknown",
        [POWER_OFF] = "off",
        [POWER_ON] = "on",
        [POWER_GOING_OFF] = "powering-off",
        [POWER_GOING_ON] = "powering-on",
    };

    return names[state];
}

const char *boot_override_name(const struct boot_override *boot)
{
    static const char *const names[DEVICE_COUNT] = {
        [DEVICE_DEFAULT] = "BIOS default", [DEVICE_NETWORK] = "Network",
        [DEVICE_DISK] = "Hard Drive",      [DEVICE_CD] = "CD/DVD",
        [DEVICE_FLOPPY] = "Floppy",        [DEVICE_SETUP] = "BIOS Setup",
        [DEVICE_OTHER] = "another device",
    };

    return boot->is_active ? names[boot->device] : "boot override inactive";
}

static json_t *encode_boot(const struct boot_override *boot)
{
    return json_must(json_pack("[ibbb]", (int)boot->device, boot->is_active, boot->is_persistent,
                               boot->is_uefi));
}

static bool decode_boot(json_t *array, struct boot_override *boot)
{
    int device, is_active, is_persistent, is_uefi;

    if (json_unpack(array, "[ibbb!]", &device, &is_active, &is_persistent, &is_uefi) < 0 ||
        device < 0 || device >= DEVICE_COUNT)
        return false;
    *boot = (struct boot_override){ (enum boot_device)device, is_active, is_persistent, is_uefi };
    return true;
}

json_t *bmc_request_encode(const struct bmc_request *request)
{
    return json_must(json_pack("{s:i, s:o, s:i}", "operation", (int)request->operation, "boot",
                               encode_boot(&request->boot), "seconds", (int)request->seconds));
}

bool bmc_request_decode(json_t *object, struct bmc_request *request)
{
    int operation, seconds;
    json_t *boot;

    if (json_unpack(object, "{s:i, s:o, s:i}", "operation", &operation, "boot", &boot, "seconds",
                    &seconds) < 0 ||
        operation < 0 || operation >= BMC_OPERATION_COUNT || seconds < 0)
        return false;
    request->operation = (enum bmc_operation)operation;
    request->seconds = (unsigned)seconds;
    return decode_boot(boot, &request->boot);
}

json_t *bmc_reply_encode(const struct bmc_reply *reply)
{
    json_t *object = json_must(
        json_pack("{s:i, s:o}", "power", (int)reply->power, "boot", encode_boot(&reply->boot)));

    if (reply->failure.kind) {
        json_put_if_set(object, "cause", reply->failure.text);
        json_put_if_set(object, "failure", failure_name(reply->failure.failure));
    }
    return object;
}

bool bmc_reply_decode(json_t *object, struct bmc_reply *reply)
{
    char *cause;
    json_t *boot;
    int power;

    *reply = (struct bmc_reply){ 0 };
    if (json_unpack(object, "{s:i, s:o}", "power", &power, "boot", &boot) < 0 || power < 0 ||
        power >= POWER_STATE_COUNT || !decode_boot(boot, &reply->boot))
        return false;
    reply->power = (enum power_state)power;
    cause = json_to_text(json_object_get(object, "cause"));
    if (cause)
        error_named(&reply->failure, ERR_REFUSED,
                    failure_from_name(json_string_value(json_object_get(object, "failure"))), "%s",
                    cause);
    free(cause);
    return true;
}
