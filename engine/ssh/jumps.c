#include "engine/ssh/jumps.h"

#include "common/alloc.h"

void jumps_add(struct jumps *jumps, const struct jump *jump)
{
    *APPEND(jumps) = (struct jump){
        xstrdup(jump->name),
        jump->qualified_name ? xstrdup(jump->qualified_name) : NULL,
        jump->address ? xstrdup(jump->address) : NULL,
        jump->is_here,
    };
}

void jumps_free(struct jumps *jumps)
{
    FOR_EACH (jump, jumps) {
        free(jump->name);
        free(jump->qualified_name);
        free(jump->address);
    }
    free(jumps->items);
    *jumps = (struct jumps){ 0 };
}
