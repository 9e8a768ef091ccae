/* nodeset.h - from a wanted state to the nodes' attributes and boot files. */
#pragma once

#include "common/pairs.h"
#include "engine/boot/file_txn.h"
#include "engine/boot/netboot_config.h"
#include "engine/node_buckets.h"
#include "engine/settings.h"

enum next_boot {
    NEXT_IMAGE,
    NEXT_DISK,
    NEXT_OFFLINE,
    NEXT_AS_RECORDED, /* what the last nodeset chose, by currstate and kernel */
};

struct nodeset_request {
    enum next_boot next;
    const char *image; /* NULL: each node's provmethod */
    bool previews;
    bool keeps_kernels; /* one that is in the TFTP folder stays, since other nodes boot it */
    struct pairs gone;  /* names of nodes, each with a TFTP folder that they have left */
};

/* All zero is empty. */
struct nodeset_plan {
    struct file_txn txn;
    struct pairs changed; /* the nodes whose files the batch changes, each with its TFTP folder */
    struct buffer report; /* a line for each node */
    struct node_bucket *faults; /* the nodes that cannot have that state, by cause */
};

/* Changes the rows and adds to the plan. It fails only if the database does. */
int nodeset_plan(struct netboot_config *config, const struct settings *settings,
                 const struct nodeset_request *request, const struct strlist *nodes,
                 struct nodeset_plan *plan, struct error *err);
void nodeset_plan_free(struct nodeset_plan *plan);

/* What its boot file says. The caller frees it. */
char *nodeset_state(struct db *db, const char *name, struct error *err);

/* What nodeset last chose, as nodeset_state words it. It lives as long as the object. */
const char *nodeset_recorded_state(struct object *node);

/* The image that nodeset last chose, or NULL; provmethod may have been changed since, for the next
 * nodeset. It lives as long as the object. */
const char *nodeset_recorded_image(struct object *node);

/* Fails if the folder may be that of an xCAT which still rules here. */
int nodeset_may_write(const struct settings *settings, const char *tftpdir, struct error *err);
