/* keys.h - the host keys of diskless images. An image is known by the path of its unpacked root, so
 * its keys stay on record when the osimage is renamed or removed. */
#pragma once

#include "common/strlist.h"
#include "db/objects/object.h"

/* Replaces the keys, each "TYPE BASE64", of the image in the folder "root". The old ones stay
 * on record, as keys that are no secret. */
int image_keys_record(const char *state_dir, const char *root, const struct strlist *keys,
                      struct error *err);

/* Appends all of them in the format of known_hosts, under the names that image_key_name gives. A
 * key that was replaced stands under a name that no image has. */
int image_keys_list(const char *state_dir, struct strlist *lines, struct error *err);

/* The unpacked root of that osimage, without symbolic links, or NULL. The caller frees it. */
char *image_root(struct db *db, const char *name);

/* The osimage that a node runs from memory, or NULL. It lives as long as the object. */
const char *image_of_diskless(struct object *node);

/* That osimage's name in that list, or NULL. The caller frees it. */
char *image_key_name(struct db *db, const char *name);
