/* serve.h - the boot server, which runs each node's postscripts when the node reports that it
 * has booted. */
#pragma once

#include "engine/settings.h"

/* Listens on boot.listen or, if that is unset, on site.master and init's addresses, and serves
 * until SIGTERM or SIGINT. Returns 0 then, or -1 with *err set if the server cannot start. */
int serve_boots(const struct settings *settings, void (*log)(const char *format, ...),
                struct error *err);
