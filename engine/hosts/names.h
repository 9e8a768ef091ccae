/* names.h - detects host names that would resolve to two different addresses.
 *
 * Record every use of a name with host_names_add(), then test each with host_names_conflict(). */
#pragma once

#include "common/address.h"
#include "common/pool.h"

/* When two uses want one name, the lower rank gets it. If the ranks are equal, neither does. */
enum name_rank { NAME_OF_NODE, NAME_OF_INTERFACE, NAME_AS_ALIAS, NAME_RANK_COUNT };

struct name_use {
    struct address address;
    const char *node;
    const char *nic; /* or NULL; one NIC may have several addresses under one name */
    enum name_rank rank;
};

/* A zeroed struct is an empty set. */
struct host_names {
    struct host_name *by_text;
    struct pool pool;
};

/* Records a use of the name. Names are compared without regard to case, and an IPv4 use never
 * conflicts with an IPv6 one. use->node is not copied and must outlive the set. */
void host_names_add(struct host_names *names, const char *name, const struct name_use *use);

/* Returns the recorded use that prevents "use" from having the name, or NULL if there is none. */
const struct name_use *host_names_conflict(const struct host_names *names, const char *name,
                                           const struct name_use *use);

void host_names_free(struct host_names *names);
