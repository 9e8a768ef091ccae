/* The resources command, which shows the nodes' CPUs, memory, GPUs and rails, and how much of each
 * is in use. The text output has one line per node, then the totals, then notes. */
#include <inttypes.h>
#include <libsmartcols.h>
#include <string.h>

#include "common/text.h"
#include "engine/node_buckets.h"
#include "engine/scheduler/inventory.h"
#include "tools/output/json.h"
#include "tools/output/terminal.h"
#include "tools/scheduler/format.h"
#include "tools/scheduler/options.h"
#include "tools/scheduler/port_table.h"
#include "tools/scheduler/totals.h"

enum { FLAG_WIDE = SCHEDULER_FLAG_OWN, FLAG_PORTS, SOME_UNREAD = 2 };

static const struct flag flags[] = {
    { FLAG_WIDE, "wide", NULL, "also show the group, the CPU and GPU models, and the ports" },
    { FLAG_PORTS, "ports", NULL, "show one line for each InfiniBand port instead" },
    { 0 },
};

#define UNKNOWN "-"

struct table_writer {
    struct libscols_table *table;
    struct libscols_line *line;
    size_t column;
    bool has_use, is_wide;
};

static void add_column(struct table_writer *table_writer, const char *heading, bool is_number)
{
    if (!scols_table_new_column(table_writer->table, heading, 0, is_number ? SCOLS_FL_RIGHT : 0))
        out_of_memory();
}

static void add_columns(struct table_writer *table_writer)
{
    add_column(table_writer, "NODE", false);
    add_column(table_writer, "STATE", false);
    for (size_t i = 0; i < TOTAL_KINDS; i++) {
        add_column(table_writer, total_kinds[i].heading, true);
        if (table_writer->has_use) {
            add_column(table_writer, "USED", true);
            add_column(table_writer, "FREE", true);
        }
    }
    add_column(table_writer, "RAILS", true);
    add_column(table_writer, "GB/S", true);
    add_column(table_writer, "AGE", true);
    if (table_writer->is_wide) {
        add_column(table_writer, "GROUP", false);
        add_column(table_writer, "CPU", false);
        add_column(table_writer, "GPU", false);
        add_column(table_writer, "PORTS", false);
    }
}

/* Adds a cell to the current line, and frees the text. */
static void add_cell(struct table_writer *table_writer, char *text)
{
    struct buffer safe = { 0 };

    terminal_add_sanitized(&safe, text, strlen(text));
    if (scols_line_set_data(table_writer->line, table_writer->column++,
                            *text ? buffer_text(&safe) : UNKNOWN) != 0)
        out_of_memory();
    buffer_free(&safe);
    free(text);
}

static void add_amount(struct table_writer *table_writer, const char *resource, int64_t value)
{
    add_cell(table_writer, xstrdup(value < 0 ? "" : amount_number(resource, value).text));
}

/* Starts a line with the name, the state and the amounts. It frees "name" and "state". */
static void add_line(struct table_writer *table_writer, char *name, char *state,
                     const struct totals *totals)
{
    const struct rail_count *rails = &totals->rails;

    table_writer->line = scols_table_new_line(table_writer->table, NULL);
    table_writer->column = 0;
    if (!table_writer->line)
        out_of_memory();
    add_cell(table_writer, name);
    add_cell(table_writer, state);
    for (size_t i = 0; i < TOTAL_KINDS; i++) {
        add_amount(table_writer, total_kinds[i].resource, totals->usages[i].capacity);
        if (table_writer->has_use) {
            add_amount(table_writer, total_kinds[i].resource, totals->usages[i].used);
            add_amount(table_writer, total_kinds[i].resource, totals->usages[i].free);
        }
    }
    add_cell(table_writer, rails->ports < 0
                               ? xstrdup("")
                               : xasprintf("%" PRId64 "/%" PRId64, rails->active, rails->ports));
}

static char *describe_processors(const json_t *hardware)
{
    const char *model = json_string_value(json_object_get(hardware, "cpu_model"));

    if (!hardware)
        return xstrdup("");
    return xasprintf("%lld x %s, %lld cores",
                     (long long)json_integer_value(json_object_get(hardware, "sockets")),
                     model ? model : "CPU",
                     (long long)json_integer_value(json_object_get(hardware, "cores")));
}

static char *describe_ports(const json_t *hardware)
{
    const json_t *rails = json_object_get(hardware, "rails");
    struct buffer text = { 0 };

    for (size_t i = 0; i < json_array_size(rails); i++) {
        const json_t *rail = json_array_get(rails, i);
        const char *state = json_string_value(json_object_get(rail, "state"));

        buffer_printf(&text, "%s%s:%lld ", i ? ", " : "",
                      json_string_value(json_object_get(rail, "adapter")),
                      (long long)json_integer_value(json_object_get(rail, "port")));
        if (text_equal(state, "active"))
            buffer_printf(&text, "%g Gb/s", json_number_value(json_object_get(rail, "rate")));
        else
            buffer_add_text(&text, state);
    }
    return buffer_take(&text);
}

static void add_machine(struct table_writer *table_writer, const struct machine *machine)
{
    struct totals totals = totals_of(machine);

    add_line(table_writer, xasprintf("%s%s", machine->name, machine->remarks.count ? "*" : ""),
             machine_state(machine), &totals);
    add_cell(table_writer,
             totals.rails.active ? xasprintf("%g", totals.rails.slowest) : xstrdup(""));
    add_cell(table_writer,
             xstrdup(machine->hardware ? amount_of_time(hardware_age(machine)).text : ""));
    if (table_writer->is_wide) {
        add_cell(table_writer, xstrdup(machine->group));
        add_cell(table_writer, describe_processors(machine->hardware));
        add_cell(table_writer, machine_gpu_models(machine));
        add_cell(table_writer, describe_ports(machine->hardware));
    }
    if ((machine->remarks.count || machine->blockers.count) &&
        scols_line_set_color(table_writer->line, machine->remarks.count ? "yellow" : "red") != 0)
        out_of_memory();
}

static void add_total(struct table_writer *table_writer, const struct machines *machines,
                      bool only_ready)
{
    size_t count = only_ready ? totals_count_ready(machines) : machines->count;
    struct totals totals = totals_add_up(machines, only_ready);

    add_line(table_writer, xstrdup(only_ready ? "READY" : "TOTAL"),
             xasprintf("%zu node%s", count, count == 1 ? "" : "s"), &totals);
}

static void print_groups(struct node_bucket **groups, const char *mark)
{
    node_buckets_sort_by_name(groups);
    terminal_say_buckets(*groups, mark, stdout);
    node_buckets_free(groups);
}

static void print_notes(const struct machines *machines)
{
    struct node_bucket *remarks = NULL, *blockers = NULL;

    FOR_EACH (machine, machines) {
        FOR_EACH (remark, &machine->remarks)
            node_buckets_add(&remarks, *remark, machine->name);
        FOR_EACH (blocker, &machine->blockers)
            node_buckets_add(&blockers, blocker->text, machine->name);
    }
    if (remarks || blockers)
        putchar('\n');
    print_groups(&remarks, "* ");
    print_groups(&blockers, "");
}

static int resource_table_print(const struct inventory *inventory, bool is_wide, struct error *err)
{
    struct table_writer table_writer = { scols_new_table(), .has_use = inventory->scheduler,
                                         .is_wide = is_wide };
    int result = 0;

    if (!table_writer.table)
        out_of_memory();
    add_columns(&table_writer);
    FOR_EACH (machine, &inventory->machines)
        add_machine(&table_writer, machine);
    add_total(&table_writer, &inventory->machines, false);
    if (totals_count_ready(&inventory->machines) < inventory->machines.count)
        add_total(&table_writer, &inventory->machines, true);
    /* Do not fit the table to the terminal, because a truncated number would mislead. */
    if (scols_table_set_termforce(table_writer.table, SCOLS_TERMFORCE_NEVER) != 0 ||
        scols_table_enable_colors(table_writer.table, terminal_has_colour(stdout)) != 0 ||
        scols_print_table(table_writer.table) != 0)
        result = error_set(err, ERR_SYSTEM, "cannot print the table");
    scols_unref_table(table_writer.table);
    print_notes(&inventory->machines);
    return result;
}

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
    } else if (flag_given(&command->arguments, FLAG_PORTS)) {
        if (port_table_print(machines, err) < 0)
            return -1;
        print_notes(machines);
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

    if (command->json + flag_given(&command->arguments, FLAG_WIDE) +
            flag_given(&command->arguments, FLAG_PORTS) >
        1)
        return error_set(err, ERR_USAGE, "--json, --ports and --wide cannot be used together");
    if (words_expect(&command->arguments, 0, 1, "a noderange", err) == 0 &&
        scheduler_query(command, &inventory, err) == 0)
        status = show(command, &inventory, err);
    inventory_free(&inventory);
    return status;
}

const struct subcommand cmd_resources = {
    .name = "resources",
    .summary = "show the nodes' CPUs, memory, GPUs and rails",
    .usage = "Usage: railyard resources [NODERANGE] [OPTION]...\n"
             "A star marks a node that differs from most nodes of its group.\n"
             "The exit status is 2 if a node could not be read.\n",
    .operands = "NODERANGE",
    .execute = execute,
    .flags = flags,
    .traits = CMD_JSON | CMD_DEBUG_LOG,
    .family_flags = scheduler_flags,
};
