/* jump_list.h - the service nodes through whose sshd a node is reached, in the order to try them.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct jump {
    char *name;
    char *qualified_name; /* or NULL */
    char *address;        /* NULL: look up the name */
    bool is_here;         /* it is the management node, so the node is reached directly */
};

/* All zero is none. */
struct jump_list {
    struct jump *items;
    size_t count;
};

void jump_list_add(struct jump_list *jumps, const struct jump *jump); /* copies it */
void jump_list_free(struct jump_list *jumps);
