/* versions.h - the versions of an image that packimage has made.
 *
 * A version is the directory ROOTIMGDIR/versions/ID with a kernel, an initramfs and a squashfs. The
 * ID is a digest of the three, so a URL never changes its content and any cache may keep it. A
 * version exists from the moment that the index lists it, which is after its files are on the disk.
 * Only the holder of the image's lock writes the index. */
#pragma once

#include "common/content/digest.h"
#include "common/pool.h"
#include "common/strlist.h"

#define VERSIONS_DIR "versions"
#define VERSION_KERNEL "kernel"
#define VERSION_INITRD "initrd"
#define VERSION_ROOT "rootimg.sfs"

/* These words of the kernel command line name the version, as NAME@ID, and mark it as pinned. */
#define VERSION_WORD "railyard.image="
#define VERSION_PINNED_WORD "railyard.pinned"

enum { VERSION_ID_LENGTH = 12 };

struct image_version {
    char id[VERSION_ID_LENGTH + 1];
    long long time; /* It became the latest at this time, in seconds since 1970. */
    long long root_size;
    struct digest root_digest;
    const char *kernel_release;
    bool is_labelled; /* Its files have SELinux labels, so it boots with SELinux. */
    /* This sums up the root and all else that packimage made the version from. */
    struct digest source;
    struct strlist notes; /* What packimage said that it left out, to be said again. */
};

/* The latest version comes first. A zeroed struct is an empty list. */
struct image_versions {
    struct image_version *items;
    size_t count;
    struct pool pool;
};

/* Reads the index of the rootimgdir "dir". An image that was never packed has no versions. Call
 * image_versions_free() afterwards, even after a failure. */
int image_versions_load(const char *dir, struct image_versions *versions, struct error *err);

/* Replaces the index atomically. */
int image_versions_save(const char *dir, const struct image_versions *versions, struct error *err);
void image_versions_free(struct image_versions *versions);

/* Returns the version with this ID, or NULL. */
struct image_version *image_versions_find(const struct image_versions *versions, const char *id);

/* Takes a version, which is one of the list's own, out of the list. */
void image_versions_drop(struct image_versions *versions, struct image_version *version);

/* Puts a copy of the version first, in place of any with the same ID. */
void image_versions_promote(struct image_versions *versions, const struct image_version *version);

bool version_id_is_valid(const char *text);

/* Returns the ID in "NAME@ID", or NULL if the text is NULL or has another form. */
const char *version_id_in(const char *text);

/* Returns the NAME@ID that a kernel command line or a boot file names, or NULL. */
const char *version_named_by(const char *text, struct pool *pool);
