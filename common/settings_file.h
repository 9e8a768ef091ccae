/* settings_file.h - reads a libconfig file, tolerating the byte-order marks and line ends that
 * editors on other systems leave in it. */
#pragma once

#include <libconfig.h>

#include "common/error.h"

/* Initializes *config and parses the file into it. A missing file is ERR_NOT_FOUND. Call
 * config_destroy() afterwards, even after a failure. */
int settings_file_read(const char *path, config_t *config, struct error *err);
