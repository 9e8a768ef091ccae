#include "engine/power/redfish_resource.h"

#include <string.h>

#include "common/text.h"

enum { LONGEST_PATH = 1024, LONGEST_MESSAGE = 300 };

static const char *const targets[DEVICE_OTHER] = {
    [DEVICE_DEFAULT] = "None", [DEVICE_NETWORK] = "Pxe",   [DEVICE_DISK] = "Hdd",
    [DEVICE_CD] = "Cd",        [DEVICE_FLOPPY] = "Floppy", [DEVICE_SETUP] = "BiosSetup",
};

char *redfish_path(const char *uri)
{
    const char *authority = uri ? strstr(uri, "//") : NULL;
    size_t length;

    if (authority && authority == uri + strcspn(uri, "/"))
        uri = strchr(authority + 2, '/');
    if (!uri || *uri != '/')
        return NULL;
    length = strcspn(uri, "#");
    for (size_t i = 0; i < length; i++)
        if ((unsigned char)uri[i] <= ' ' || (unsigned char)uri[i] > '~')
            return NULL;
    return length <= LONGEST_PATH ? xstrndup(uri, length) : NULL;
}

char *redfish_link(const json_t *object)
{
    return redfish_path(json_string_at(object, "@odata.id"));
}

void redfish_members(const json_t *collection, struct strlist *paths)
{
    const json_t *members = json_object_get(collection, "Members");

    for (size_t i = 0; i < json_array_size(members); i++) {
        char *path = redfish_link(json_array_get(members, i));

        if (path)
            strlist_add_owned(paths, path);
    }
}

char *redfish_id(const char *path)
{
    size_t end = strlen(path), start;

    while (end && path[end - 1] == '/')
        end--;
    for (start = end; start && path[start - 1] != '/';)
        start--;
    return xstrndup(path + start, end - start);
}

bool redfish_system_boots(const json_t *system)
{
    return json_object_get(json_object_get(system, "Boot"), "BootSourceOverrideTarget");
}

int redfish_power_state(const json_t *system, enum power_state *state, struct error *err)
{
    static const struct {
        const char *name;
        enum power_state state;
    } states[] = {
        { "On", POWER_ON },
        { "Paused", POWER_ON },
        { "Off", POWER_OFF },
        { "PoweringOn", POWER_GOING_ON },
        { "PoweringOff", POWER_GOING_OFF },
    };

    for (size_t i = 0; i < ARRAY_LENGTH(states); i++) {
        if (text_equal_nocase(json_string_at(system, "PowerState"), states[i].name)) {
            *state = states[i].state;
            return 0;
        }
    }
    /* The schema has null for a value that the service cannot get at the moment. */
    if (json_is_null(json_object_get(system, "PowerState")))
        return error_named(err, ERR_TIMEOUT, FAIL_BMC_BUSY,
                           "the BMC does not know the power state");
    return error_named(err, ERR_PROTOCOL, FAIL_BMC_PROTOCOL, "the BMC shows no valid PowerState");
}

int redfish_boot_override(const json_t *system, struct boot_override *boot, struct error *err)
{
    const json_t *shown = json_object_get(system, "Boot");
    const char *enabled = json_string_at(shown, "BootSourceOverrideEnabled");
    const char *target = json_string_at(shown, "BootSourceOverrideTarget");

    if (!enabled)
        return error_named(err, ERR_REFUSED, FAIL_BMC_UNSUPPORTED,
                           "the BMC has no boot source override");
    *boot = (struct boot_override){
        .is_persistent = text_equal(enabled, "Continuous"),
        .is_uefi = text_equal(json_string_at(shown, "BootSourceOverrideMode"), "UEFI"),
    };
    boot->is_active = target && (boot->is_persistent || text_equal(enabled, "Once"));
    boot->device = boot->is_active ? DEVICE_OTHER : DEVICE_DEFAULT;
    for (enum boot_device device = DEVICE_DEFAULT; device < DEVICE_OTHER; device++)
        if (boot->is_active && text_equal(target, targets[device]))
            boot->device = device;
    return 0;
}

json_t *redfish_reset_action(const json_t *system)
{
    return json_object_get(json_object_get(system, "Actions"), "#ComputerSystem.Reset");
}

/* A service that lists no values allows all. */
static bool allows(const json_t *values, const char *wanted)
{
    for (size_t i = 0; i < json_array_size(values); i++)
        if (text_equal(json_string_value(json_array_get(values, i)), wanted))
            return true;
    return !json_array_size(values);
}

const char *redfish_reset_type(const json_t *action, const json_t *action_info,
                               enum bmc_operation operation, struct error *err)
{
    static const char *const choices[BMC_OPERATION_COUNT][3] = {
        [BMC_POWER_ON] = { "On", "ForceOn" },
        [BMC_POWER_OFF] = { "ForceOff" },
        [BMC_SOFT_OFF] = { "GracefulShutdown", "PushPowerButton" },
        [BMC_RESET] = { "ForceRestart", "PowerCycle" },
    };
    const json_t *values = json_object_get(action, "ResetType@Redfish.AllowableValues");
    const json_t *parameters = json_object_get(action_info, "Parameters");

    for (size_t i = 0; !values && i < json_array_size(parameters); i++)
        if (text_equal(json_string_at(json_array_get(parameters, i), "Name"), "ResetType"))
            values = json_object_get(json_array_get(parameters, i), "AllowableValues");
    for (const char *const *choice = choices[operation]; action && *choice; choice++)
        if (allows(values, *choice))
            return *choice;
    error_named(err, ERR_REFUSED, FAIL_BMC_UNSUPPORTED, "the BMC offers no way to %s",
                bmc_operation_name(operation));
    return NULL;
}

/* The mode is sent only if it must change, because HPE's iLO refuses to have it written. */
json_t *redfish_boot_patch(const json_t *system, const struct boot_override *boot,
                           struct error *err)
{
    const json_t *shown = json_object_get(system, "Boot");
    json_t *fields;

    if (boot->is_active &&
        (boot->device == DEVICE_OTHER ||
         !allows(json_object_get(shown, "BootSourceOverrideTarget@Redfish.AllowableValues"),
                 targets[boot->device]))) {
        error_named(err, ERR_REFUSED, FAIL_BMC_UNSUPPORTED,
                    "the BMC does not offer the boot device %s", boot_override_name(boot));
        return NULL;
    }
    fields = json_must(json_pack("{ss}", "BootSourceOverrideEnabled",
                                 !boot->is_active      ? "Disabled"
                                 : boot->is_persistent ? "Continuous"
                                                       : "Once"));
    if (boot->is_active)
        json_put_if_set(fields, "BootSourceOverrideTarget", targets[boot->device]);
    if (boot->is_uefi && !text_equal(json_string_at(shown, "BootSourceOverrideMode"), "UEFI"))
        json_put_if_set(fields, "BootSourceOverrideMode", "UEFI");
    return json_must(json_pack("{so}", "Boot", fields));
}

enum redfish_task redfish_task_state(const json_t *resource)
{
    const char *state = json_string_at(resource, "TaskState");

    if (!state)
        return TASK_ABSENT;
    if (text_equal(state, "Completed"))
        return text_equal(json_string_at(resource, "TaskStatus"), "Critical") ? TASK_FAILED
                                                                              : TASK_COMPLETED;
    return text_equal(state, "Exception") || text_equal(state, "Killed") ||
                   text_equal(state, "Cancelled")
               ? TASK_FAILED
               : TASK_RUNNING;
}

char *redfish_message(const json_t *resource, const char *secret)
{
    const json_t *error = json_object_get(resource, "error");
    const json_t *list = error ? json_object_get(error, "@Message.ExtendedInfo")
                               : json_object_get(resource, "Messages");
    const json_t *entry = json_array_get(list, error ? 0 : json_array_size(list) - 1);
    const char *text = json_string_at(entry, "Message");
    char *message;

    /* HPE's iLO gives only the message's name. */
    text = text ? text : json_string_at(entry, "MessageId");
    text = text ? text : json_string_at(error, "message");
    message = xstrndup(text && !strstr(text, secret) ? text : "", LONGEST_MESSAGE);
    for (char *c = message; *c; c++)
        if ((unsigned char)*c < ' ' || (unsigned char)*c > '~')
            *c = '?';
    return message;
}
