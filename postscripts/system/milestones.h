/* milestones.h - how far this boot has come. Each mark is a file that holds for one boot id. */
#pragma once

#include <stdbool.h>

#include "common/error.h"

#define MILESTONE_DIR "/run/railyard-node"

#define MILESTONE_NETWORK "network"       /* the last verified network was applied */
#define MILESTONE_RESUMED "resumed"       /* a run that the reboot cut short was finished */
#define MILESTONE_ENDED "ended"           /* the boot job has run to its end */
#define MILESTONE_READY "ready"           /* for railyard-ready.target */
#define MILESTONE_CONFIGURED "configured" /* for railyard-configured.target */
#define MILESTONE_HEARD "heard"           /* the server knows how the boot went */

/* The kernel's boot id; "" without /proc. */
const char *this_boot(void);

enum milestone_state { MILESTONE_PENDING, MILESTONE_GOOD, MILESTONE_FAILED };

/* "cause" may be NULL; after MILESTONE_FAILED it gets the cause, for the caller to free. */
enum milestone_state milestone_read(const char *name, char **cause);

/* "failure" is NULL for MILESTONE_GOOD. */
int milestone_set(const char *name, const char *failure, struct error *err);

/* Reaching the deadline is no error. */
int milestone_await(const char *name, double deadline, struct error *err);

/* Sets the mark of a target. One that was reached stays so, and one that had failed is started
 * again once it is good. */
int milestone_finish(const char *name, const char *failure, struct error *err);
