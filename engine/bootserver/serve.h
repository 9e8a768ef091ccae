/* serve.h - the boot server. */
#pragma once

#include "engine/settings.h"

/* Listens on boot.listen, else on site.master, until SIGTERM or SIGINT. */
int serve_boots(const struct settings *settings, void (*log)(const char *format, ...),
                struct error *err);
