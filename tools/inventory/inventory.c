/* The inventory command, which tells other programs of the nodes and groups: Ansible in JSON, and
 * ClusterShell as lists of names. */
#include <stdio.h>
#include <string.h>

#include "common/text.h"
#include "db/noderange/noderange.h"
#include "db/objects/group.h"
#include "tools/cli/command.h"
#include "tools/inventory/ansible.h"
#include "tools/output/json.h"

enum { FLAG_LIST = FLAG_OWN, FLAG_HOST, FLAG_NODES, FLAG_GROUPS, FLAG_GROUP, FLAG_GROUPS_OF };

/* Sorts the names, and removes the nodes that are hidden or that site.excludenodes names. */
static void keep_offered(struct db *db, const struct strlist *excluded, struct strlist *nodes)
{
    struct strlist offered = { 0 };

    FOR_EACH (node, nodes)
        if (!node_is_hidden(db, *node) && !strlist_sorted_has(excluded, *node))
            strlist_add(&offered, *node);
    strlist_sort(&offered);
    strlist_free(nodes);
    *nodes = offered;
}

static int read_members(struct db *db, const struct strlist *excluded, const char *group,
                        struct strlist *members, struct error *err)
{
    int result = group_members_strictly(db, group, members, err);

    keep_offered(db, excluded, members);
    return result;
}

static void read_group_names(struct db *db, struct strlist *names)
{
    object_names(db, TYPE_GROUP, names);
    strlist_remove(names, DEFAULTS_NAME);
}

/* Free the list even after a failure. */
static int read_groups(struct db *db, const struct strlist *excluded,
                       struct inventory_groups *groups, struct error *err)
{
    struct strlist names = { 0 };
    int result = 0;

    read_group_names(db, &names);
    for (size_t i = 0; result == 0 && i < names.count; i++) {
        struct inventory_group *group = APPEND(groups);

        group->name = xstrdup(names.items[i]);
        result = read_members(db, excluded, group->name, &group->members, err);
    }
    strlist_free(&names);
    return result;
}

static void free_groups(struct inventory_groups *groups)
{
    FOR_EACH (group, groups) {
        free(group->name);
        strlist_free(&group->members);
    }
    free(groups->items);
}

/* Prints and releases the value. Nothing is printed after a failed read, which would look like a
 * smaller cluster. */
static int print_json(const struct db *db, json_t *value, struct error *err)
{
    if (!value || db_status(db, err) < 0) {
        json_decref(value);
        return -1;
    }
    json_print_line(value);
    return 0;
}

static int print_inventory(struct db *db, const struct strlist *excluded, struct error *err)
{
    struct inventory_groups groups = { 0 };
    struct strlist nodes = { 0 };
    int result = read_groups(db, excluded, &groups, err);

    object_names(db, TYPE_NODE, &nodes);
    keep_offered(db, excluded, &nodes);
    if (result == 0)
        result = print_json(db, ansible_inventory(db, &nodes, &groups, err), err);
    free_groups(&groups);
    strlist_free(&nodes);
    return result;
}

static int print_host(struct db *db, const char *node, struct error *err)
{
    if (!object_exists(db, TYPE_NODE, node))
        return object_missing(db, TYPE_NODE, node, err);
    return print_json(db, ansible_host_variables(db, node), err);
}

/* ClusterShell also asks about hosts that are not ours, so an unknown name is no error. */
static int read_groups_of(struct db *db, const struct strlist *excluded, const char *node,
                          struct strlist *names, struct error *err)
{
    struct inventory_groups groups = { 0 };
    int result = read_groups(db, excluded, &groups, err);

    FOR_EACH (group, &groups)
        if (strlist_sorted_has(&group->members, node))
            strlist_add(names, group->name);
    free_groups(&groups);
    return result;
}

/* ClusterShell puts the name of a listed group into a shell's command line, and gives up the whole
 * list at a character that its own ranges use. */
static void keep_plain_groups(struct db *db, struct strlist *names)
{
    struct strlist plain = { 0 };

    FOR_EACH (name, names) {
        if ((*name)[strspn(*name, TEXT_LETTERS TEXT_DIGITS "_.-+")])
            db_warn(db,
                    "the group %.200s is left out: ClusterShell needs a name of letters, digits "
                    "and '_.-+'",
                    *name);
        else
            strlist_add(&plain, *name);
    }
    strlist_free(names);
    *names = plain;
}

static int print_names(struct db *db, const struct strlist *excluded,
                       const struct given_flag *question, struct error *err)
{
    struct strlist names = { 0 };
    int result = 0;

    if (question->key == FLAG_NODES) {
        object_names(db, TYPE_NODE, &names);
        keep_offered(db, excluded, &names);
    } else if (question->key == FLAG_GROUPS) {
        read_group_names(db, &names);
        keep_plain_groups(db, &names);
    } else if (question->key == FLAG_GROUPS_OF) {
        result = read_groups_of(db, excluded, question->value, &names, err);
        keep_plain_groups(db, &names);
    } else if (object_exists(db, TYPE_GROUP, question->value)) {
        result = read_members(db, excluded, question->value, &names, err);
    } else {
        result = object_missing(db, TYPE_GROUP, question->value, err);
    }
    if (result == 0)
        result = db_status(db, err);
    for (size_t i = 0; result == 0 && i < names.count; i++)
        puts(names.items[i]);
    strlist_free(&names);
    return result;
}

static int inventory(struct command *command, struct error *err)
{
    const struct arguments *arguments = &command->arguments;
    const struct given_flag *question = arguments->flags.count ? arguments->flags.items : NULL;
    struct strlist excluded = { 0 };
    int result;

    if (arguments->flags.count > 1)
        return error_set(err, ERR_USAGE, "give only one flag");
    if (words_expect(arguments, 0, 0, "", err) < 0 ||
        noderange_excluded(command->db, &excluded, err) < 0)
        result = -1;
    else if (!question || question->key == FLAG_LIST)
        result = print_inventory(command->db, &excluded, err);
    else if (question->key == FLAG_HOST)
        result = print_host(command->db, question->value, err);
    else
        result = print_names(command->db, &excluded, question, err);
    strlist_free(&excluded);
    return result;
}

static const struct flag flags[] = {
    { FLAG_LIST, "list", NULL, "print all nodes and groups for Ansible (the default)" },
    { FLAG_HOST, "host", "NODE", "print one node's variables for Ansible" },
    { FLAG_NODES, "nodes", NULL, "print the names of the nodes" },
    { FLAG_GROUPS, "groups", NULL, "print the names of the groups" },
    { FLAG_GROUP, "group", "GROUP", "print the names of a group's members" },
    { FLAG_GROUPS_OF, "groups-of", "NODE", "print the names of a node's groups" },
    { 0 },
};

const struct subcommand cmd_inventory = {
    .name = "inventory",
    .summary = "list the nodes and groups for Ansible or ClusterShell",
    .usage = "Usage: railyard inventory [--list | --host NODE]\n"
             "       railyard inventory --nodes | --groups | --group GROUP | --groups-of NODE\n",
    .execute = inventory,
    .flags = flags,
    .traits = CMD_GENERATES,
};
