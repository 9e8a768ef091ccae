/* image.h - a diskless image, as xCAT's genimage and packimage leave it in rootimgdir. */
#pragma once

#include "engine/boot/netboot_config.h"

/* Its texts are the database's or the pool's. */
struct image {
    const char *name, *os, *arch, *profile, *addkcmdline;
    const char *kernel, *initrd, *root; /* the paths of the three files */
};

/* The folder that holds those files and the unpacked "rootimg"; NULL if nothing says where. */
const char *image_dir(struct db *db, const char *name, struct pool *pool);

/* Fails unless a node can boot it. */
int image_read(struct db *db, const char *name, struct image *image, struct pool *pool,
               struct error *err);

/* Warns on the handle if the unpacked root shows that prepare-image, or packing after it, was
 * forgotten: the nodes would boot, and never call. */
void image_warn_if_unready(struct db *db, const struct image *image);

/* Older sites give the way to provision, such as "install", in place of an image. */
bool image_name_is_method(const char *name);

/* Whether provmethod names a diskless image. */
bool image_is_diskless(struct db *db, const char *provmethod);
