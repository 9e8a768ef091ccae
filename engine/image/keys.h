/* keys.h - records the SSH host keys of diskless images.
 *
 * An image is identified by the path of its unpacked root, so its keys stay on record when the
 * osimage is renamed or removed. */
#pragma once

#include "common/strlist.h"
#include "db/objects/object.h"

/* Records "keys", each "TYPE BASE64", as the current keys of the image unpacked at "root". Earlier
 * keys stay on record, because anyone who downloaded the old image has them. An empty list records
 * that the image has no keys, so that each node makes its own at boot. */
int image_keys_record(const char *state_dir, const char *root, const struct strlist *keys,
                      struct error *err);

/* Appends all recorded keys to *lines in known_hosts format, under the names that image_key_name()
 * returns. A replaced key is listed under a name that matches no image. */
int image_keys_list(const char *state_dir, struct strlist *lines, struct error *err);

/* Appends the keys that any image has or has had, each as "TYPE BASE64". */
void image_keys_known(struct db *db, struct strlist *keys);

/* Returns true if image_keys_record() has been called for the osimage, which means that Railyard
 * has prepared or packed it. */
bool image_keys_are_recorded(struct db *db, const char *name);

/* Returns the path of the osimage's unpacked root with symbolic links resolved, or NULL. The caller
 * frees it. */
char *image_root(struct db *db, const char *name);

/* Returns the osimage of a node that runs diskless, or NULL. The string is valid as long as the
 * object. */
const char *image_of_diskless(struct object *node);
bool node_is_diskless(struct db *db, const char *name);

/* Returns the osimage's name in image_keys_list(), or NULL. The caller frees it. */
char *image_key_name(struct db *db, const char *name);
