#include "tools/scheduler/resource_table.h"

#include <inttypes.h>
#include <libsmartcols.h>
#include <string.h>

#include "common/text.h"
#include "engine/node_buckets.h"
#include "tools/output/terminal.h"
#include "tools/scheduler/options.h"
#include "tools/scheduler/totals.h"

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

/* Takes over the text. */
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

/* Takes over the two texts. */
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

int resource_table_print(const struct inventory *inventory, bool is_wide, struct error *err)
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
    /* A figure that is cut to fit a terminal would mislead. */
    if (scols_table_set_termforce(table_writer.table, SCOLS_TERMFORCE_NEVER) != 0 ||
        scols_table_enable_colors(table_writer.table, terminal_has_colour(stdout)) != 0 ||
        scols_print_table(table_writer.table) != 0)
        result = error_set(err, ERR_SYSTEM, "cannot print the table");
    scols_unref_table(table_writer.table);
    print_notes(&inventory->machines);
    return result;
}
