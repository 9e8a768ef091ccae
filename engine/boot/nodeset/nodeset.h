/* nodeset.h - the core of the nodeset command. Given what some nodes should boot next, it sets
 * their attributes and plans their boot files. boot_files.h writes the files. */
#pragma once

#include "common/pairs.h"
#include "engine/boot/file_txn.h"
#include "engine/boot/netboot_config.h"
#include "engine/node_buckets.h"
#include "engine/settings.h"

/* Under a TFTP directory, this has a directory for each image's kernels and initrds. */
#define NODESET_IMAGES_DIR "xcat/osimage/"

enum next_boot {
    NEXT_IMAGE,
    NEXT_DISK,
    NEXT_OFFLINE,
    NEXT_AS_RECORDED, /* what the last nodeset chose, read from currstate and kernel */
};

struct nodeset_request {
    enum next_boot next;
    /* NAME follows the image's latest version, and NAME@ID pins one. With NULL each node gets its
     * provmethod, and keeps a pin that it has on that image. */
    const char *image;
    bool previews;
    /* Do not replace a kernel or initrd that is already in the TFTP directory, since other nodes
     * boot it. */
    bool keeps_kernels;
    /* With NEXT_AS_RECORDED, these nodes get their recorded version instead of the latest. The list
     * is sorted. */
    struct strlist rolled_back;
    struct pairs gone; /* node names, each with a TFTP directory to remove it from */
};

/* Start with a zeroed struct, and release it with nodeset_plan_free(). */
struct nodeset_plan {
    struct file_txn txn;
    struct pairs changed;       /* the nodes whose files change, each with its TFTP directory */
    struct buffer report;       /* one line of output per node */
    struct node_bucket *faults; /* the nodes that cannot be set, grouped by reason */
};

/* Sets the nodes' attributes in the pending database change, and adds their files to *plan. A node
 * that cannot be set goes to plan->faults; the function fails only on a database error. */
int nodeset_plan(struct netboot_config *config, const struct settings *settings,
                 const struct nodeset_request *request, const struct strlist *nodes,
                 struct nodeset_plan *plan, struct error *err);
void nodeset_plan_free(struct nodeset_plan *plan);

/* Returns the state in the node's boot file, or NULL on failure. The caller frees the string. */
char *nodeset_state(struct db *db, const char *name, struct error *err);

/* Returns the state that nodeset last chose, in the form of nodeset_state(). The string is valid as
 * long as the object. */
const char *nodeset_recorded_state(struct object *node);

/* Returns the image that nodeset last chose, or NULL. This can differ from provmethod, which may
 * have been changed for the next nodeset. The string is valid as long as the object. */
const char *nodeset_recorded_image(struct object *node);

/* Returns the version that nodeset last chose, as NAME@ID, or NULL if the image had none. The
 * string is valid as long as the object. */
const char *nodeset_recorded_version(struct object *node, bool *is_pinned);

/* Fails if xCAT is active on this host and the TFTP directory may be xCAT's. */
int nodeset_may_write(const struct settings *settings, const char *tftpdir, struct error *err);
