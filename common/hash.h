/* hash.h - uthash, with our handling of a failed allocation. Include this, not <uthash.h>. */
#pragma once

#include "common/alloc.h"

#define uthash_fatal(message) out_of_memory()
#include <uthash.h>

/* Shorter chains: in a large cluster each link is a miss in the processor's cache. */
#undef HASH_BKT_CAPACITY_THRESH
#define HASH_BKT_CAPACITY_THRESH 6U
