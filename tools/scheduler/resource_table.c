#include "tools/scheduler/resource_table.h"

#include <inttypes.h>
#include <libsmartcols.h>
#include <string.h>

#include "common/text.h"
#include "engine/node_buckets.h"
#include "tools/output/terminal.h"
#include "tools/scheduler/figures.h"
#include "tools/scheduler/inquiry.h"

#define UNKNOWN "-"

struct sheet {
    struct libscols_table *table;
    struct libscols_line *line;
    size_t column;
    bool has_use, is_wide;
};

static void add_column(struct sheet *sheet, const char *heading, bool is_number)
{
    if (!scols_table_new_column(sheet->table, heading, 0, is_number ? SCOLS_FL_RIGHT : 0))
        out_of_memory();
}

static void add_columns(struct sheet *sheet)
{
    add_column(sheet, "NODE", false);
    add_column(sheet, "STATE", false);
    for (size_t i = 0; i < FIGURE_KINDS; i++) {
        add_column(sheet, figure_kinds[i].heading, true);
        if (sheet->has_use) {
            add_column(sheet, "USED", true);
            add_column(sheet, "FREE", true);
        }
    }
    add_column(sheet, "RAILS", true);
    add_column(sheet, "GB/S", true);
    add_column(sheet, "AGE", true);
    if (sheet->is_wide) {
        add_column(sheet, "GROUP", false);
        add_column(sheet, "CPU", false);
        add_column(sheet, "GPU", false);
        add_column(sheet, "PORTS", false);
    }
}

/* Takes over the text. */
static void add_cell(struct sheet *sheet, char *text)
{
    struct buffer safe = { 0 };

    terminal_add_sanitized(&safe, text, strlen(text));
    if (scols_line_set_data(sheet->line, sheet->column++, *text ? buffer_text(&safe) : UNKNOWN) !=
        0)
        out_of_memory();
    buffer_free(&safe);
    free(text);
}

static void add_amount(struct sheet *sheet, const char *resource, int64_t value)
{
    add_cell(sheet, xstrdup(value < 0 ? "" : amount_number(resource, value).text));
}

/* Takes over the two texts. */
static void add_line(struct sheet *sheet, char *name, char *state, const struct figures *figures)
{
    const struct rail_count *rails = &figures->rails;

    sheet->line = scols_table_new_line(sheet->table, NULL);
    sheet->column = 0;
    if (!sheet->line)
        out_of_memory();
    add_cell(sheet, name);
    add_cell(sheet, state);
    for (size_t i = 0; i < FIGURE_KINDS; i++) {
        add_amount(sheet, figure_kinds[i].resource, figures->shares[i].capacity);
        if (sheet->has_use) {
            add_amount(sheet, figure_kinds[i].resource, figures->shares[i].used);
            add_amount(sheet, figure_kinds[i].resource, figures->shares[i].free);
        }
    }
    add_cell(sheet, rails->ports < 0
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

static void add_machine(struct sheet *sheet, const struct machine *machine)
{
    struct figures figures = figures_of(machine);

    add_line(sheet, xasprintf("%s%s", machine->name, machine->remarks.count ? "*" : ""),
             machine_state(machine), &figures);
    add_cell(sheet, figures.rails.active ? xasprintf("%g", figures.rails.slowest) : xstrdup(""));
    add_cell(sheet, xstrdup(machine->hardware ? amount_of_time(inquiry_age(machine)).text : ""));
    if (sheet->is_wide) {
        add_cell(sheet, xstrdup(machine->group));
        add_cell(sheet, describe_processors(machine->hardware));
        add_cell(sheet, machine_gpu_models(machine));
        add_cell(sheet, describe_ports(machine->hardware));
    }
    if ((machine->remarks.count || machine->blockers.count) &&
        scols_line_set_color(sheet->line, machine->remarks.count ? "yellow" : "red") != 0)
        out_of_memory();
}

static void add_total(struct sheet *sheet, const struct machines *machines, bool only_ready)
{
    size_t count = only_ready ? figures_count_ready(machines) : machines->count;
    struct figures figures = figures_add_up(machines, only_ready);

    add_line(sheet, xstrdup(only_ready ? "READY" : "TOTAL"),
             xasprintf("%zu node%s", count, count == 1 ? "" : "s"), &figures);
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
    struct sheet sheet = { scols_new_table(), .has_use = inventory->scheduler, .is_wide = is_wide };
    int result = 0;

    if (!sheet.table)
        out_of_memory();
    add_columns(&sheet);
    FOR_EACH (machine, &inventory->machines)
        add_machine(&sheet, machine);
    add_total(&sheet, &inventory->machines, false);
    if (figures_count_ready(&inventory->machines) < inventory->machines.count)
        add_total(&sheet, &inventory->machines, true);
    /* A figure that is cut to fit a terminal would mislead. */
    if (scols_table_set_termforce(sheet.table, SCOLS_TERMFORCE_NEVER) != 0 ||
        scols_table_enable_colors(sheet.table, terminal_has_colour(stdout)) != 0 ||
        scols_print_table(sheet.table) != 0)
        result = error_set(err, ERR_SYSTEM, "cannot print the table");
    scols_unref_table(sheet.table);
    print_notes(&inventory->machines);
    return result;
}
