#include "postscripts/network/kernel/adapters.h"

#include <string.h>

#include "common/text.h"
#include "postscripts/system/sysfs.h"

#define PCI_DEVICES "/sys/bus/pci/devices"

enum { MELLANOX = 0x15b3 };

/* The drivers of InfiniBand adapters, and how each names its adapters. */
static const struct {
    const char *name, *prefix;
} drivers[] = {
    { "mlx5_core", "mlx5_" }, { "mlx4_core", "mlx4_" }, { "hfi1", "hfi1_" },
    { "ib_qib", "qib" },      { "ib_mthca", "mthca" },
};

/* Only Mellanox makes adapters with both modes. Its ConnectX-4 Lx, 6 Dx and 6 Lx, which are common
 * on mainboards, have only Ethernet. */
static bool has_both_modes(long vendor, long device)
{
    return vendor == MELLANOX && device != 0x1015 && device != 0x1016 && device != 0x101d &&
           device != 0x101f;
}

/* A software adapter such as rxe has no device. Nothing is known of one on another bus than PCI,
 * so that counts. */
bool adapter_can_switch_mode(const char *adapter)
{
    long vendor = sysfs_number(ADAPTERS "/%s/device/vendor", adapter);

    return vendor < 0 ? sysfs_exists(ADAPTERS "/%s/device", adapter)
                      : has_both_modes(vendor, sysfs_number(ADAPTERS "/%s/device/device", adapter));
}

/* A driver numbers the physical functions in the order of their bus addresses. Its directory has a
 * link for each. */
static size_t count_earlier_functions(const char *adapter, const char *function)
{
    struct strlist entries = { 0 };
    size_t count = 0;

    sysfs_list(&entries, ADAPTERS "/%s/device/driver", adapter);
    FOR_EACH (entry, &entries)
        count += strcmp(*entry, function) < 0 &&
                 sysfs_exists(ADAPTERS "/%s/device/driver/%s/infiniband", adapter, *entry) &&
                 !sysfs_exists(ADAPTERS "/%s/device/driver/%s/physfn", adapter, *entry);
    strlist_free(&entries);
    return count;
}

char *adapter_kernel_name(const char *adapter)
{
    char *driver, *function, *name = NULL;

    for (size_t i = 0; i < ARRAY_LENGTH(drivers); i++)
        if (text_starts_with(adapter, drivers[i].prefix))
            return NULL;
    driver = sysfs_link_target(ADAPTERS "/%s/device/driver", adapter);
    function = driver ? sysfs_link_target(ADAPTERS "/%s/device", adapter) : NULL;
    for (size_t i = 0; function && i < ARRAY_LENGTH(drivers); i++)
        if (text_equal(basename(driver), drivers[i].name) &&
            !sysfs_exists(ADAPTERS "/%s/device/physfn", adapter))
            name = xasprintf("%s%zu", drivers[i].prefix,
                             count_earlier_functions(adapter, basename(function)));
    free(driver);
    free(function);
    return name;
}

static bool is_adapter(const char *function, bool any_mode)
{
    enum { NETWORK = 0x02, INFINIBAND = 0x0207, FABRIC = 0x0208, SERIAL_INFINIBAND = 0x0c06 };
    long class = sysfs_number(PCI_DEVICES "/%s/class", function) / 256;

    return class == INFINIBAND || class == FABRIC || class == SERIAL_INFINIBAND ||
           (any_mode && class / 256 == NETWORK &&
            has_both_modes(sysfs_number(PCI_DEVICES "/%s/vendor", function),
                           sysfs_number(PCI_DEVICES "/%s/device", function)));
}

/* A virtual function without a driver is meant for a virtual machine. */
char *adapters_find_undriven(bool any_mode)
{
    struct strlist functions = { 0 };
    char *found = NULL;

    sysfs_list(&functions, PCI_DEVICES);
    strlist_sort(&functions);
    FOR_EACH (function, &functions)
        if (!found && is_adapter(*function, any_mode) &&
            !sysfs_exists(PCI_DEVICES "/%s/infiniband", *function) &&
            !sysfs_exists(PCI_DEVICES "/%s/physfn", *function))
            found = xstrdup(*function);
    strlist_free(&functions);
    return found;
}

bool adapters_driver_is_loaded(void)
{
    struct strlist adapters = { 0 };
    bool loaded = false;

    sysfs_list(&adapters, ADAPTERS);
    FOR_EACH (adapter, &adapters) {
        char *layer = loaded ? NULL : sysfs_text(ADAPTERS "/%s/ports/1/link_layer", *adapter);

        loaded = loaded || text_equal(layer, "InfiniBand") || adapter_can_switch_mode(*adapter);
        free(layer);
    }
    for (size_t i = 0; !loaded && i < ARRAY_LENGTH(drivers); i++)
        loaded = sysfs_exists("/sys/module/%s", drivers[i].name);
    strlist_free(&adapters);
    return loaded;
}
