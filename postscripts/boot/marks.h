/* marks.h - how far this boot has come. Each mark is a file that holds for one boot id. */
#pragma once

#include <stdbool.h>

#include "common/error.h"

#define MARK_FOLDER "/run/railyard-node"

#define MARK_NETWORK "network"       /* the last verified network was applied */
#define MARK_RESUMED "resumed"       /* a run that the reboot cut short was finished */
#define MARK_ENDED "ended"           /* the boot job has run to its end */
#define MARK_READY "ready"           /* for railyard-ready.target */
#define MARK_CONFIGURED "configured" /* for railyard-configured.target */
#define MARK_HEARD "heard"           /* the server knows how the boot went */

/* The kernel's boot id; "" without /proc. */
const char *this_boot(void);

enum mark { MARK_PENDING, MARK_GOOD, MARK_FAILED };

/* "cause" may be NULL; after MARK_FAILED it gets the cause, for the caller to free. */
enum mark mark_read(const char *name, char **cause);

/* "failure" is NULL for MARK_GOOD. */
int mark_set(const char *name, const char *failure, struct error *err);

/* Reaching the deadline is no error. */
int mark_await(const char *name, double deadline, struct error *err);

/* Sets the mark of a target. One that was reached stays so, and one that had failed is started
 * again once it is good. */
int mark_settle(const char *name, const char *failure, struct error *err);
