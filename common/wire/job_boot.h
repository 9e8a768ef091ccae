/* job_boot.h - what a job has to do with the node's boots. */
#pragma once

#include "common/json.h"

/* The first script of a boot job. It tells what happened on the node before the job, prints its
 * arguments, and is no built-in that a list can name. */
#define BOOT_STATE_SCRIPT "bootstate"

enum job_trigger {
    TRIGGER_ONE_OFF,
    TRIGGER_WHOLE_LISTS, /* updatenode with the node's own lists */
    TRIGGER_BOOT,
    TRIGGER_REPLAY, /* the last verified network, at boot */
};

/* All zero is a one-off. */
struct job_boot {
    enum job_trigger trigger;
    size_t postboot_index; /* the scripts from here on are those of later boots */
    char *id;              /* of the boot that has called, or NULL */
    bool diskless;
    bool resumed; /* it comes from the node's disk, not from the management node */

    /* From the server, since a diskless node has no memory. */
    struct strlist reboot_scripts; /* entries that are not to run again */
    char *failure;                 /* from before that reboot, or NULL */

    struct strlist withheld; /* built-ins that fail, as they would need secrets */
};

json_t *job_boot_encode(const struct job_boot *boot) NEVER_NULL;
bool job_boot_decode(json_t *object, struct job_boot *boot);
void job_boot_free(struct job_boot *boot);
