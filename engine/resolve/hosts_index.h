/* hosts_index.h - an in-memory index of /etc/hosts.
 *
 * The C library scans the whole file for each name, so resolving every node of a cluster that is
 * listed there would take quadratic time. */
#pragma once

#include <stdbool.h>

#include "engine/resolve/resolver.h"

struct hosts_index;

/* Creates an index of the file at "path", which is not copied and must outlive the index. Release
 * the result with hosts_index_free(), which accepts NULL. */
struct hosts_index *hosts_index_create(const char *path) NEVER_NULL;
void hosts_index_free(struct hosts_index *index);

/* Fills *result and returns true if the file lists the name and nsswitch.conf consults files first.
 * Otherwise the caller must ask the name service. The file is read again if it has changed. */
bool hosts_index_find(struct hosts_index *index, const char *name, struct lookup_result *result);
