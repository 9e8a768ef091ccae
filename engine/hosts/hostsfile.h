/* hostsfile.h - puts entries into a hosts file, and keeps all its other lines byte for byte. */
#pragma once

#include "common/buffer.h"
#include "engine/hosts/entries.h"

enum hosts_action { HOSTS_UPDATE, HOSTS_REMOVE, HOSTS_START_ANEW };

/* The file is replaced atomically, and only if it differs. With "preview", it is left alone, and
 * that buffer gets the lines that would go ("-") and come ("+"). */
int hosts_file_apply(const char *path, const struct host_entries *entries, enum hosts_action action,
                     struct buffer *preview, struct error *err);
