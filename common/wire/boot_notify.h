/* boot_notify.h - how a node tells railyard serve that it has booted. Images outlive releases, so
 * this is public interface; railyard-serve(8) describes it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "common/address.h"

enum { NOTIFY_PORT = 3003, NOTIFY_LONGEST = 128, BOOT_ID_LENGTH = 36 };

#define NOTIFY_GREETING "railyard-boot 1 " /* then the boot id and a newline */
#define NOTIFY_KERNEL_ARGUMENT "railyard.server="
#define NOTIFY_PORT_VARIABLE "RAILYARD_BOOT_PORT" /* in a job, if it is not the default */

/* The answer is one of these words and a newline. */
#define NOTIFY_TAKEN "taken"     /* a push is on its way or at work */
#define NOTIFY_DONE "done"       /* this boot has had its push */
#define NOTIFY_LATER "later"     /* the last push could not reach the node, or the server is busy */
#define NOTIFY_REFUSED "refused" /* the caller is no node */

struct boot_id {
    char text[BOOT_ID_LENGTH + 1];
};

/* One line, without its newline. Words after the id are for later releases. */
bool boot_notify_parse(const char *line, size_t length, struct boot_id *id);
