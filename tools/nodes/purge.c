/* The nodepurge command, which removes nodes together with their names, DHCP entries and keys. */
#include "tools/nodes/purge.h"

#include <unistd.h>

#include "db/noderange/noderange.h"
#include "db/objects/removal.h"
#include "db/store/state.h"
#include "engine/check/check.h"

static const struct purge_step {
    unsigned part;
    const char *name, *flag;
} steps[] = {
    { PURGE_HOSTS, "makehosts", "-d" },
    { PURGE_DNS, "makedns", "-d" },
    { PURGE_DHCP, "makedhcp", "-d" },
    { PURGE_HOST_KEYS, "makeknownhosts", "-r" },
};

static unsigned parts_in_use(const struct command *command)
{
    unsigned parts = PURGE_HOST_KEYS;

    if (access(command->settings->hosts_file, F_OK) == 0)
        parts |= PURGE_HOSTS;
    if (state_has(command->db, STATE_SITE, STATE_SITE_DNS))
        parts |= PURGE_DNS;
    if (state_has(command->db, STATE_SITE, STATE_SITE_DHCP))
        parts |= PURGE_DHCP;
    return parts;
}

/* Tries the removal in memory, to find out whether other definitions need the nodes. */
static int check_removable(struct command *command, const struct strlist *nodes, struct error *err)
{
    FOR_EACH (node, nodes)
        object_remove(command->db, TYPE_NODE, *node);
    check_removals(command->db, db_fault);
    if (db_status(command->db, err) < 0)
        return -1;
    return db_fault_count(command->db) ? error_set(err, ERR_INPUT, "nothing was changed") : 0;
}

static int run_step(const struct command *command, const struct purge_step *step, const char *range,
                    struct error *err)
{
    struct strlist words = { 0 };
    int status;

    if (command->dry_run) {
        command_say(command, "would run: %s %s '%s'", step->name, step->flag, range);
        return 0;
    }
    strlist_add(&words, step->name);
    strlist_add(&words, step->flag);
    strlist_add(&words, range);
    status = command_run(subcommand_find(step->name), (int)words.count, words.items, err);
    strlist_free(&words);
    if (status > 0)
        error_set(err, ERR_INPUT, "it has failed");
    return status ? error_prefix(err, "the nodes are still defined, because of %s %s", step->name,
                                 step->flag)
                  : 0;
}

int purge_files(struct command *command, const struct strlist *nodes, unsigned parts,
                struct error *err)
{
    char *range;
    int result = 0;

    if (!nodes->count)
        return 0;
    parts &= parts_in_use(command);
    if (check_removable(command, nodes, err) < 0)
        return -1;
    /* This drops the trial, whose warnings the real removal repeats, and lets the steps write. */
    db_close(command->db);
    command->db = NULL;
    range = noderange_fold(nodes);
    for (size_t i = 0; result == 0 && i < ARRAY_LENGTH(steps); i++)
        if (parts & steps[i].part)
            result = run_step(command, &steps[i], range, err);
    free(range);
    return result < 0 ? -1 : command_open(command, err);
}

static int nodepurge(struct command *command, struct error *err)
{
    struct strlist nodes = { 0 };
    int result = 0;

    if (words_expect(&command->arguments, 1, 1, "a noderange", err) < 0 ||
        command_nodes(command, &nodes, err) < 0 ||
        purge_files(command, &nodes, PURGE_DHCP | PURGE_DNS | PURGE_HOSTS | PURGE_HOST_KEYS, err) <
            0)
        result = -1;
    for (size_t i = 0; result == 0 && i < nodes.count; i++)
        object_remove(command->db, TYPE_NODE, nodes.items[i]);
    strlist_free(&nodes);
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
