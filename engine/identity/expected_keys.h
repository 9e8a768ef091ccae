/* expected_keys.h - reads from the database by which host keys a diskless node is known. */
#pragma once

#include "db/objects/object.h"
#include "engine/ssh/hostkeys/diskless_keys.h"

/* Fills *keys, which the caller frees. */
void expected_keys_read(struct object *node, struct diskless_keys *keys);
