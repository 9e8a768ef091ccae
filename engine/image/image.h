/* image.h - finds and validates a diskless image. Its files are those of a version that packimage
 * made or, if it has none, those that xCAT's genimage and packimage leave in rootimgdir. */
#pragma once

#include "engine/boot/netboot_config.h"
#include "engine/image/versions.h"

/* The strings belong to the database handle, or to the pool given to image_read(). */
struct image {
    const char *name, *os, *arch, *profile, *addkcmdline;
    const char *nodebootif, *dump, *crashkernelsize;
    const char *kernel, *initrd, *root; /* the paths of the three files */

    /* The fields below are zero for xCAT's files. */
    const char *version;
    bool is_pinned;   /* The version was asked for by its ID. */
    bool is_labelled; /* Its files have SELinux labels. */
    long long root_size;
    struct digest root_digest;
};

/* Returns the directory that holds the image's files and its unpacked "rootimg", or NULL if the
 * definition does not determine one. The text is in the pool, so it outlives the database. */
const char *image_dir(struct db *db, const char *name, struct pool *pool);

/* Returns the same directory, but fails unless the osimage is one that Railyard can boot. */
const char *image_bootable_dir(struct db *db, const char *name, struct pool *pool,
                               struct error *err);

/* Fills *image from the latest version of the osimage "name", or from the one that NAME@ID asks
 * for. Fails unless it is a netboot image with all three files, in a place that the web server
 * serves if "railyard init" has set that up. */
int image_read(struct db *db, const char *name, struct image *image, struct pool *pool,
               struct error *err);

/* Adds a warning to the database handle if prepare-image was not run on the unpacked root, or if
 * the image was not packed again afterwards. Such nodes would boot, but never notify the server. */
void image_warn_if_unready(struct db *db, const struct image *image);

/* Returns true if the name is a provisioning method, such as "install". Older sites set provmethod
 * to one of these instead of an image. */
bool image_name_is_method(const char *name);

/* Returns true if a provmethod value means a diskless image. */
bool image_is_diskless(struct db *db, const char *provmethod);
