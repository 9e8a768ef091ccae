/* jump_list.h - lists the service nodes through whose sshd a node is reached, in the order in
 * which they are tried. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "engine/ssh/hostkeys/diskless_keys.h"

struct jump {
    char *name;
    char *qualified_name; /* This may be NULL. */
    char *address;        /* If this is NULL, the name is looked up. */
    bool is_here;         /* This is the management node, so no jump is needed. */
    struct diskless_keys diskless;
};

/* A zeroed list is empty. */
struct jump_list {
    struct jump *items;
    size_t count;
};

void jump_list_add(struct jump_list *jumps, const struct jump *jump); /* Appends a copy. */
void jump_list_free(struct jump_list *jumps);
