/* adapters.h - what the buses and drivers show of the node's RDMA adapters.
 *
 * Many Ethernet NICs have an RDMA driver too, for RoCE or iWARP. They must not be taken for an
 * InfiniBand adapter that is set to the wrong mode. */
#pragma once

#include <stdbool.h>

#define ADAPTERS "/sys/class/infiniband"

/* True if a port of the adapter that is not in InfiniBand mode could be set to it. */
bool adapter_can_switch_mode(const char *adapter);

/* Returns the name that the kernel gives the adapter before udev renames it, such as mlx5_1 for
 * ibp94s0, or NULL if that is not known. The caller frees it. */
char *adapter_kernel_name(const char *adapter);

/* Returns the PCI address of an InfiniBand adapter that no RDMA driver serves, or NULL. With
 * "any_mode", one that may be set to Ethernet counts too. The caller frees the address. */
char *adapters_find_undriven(bool any_mode);

/* True if the kernel has the driver of an InfiniBand adapter loaded. */
bool adapters_driver_is_loaded(void);
