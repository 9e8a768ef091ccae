/* diskless_keys.h - what the database knows of the host keys of a node that boots, or has booted,
 * without a disk. Such a node shows one key when it starts and another once it is proven, so
 * known_hosts alone cannot describe it. */
#pragma once

#include "common/strlist.h"

/* A zeroed struct describes a node that has always had a disk. Keys are written as "TYPE BASE64".
 */
struct diskless_keys {
    char *image;          /* The keys of the node's image go by this name; it may be NULL. */
    bool is_diskless;     /* Railyard boots the node without a disk, so no key is learned for it. */
    struct strlist given; /* A proven boot has got these keys, so they prove the node. */
    struct strlist shown; /* The latest boot has shown these before any proof. */
    struct strlist revoked; /* These were once the node's, and never prove a host. */
};

void diskless_keys_copy(struct diskless_keys *copy, const struct diskless_keys *keys);
void diskless_keys_free(struct diskless_keys *keys);
