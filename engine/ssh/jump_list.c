#include "engine/ssh/jump_list.h"

#include "common/alloc.h"

void jump_list_add(struct jump_list *jumps, const struct jump *jump)
{
    *APPEND(jumps) = (struct jump){
        xstrdup(jump->name),
        jump->qualified_name ? xstrdup(jump->qualified_name) : NULL,
        jump->address ? xstrdup(jump->address) : NULL,
        jump->is_here,
    };
    diskless_keys_copy(&jumps->items[jumps->count - 1].diskless, &jump->diskless);
}

void jump_list_free(struct jump_list *jumps)
{
    FOR_EACH (jump, jumps) {
        free(jump->name);
        free(jump->qualified_name);
        free(jump->address);
        diskless_keys_free(&jump->diskless);
    }
    free(jumps->items);
    *jumps = (struct jump_list){ 0 };
}
