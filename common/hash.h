/* hash.h - includes uthash, configured to call out_of_memory() when an allocation fails. Always
 * include this header instead of <uthash.h>. */
#pragma once

#include "common/alloc.h"

#define uthash_fatal(message) out_of_memory()
#include <uthash.h>

/* Keep the chains shorter than the default. In a large cluster, each link is a CPU cache miss. */
#undef HASH_BKT_CAPACITY_THRESH
#define HASH_BKT_CAPACITY_THRESH 6U
