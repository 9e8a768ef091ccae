/* nm_exclusions.h - reads the settings that tell NetworkManager to leave a device unmanaged. These
 * functions do no I/O. */
#pragma once

#include <stdbool.h>

/* What NetworkManager's lists of devices can match. A member that is not known is NULL. */
struct nm_device {
    const char *name, *type, *driver, *hardware_address;
};

enum nm_rule {
    NM_RULE_NONE,
    NM_RULE_MANAGED,           /* managed=1 in a [device] section, which overrules udev */
    NM_RULE_NOT_MANAGED,       /* managed=0 in a [device] section */
    NM_RULE_UNMANAGED_DEVICES, /* unmanaged-devices in [keyfile], which nothing overrules */
};

/* Returns the rule that decides about the device in the output of "NetworkManager
 * --print-config". */
enum nm_rule nm_config_rule(const char *config, const struct nm_device *device);

/* True if that output lists the plugin, or shows it as a default. */
bool nm_config_has_plugin(const char *config, const char *plugin);

/* True if the text of an ifcfg file is for this device and has NM_CONTROLLED=no. */
bool nm_ifcfg_excludes(const char *text, const struct nm_device *device);
