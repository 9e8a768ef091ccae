/* milestones.h - records how far this boot has come, for Railyard's systemd units and for later
 * runs.
 *
 * Each milestone is a file that contains the boot id, and counts only during that boot. */
#pragma once

#include <stdbool.h>

#include "common/error.h"

#define MILESTONE_DIR "/run/railyard-node"

#define MILESTONE_NETWORK "network"       /* The last verified network was applied. */
#define MILESTONE_RESUMED "resumed"       /* A run that the reboot interrupted has finished. */
#define MILESTONE_ENDED "ended"           /* The boot job has run to its end. */
#define MILESTONE_READY "ready"           /* railyard-ready.target waits for this. */
#define MILESTONE_CONFIGURED "configured" /* railyard-configured.target waits for this. */
#define MILESTONE_HEARD "heard"           /* The server has the result of the boot. */

/* Returns the kernel's boot id in static storage, or "" if /proc is not mounted. */
const char *this_boot(void);

enum milestone_state { MILESTONE_PENDING, MILESTONE_GOOD, MILESTONE_FAILED };

/* Returns the milestone's state. For MILESTONE_FAILED, *cause is set to the reason, which the
 * caller frees. "cause" may be NULL. */
enum milestone_state milestone_read(const char *name, char **cause);

/* Marks the milestone as failed for the reason "failure", or as reached if that is NULL. */
int milestone_set(const char *name, const char *failure, struct error *err);

/* Waits until the milestone is no longer pending. Reaching the deadline is not an error. */
int milestone_await(const char *name, double deadline, struct error *err);

/* Sets the milestone of a systemd target. A milestone that was reached stays reached. If one that
 * had failed is now reached, its target is started again. */
int milestone_finish(const char *name, const char *failure, struct error *err);
