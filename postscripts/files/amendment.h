/* amendment.h - APPEND and MERGE: items that change part of a file that the node has.
 *
 * The node remembers what it appended last, and changes only those lines. */
#pragma once

#include "postscripts/files/placement.h"

/* All zero is empty. */
struct amendment {
    struct buffer addition; /* the item's content */
    struct buffer old, new;
    const char *action;
    struct item whole; /* the file as it should be */
};

bool item_is_amendment(const struct item *item);

/* Changes nothing. The placement points into the amendment. */
int amendment_observe(struct amendment *amendment, struct placement *placement,
                      struct placer *placer, const struct item *item, struct error *err);

/* Observes again first; an account file is locked meanwhile, as useradd locks it. */
int amendment_apply(struct amendment *amendment, struct placement *placement, struct placer *placer,
                    const struct item *item, struct error *err);

/* Call once what amendment_apply has written is to stay. Lines that were found are not remembered:
 * they are the node's own. */
int amendment_remember(const struct amendment *amendment, const struct item *item,
                       struct error *err);
void amendment_free(struct amendment *amendment);
