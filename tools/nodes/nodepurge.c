/* The nodepurge command, which removes nodes together with their names, DHCP entries and keys. */
#include "db/store/types.h"
#include "tools/nodes/purge.h"

static int nodepurge(struct command *command, struct error *err)
{
    struct strlist objects[TYPE_COUNT] = { 0 };
    int result = words_expect(&command->arguments, 1, 1, "a noderange", err);

    if (result == 0)
        result = command_nodes(command, &objects[TYPE_NODE], err);
    if (result == 0)
        result = purge_objects(command, objects,
                               PURGE_DHCP | PURGE_DNS | PURGE_HOSTS | PURGE_HOST_KEYS, err);
    strlist_free(&objects[TYPE_NODE]);
    return result;
}

const struct subcommand cmd_nodepurge = {
    .name = "nodepurge",
    .summary = "remove nodes with their names, DHCP entries and host keys",
    .usage = "Usage: nodepurge [--dry-run] NODERANGE\n",
    .operands = "NODERANGE",
    .execute = nodepurge,
    .traits = CMD_CHANGES_DB,
};
