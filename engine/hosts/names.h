/* names.h - finds a host name that would stand for two addresses. */
#pragma once

#include "common/address.h"
#include "common/pool.h"

/* Of two that want one name, the lower rank gets it; with equal ranks, neither. */
enum name_rank { NAME_OF_NODE, NAME_OF_INTERFACE, NAME_AS_ALIAS, NAME_RANK_COUNT };

struct name_use {
    struct address address;
    const char *node;
    const char *nic; /* or NULL; one NIC may have several addresses under one name */
    enum name_rank rank;
};

/* All zero is empty. */
struct host_names {
    struct host_name *by_text;
    struct pool pool;
};

/* Letter case is not minded, and IPv4 and IPv6 do not compete. The node's name is not copied. */
void host_names_add(struct host_names *names, const char *name, const struct name_use *use);

/* The use that keeps this one from having the name, or NULL. */
const struct name_use *host_names_conflict(const struct host_names *names, const char *name,
                                           const struct name_use *use);

void host_names_free(struct host_names *names);
