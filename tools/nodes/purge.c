#include "tools/nodes/purge.h"

#include <unistd.h>

#include "db/noderange/noderange.h"
#include "db/objects/names.h"
#include "db/objects/removal.h"
#include "db/store/state.h"
#include "tools/cli/change.h"

static const struct purge_step {
    unsigned part;
    const char *name, *flag;
    /* This stands for all nodes. Unlike a noderange, it covers those in site.excludenodes. */
    const char *all_nodes;
} steps[] = {
    { .part = PURGE_HOSTS, .name = "makehosts", .flag = "-d" },
    { .part = PURGE_DNS, .name = "makedns", .flag = "-d" },
    { .part = PURGE_DHCP, .name = "makedhcp", .flag = "-d", .all_nodes = "-a" },
    { .part = PURGE_HOST_KEYS, .name = "makeknownhosts", .flag = "-r" },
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

static void remove_objects(struct db *db, const struct strlist *objects)
{
    for (int type = 0; type < TYPE_COUNT; type++)
        FOR_EACH (name, &objects[type])
            object_remove(db, (enum object_type)type, *name);
}

static bool are_all_nodes(struct db *db, const struct strlist *nodes)
{
    struct strlist all = { 0 };
    bool are;

    object_names(db, TYPE_NODE, &all);
    are = all.count == nodes->count;
    strlist_free(&all);
    return are;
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
    /* makeknownhosts has removed what it may, and has named the lines that still match a node. Such
     * a line, often a wildcard for the whole cluster, is no reason to keep the node. */
    if (status > 0 && step->part == PURGE_HOST_KEYS)
        return 0;
    if (status > 0)
        error_set(err, ERR_INPUT, "it has failed");
    return status ? error_prefix(err, "the nodes are still defined, because of %s %s", step->name,
                                 step->flag)
                  : 0;
}

static int clean_files(struct command *command, const struct strlist *objects, unsigned parts,
                       struct error *err)
{
    bool takes_all = are_all_nodes(command->db, &objects[TYPE_NODE]);
    char *range;
    int result = 0;

    remove_objects(command->db, objects);
    if (change_check(command, err) < 0)
        return -1;
    /* This drops the trial, whose warnings the real removal repeats, and lets the steps write. */
    db_close(command->db);
    command->db = NULL;
    range = noderange_fold(&objects[TYPE_NODE]);
    for (const struct purge_step *step = steps; result == 0 && step < steps + ARRAY_LENGTH(steps);
         step++)
        if (parts & step->part)
            result = run_step(command, step, takes_all && step->all_nodes ? step->all_nodes : range,
                              err);
    free(range);
    return result < 0 ? -1 : command_open(command, err);
}

int purge_objects(struct command *command, const struct strlist *objects, unsigned parts,
                  struct error *err)
{
    if (parts && objects[TYPE_NODE].count &&
        clean_files(command, objects, parts & parts_in_use(command), err) < 0)
        return -1;
    remove_objects(command->db, objects);
    return 0;
}
