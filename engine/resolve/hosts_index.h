/* hosts_index.h - /etc/hosts, read once. The C library reads all of it for each name, which for a
 * cluster that is listed there takes time in the square of its size. */
#pragma once

#include <stdbool.h>

#include "engine/resolve/resolver.h"

struct hosts_index;

/* The path must outlive the result. Release that with hosts_index_free(), which accepts NULL. */
struct hosts_index *hosts_index_create(const char *path) NEVER_NULL;
void hosts_index_free(struct hosts_index *index);

/* False unless the file has the name and nsswitch.conf asks it first. A changed file is read again.
 */
bool hosts_index_find(struct hosts_index *index, const char *name, struct lookup_result *result);
