#include "postscripts/builtins/scheduler/gpus.h"

#include "common/text.h"
#include "postscripts/system/sysfs.h"

#define DEVICES "/sys/bus/pci/devices"

enum { VGA = 0x0300, THREE_D = 0x0302, OTHER_DISPLAY = 0x0380, ACCELERATOR = 0x1200 };

/* These PCI ids count as GPUs. A BMC's or a processor's display does not, nor does an NVSwitch. */
static const struct {
    long vendor, class;
    const char *maker;
} kinds[] = {
    { 0x10de, VGA, "NVIDIA" },      { 0x10de, THREE_D, "NVIDIA" },
    { 0x1002, VGA, "AMD" },         { 0x1002, OTHER_DISPLAY, "AMD" },
    { 0x1002, ACCELERATOR, "AMD" }, { 0x8086, OTHER_DISPLAY, "Intel" },
};

static char *name_from_driver(const char *device)
{
    char *name = sysfs_value("Model:", "/proc/driver/nvidia/gpus/%s/information", device);

    return name ? name : sysfs_text(DEVICES "/%s/product_name", device);
}

static void add_if_gpu(struct strlist *models, const char *device)
{
    long vendor = sysfs_number(DEVICES "/%s/vendor", device);
    long class = sysfs_number(DEVICES "/%s/class", device) / 256;

    for (size_t i = 0; i < ARRAY_LENGTH(kinds); i++) {
        char *name;

        /* A virtual function is a share of a GPU that is counted already. */
        if (kinds[i].vendor != vendor || kinds[i].class != class ||
            sysfs_exists(DEVICES "/%s/physfn", device))
            continue;
        name = name_from_driver(device);
        if (text_is_set(name))
            strlist_add(models, name);
        else
            strlist_addf(models, "%s %04lx:%04lx", kinds[i].maker, vendor,
                         sysfs_number(DEVICES "/%s/device", device));
        free(name);
    }
}

void gpus_list(struct strlist *models)
{
    struct strlist devices = { 0 };

    sysfs_list(&devices, DEVICES);
    strlist_sort(&devices);
    FOR_EACH (device, &devices)
        add_if_gpu(models, *device);
    strlist_free(&devices);
}
