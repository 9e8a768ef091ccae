/* distro.h - tells which distribution a root or an installation medium holds, in xCAT's names. */
#pragma once

#include <stdbool.h>

#include "common/pool.h"

enum distro_family { FAMILY_UNKNOWN, FAMILY_RED_HAT, FAMILY_DEBIAN };

/* Each string is NULL if it is not known. Otherwise it belongs to the pool, and is safe as one
 * component of a path. */
struct distro {
    const char *osvers; /* as "rocky9.4" */
    const char *arch;   /* as "x86_64" */
    enum distro_family family;
    unsigned long disc; /* the medium's number in its set, or 0 */
};

/* These read the text of os-release, of a Red Hat medium's .treeinfo, and of a Debian or Ubuntu
 * medium's .disk/info. */
struct distro distro_from_os_release(const char *text, struct pool *pool);
struct distro distro_from_treeinfo(const char *text, struct pool *pool);
struct distro distro_from_disk_info(const char *text, struct pool *pool);

/* Reads a root's os-release, and takes the architecture from its shell. */
int distro_of_root(const char *root, struct distro *distro, struct pool *pool, struct error *err);

enum distro_family distro_family_of(const char *osvers);

/* Returns the directory that xCAT keeps the distribution's package lists in, such as "rh". */
const char *distro_platform(const char *osvers, struct pool *pool) NEVER_NULL;

bool distro_name_is_usable(const char *name);

/* This is one architecture, as the kernel and xCAT, Debian and OCI name it. */
struct arch_names {
    const char *kernel, *debian, *oci;
    unsigned elf_machine;
};

/* Takes any of the three names, or NULL for this host. Returns NULL if it is unknown. */
const struct arch_names *arch_find(const char *name);
