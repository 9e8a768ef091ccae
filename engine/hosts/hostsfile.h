/* hostsfile.h - merges nodes' lines into a hosts file, and keeps all other lines byte for byte.
 *
 * An existing line belongs to an entry if it has the entry's address or, for IPv4, the entry's
 * name. Such a line is replaced where it stands; new lines go at the end. */
#pragma once

#include "common/buffer.h"
#include "engine/hosts/entries.h"

enum hosts_action { HOSTS_UPDATE, HOSTS_REMOVE, HOSTS_START_ANEW };

/* Updates or removes the entries' lines, or with HOSTS_START_ANEW rewrites the whole file. The file
 * is replaced atomically, and only if its text changes. If "preview" is not NULL, the file is left
 * alone and the buffer receives the lines that would be removed ("-") and added ("+"). */
int hosts_file_apply(const char *path, const struct host_entries *entries, enum hosts_action action,
                     struct buffer *preview, struct error *err);

/* Checks whether the hosts file is up to date. Appends to *differing the nodes whose lines are
 * missing or wrong; a line in any of makehosts' styles is accepted. Appends to *left the names in
 * "former", a sorted list, that still have a line.
 *
 * If "is_used" is false and no line is as makehosts would write it, the file is taken to be
 * maintained by hand, and both lists come back empty. */
int hosts_file_compare(const char *path, bool is_used, const struct host_entries *entries,
                       const struct strlist *former, struct strlist *differing,
                       struct strlist *left, struct error *err);
