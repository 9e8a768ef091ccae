/* hostsfile.h - puts entries into a hosts file, and keeps all its other lines byte for byte. */
#pragma once

#include "common/buffer.h"
#include "engine/hosts/entries.h"

enum hosts_action { HOSTS_UPDATE, HOSTS_REMOVE, HOSTS_START_ANEW };

/* The file is replaced atomically, and only if it differs. With "preview", it is left alone, and
 * that buffer gets the lines that would go ("-") and come ("+"). */
int hosts_file_apply(const char *path, const struct host_entries *entries, enum hosts_action action,
                     struct buffer *preview, struct error *err);

/* Appends the nodes whose lines are missing or differ, in any of makehosts' styles. *left gets
 * those of "former" (sorted names) that still have a line. A file that is kept by hand gives none:
 * that is one without any line as makehosts would write it, unless "is_used" says otherwise. */
int hosts_file_compare(const char *path, bool is_used, const struct host_entries *entries,
                       const struct strlist *former, struct strlist *differing,
                       struct strlist *left, struct error *err);
