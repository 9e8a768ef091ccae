/* notify_client.h - the node's end of common/wire/boot_notify.h. */
#pragma once

#include "common/wire/boot_notify.h"

enum notify_reply { NOTIFY_REPLY_TAKEN, NOTIFY_REPLY_DONE };

/* Any other answer, and none, is an error: ERR_REFUSED if the server's host can be reached. */
int notify_server(const struct endpoint *server, const char *boot, struct error *err);
