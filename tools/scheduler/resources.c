/* railyard resources: what the nodes have, and how much of it is in use. */
#include <string.h>

#include "tools/output/json.h"
#include "tools/scheduler/format.h"
#include "tools/scheduler/options.h"
#include "tools/scheduler/resource_table.h"
#include "tools/scheduler/totals.h"

enum { FLAG_WIDE = SCHEDULER_FLAG_OWN, SOME_UNREAD = 2 };

static const struct flag flags[] = {
    { FLAG_WIDE, "wide", NULL, "add the group, the models and each port" },
    { 0 },
};

static json_t *known_amount(const char *resource, int64_t value)
{
    return value < 0 ? json_null() : format_amount(resource, value);
}

static void put_totals(json_t *object, const struct totals *totals)
{
    for (size_t i = 0; i < TOTAL_KINDS; i++) {
        const struct usage *usage = &totals->usages[i];

        json_put(object, total_kinds[i].key,
                 json_pack("{sososo}", "capacity",
                           known_amount(total_kinds[i].resource, usage->capacity), "used",
                           known_amount(total_kinds[i].resource, usage->used), "free",
                           known_amount(total_kinds[i].resource, usage->free)));
    }
    json_put(object, "rails",
             json_pack("{soso}", "ports", known_amount("", totals->rails.ports), "active",
                       known_amount("", totals->rails.ports < 0 ? -1 : totals->rails.active)));
}

static json_t *machine_to_json(const struct machine *machine)
{
    json_t *object = json_must(json_object()), *blockers = json_must(json_array());
    struct totals totals = totals_of(machine);
    char *state = machine_state(machine);

    json_put_text(object, "node", machine->name);
    json_put_text(object, "state", state);
    put_totals(object, &totals);
    FOR_EACH (blocker, &machine->blockers)
        json_push(blockers, json_from_text(blocker->text));
    json_put(object, "reasons", blockers);
    json_put_text(object, "group", machine->group);
    json_put(object, "differs", json_from_list(&machine->remarks));
    json_put(object, "age", known_amount("", hardware_age(machine)));
    json_put(object, "hardware", machine->hardware ? json_incref(machine->hardware) : json_null());
    free(state);
    return object;
}

static json_t *total_to_json(const struct machines *machines, bool only_ready)
{
    json_int_t count = (json_int_t)(only_ready ? totals_count_ready(machines) : machines->count);
    json_t *object = json_must(json_pack("{sI}", "nodes", count));
    struct totals totals = totals_add_up(machines, only_ready);

    put_totals(object, &totals);
    return object;
}

static int compare_for_reading(const void *a, const void *b)
{
    return strverscmp(((const struct machine *)a)->name, ((const struct machine *)b)->name);
}

static int show(const struct command *command, struct inventory *inventory, struct error *err)
{
    struct machines *machines = &inventory->machines;

    if (machines->count)
        qsort(machines->items, machines->count, sizeof(*machines->items), compare_for_reading);
    if (command->json) {
        FOR_EACH (machine, machines)
            json_print_line(machine_to_json(machine));
        json_print_line(json_must(json_pack("{soso}", "total", total_to_json(machines, false),
                                            "ready", total_to_json(machines, true))));
    } else if (!machines->count) {
        command_say(command, "no node is selected");
    } else if (resource_table_print(inventory, flag_given(&command->arguments, FLAG_WIDE), err) <
               0) {
        return -1;
    }
    if (!inventory->unread)
        return 0;
    command_say(command, "%zu node%s could not be read", inventory->unread,
                inventory->unread == 1 ? "" : "s");
    return SOME_UNREAD;
}

static int execute(struct command *command, struct error *err)
{
    struct inventory inventory = { 0 };
    int status = -1;

    if (command->json && flag_given(&command->arguments, FLAG_WIDE))
        return error_set(err, ERR_USAGE, "--json and --wide do not go together");
    if (words_expect(&command->arguments, 0, 1, "a noderange", err) == 0 &&
        scheduler_query(command, &inventory, err) == 0)
        status = show(command, &inventory, err);
    inventory_free(&inventory);
    return status;
}

const struct subcommand cmd_resources = {
    .name = "resources",
    .summary = "show the nodes' CPUs, memory, GPUs and rails",
    .usage = "usage: railyard resources [NODERANGE] [OPTION]...\n"
             "A node that differs from most of its group has a star.\n"
             "The exit status is 2 if a node could not be read.\n",
    .operands = "NODERANGE",
    .execute = execute,
    .flags = flags,
    .traits = CMD_JSON,
    .family_flags = scheduler_flags,
};
