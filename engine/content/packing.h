/* packing.h - one node's files as a parcel in which no two items fight over a path. */
#pragma once

#include "engine/content/parcel.h"

#define PACKING_AFTER_CHANGE ".post"

struct chosen_cargoes {
    const struct cargo **items;
    size_t count;
};

/* Of two files for one path the later wins, and what is appended or merged there joins it. A script
 * X.post is tied to the copies of X, and left out if there are none. The caller releases the
 * parcel.
 */
struct parcel *packing_make_parcel(const struct chosen_cargoes *chosen, struct error *err);
