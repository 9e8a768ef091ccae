/* ansible.h - describes the nodes in the JSON that Ansible reads from an inventory script. */
#pragma once

#include "common/json.h"
#include "db/store/db.h"

/* A group and its members, which are sorted. */
struct inventory_groups {
    struct inventory_group {
        char *name;
        struct strlist members;
    } * items;
    size_t count;
};

/* Returns a node's variables, without its secrets. The caller releases them. */
json_t *ansible_host_variables(struct db *db, const char *name) NEVER_NULL;

/* Returns the answer to --list, which the caller releases. Fails if two groups would get the same
 * name. */
json_t *ansible_inventory(struct db *db, const struct strlist *nodes,
                          const struct inventory_groups *groups, struct error *err);
