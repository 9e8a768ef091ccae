/* former.h - what stood in a placement's place, held in memory so that it can be put back. */
#pragma once

#include "postscripts/files/placement.h"

/* All zero is none. */
struct former {
    bool is_saved;
    struct placement placement; /* the way back */
    struct item item;
    struct buffer content;
    bool is_link; /* "content" is its target */
};

/* Call just before placement_apply. Only the first call counts. */
int former_save(struct former *former, const struct placement *placement, struct error *err);

/* Leaves it empty, even if it fails. */
int former_restore(struct former *former, const struct placer *placer, struct error *err);
void former_free(struct former *former);
