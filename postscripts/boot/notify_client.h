/* notify_client.h - tells the boot server that this node has booted. The protocol is described in
 * common/wire/boot_notify.h. */
#pragma once

#include "common/wire/boot_notify.h"

enum notify_reply { NOTIFY_REPLY_TAKEN, NOTIFY_REPLY_DONE };

/* Sends the boot id and returns an enum notify_reply. Any other answer, or none, returns -1. The
 * error is ERR_REFUSED if the server declined or its host refused the connection. */
int notify_server(const struct endpoint *server, const char *boot, struct error *err);
