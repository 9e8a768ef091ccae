/* boot_notify.h - the protocol by which a node tells railyard serve that it has booted.
 *
 * The node sends one line and gets a one-word answer; the server then pushes the node's job over
 * SSH. Images outlive releases, so this protocol is public. railyard-serve(8) describes it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "common/address.h"

enum { NOTIFY_PORT = 3003, NOTIFY_LONGEST = 128, BOOT_ID_LENGTH = 36 };

#define NOTIFY_GREETING "railyard-boot 1 " /* followed by the boot id and a newline */
#define NOTIFY_KERNEL_ARGUMENT "railyard.server="
#define NOTIFY_PORT_VARIABLE "RAILYARD_BOOT_PORT" /* set in a job if not the default */

/* The answer is one of these words and a newline. */
#define NOTIFY_TAKEN "taken"     /* a push is queued or running */
#define NOTIFY_DONE "done"       /* the push for this boot has finished */
#define NOTIFY_LATER "later"     /* the last push could not reach the node, or the server is busy */
#define NOTIFY_REFUSED "refused" /* the client is not a known node */

struct boot_id {
    char text[BOOT_ID_LENGTH + 1];
};

/* Parses a notification line, given without its newline, and returns false if it is malformed.
 * Words after the boot id are ignored, so that later releases can add some. */
bool boot_notify_parse(const char *line, size_t length, struct boot_id *id);
