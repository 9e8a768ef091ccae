/* system.h - finds a node's computer system in a Redfish service, by following its links, and
 * carries out requests on it. */
#pragma once

#include "engine/power/bmc_message.h"
#include "tools/redfish/session.h"

struct redfish_system {
    struct redfish_session session;
    const char *id; /* This is the Id that the node's definition names, or NULL. */
    char *path;     /* This is NULL until the system has been found. */
    /* This is the resource of pending settings, if the boot override had to go there. */
    char *settings_path;
};

int system_carry_out(struct redfish_system *system, const struct bmc_request *request,
                     struct bmc_reply *reply, struct error *err);
void system_close(struct redfish_system *system);
