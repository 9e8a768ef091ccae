/* redfish_resource.h - reads the resources of DMTF's Redfish schema that power control needs. It
 * does no I/O. A resource comes from a BMC, so it may be NULL or have any shape. */
#pragma once

#include "engine/power/bmc_message.h"

/* Returns the path and query of a URI, or NULL if it is unfit for a request. The host of an
 * absolute URI is dropped, so that no link can lead the credentials away from the BMC. The caller
 * frees the result. */
char *redfish_path(const char *uri);

/* Does the same for an object that has an "@odata.id". */
char *redfish_link(const json_t *object);

/* Appends the paths of a collection's members. */
void redfish_members(const json_t *collection, struct strlist *paths);

/* Returns the last segment of a path, which is the resource's Id. The caller frees it. */
char *redfish_id(const char *path) NEVER_NULL;

/* Returns true for a system that can boot, as opposed to an accelerator board, for example. */
bool redfish_system_boots(const json_t *system);

int redfish_power_state(const json_t *system, enum power_state *state, struct error *err);
int redfish_boot_override(const json_t *system, struct boot_override *boot, struct error *err);

/* Returns the system's reset action, or NULL. */
json_t *redfish_reset_action(const json_t *system);

/* Returns the best ResetType for the operation among those that the action, or else its ActionInfo
 * resource, allows. Fails with FAIL_BMC_UNSUPPORTED and NULL if there is none. */
const char *redfish_reset_type(const json_t *action, const json_t *action_info,
                               enum bmc_operation operation, struct error *err);

/* Returns the body of a PATCH that sets the override, or NULL if the system lacks the device. The
 * caller releases it. */
json_t *redfish_boot_patch(const json_t *system, const struct boot_override *boot,
                           struct error *err);

enum redfish_task { TASK_ABSENT, TASK_RUNNING, TASK_COMPLETED, TASK_FAILED };

enum redfish_task redfish_task_state(const json_t *resource);

/* Returns the message of an error or a task, short and printable, or "" if there is none or it
 * quotes the secret. The caller frees it. */
char *redfish_message(const json_t *resource, const char *secret) NEVER_NULL;
