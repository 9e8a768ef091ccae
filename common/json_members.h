/* json_members.h - parses only some members of a JSON text. Jansson spends about a microsecond on
 * each member, which adds up when a few are needed from a record of every node. */
#pragma once

#include "common/json.h"

/* Parses what json_append_to() wrote. At any depth, a member is left out unless "keys", which ends
 * with NULL, has its key, or its value is an array or an object. Returns a new reference, or NULL
 * if what remains is not JSON. */
json_t *json_load_members(const char *text, const char *const *keys);
