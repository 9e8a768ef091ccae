/* hash.h - uthash, with our handling of a failed allocation. Include this, not <uthash.h>. */
#pragma once

#include "common/alloc.h"

#define uthash_fatal(message) out_of_memory()
#include <uthash.h>
