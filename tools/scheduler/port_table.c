#include "tools/scheduler/port_table.h"

#include <inttypes.h>
#include <libsmartcols.h>

#include "common/wire/rail.h"
#include "tools/output/terminal.h"

static void add_guid(struct strlist *cells, uint64_t guid)
{
    strlist_add_owned(cells, guid ? xasprintf("0x%016" PRIx64, guid) : xstrdup(""));
}

static char *describe_errors(const struct rail_record *rail)
{
    struct buffer text = { 0 };

    for (size_t i = 0; i < RAIL_COUNTER_COUNT; i++)
        if (rail->counters[i])
            buffer_printf(&text, "%s%s=%" PRIu64, text.length ? "," : "", rail_counter_names[i],
                          rail->counters[i]);
    buffer_add_text(&text, rail->has_counters && !text.length ? "none" : "");
    return buffer_take(&text);
}

static void add_port(struct libscols_table *table, const char *node, const json_t *port)
{
    struct libscols_line *line = scols_table_new_line(table, NULL);
    struct strlist cells = { 0 };
    struct buffer name = { 0 };
    struct rail_record rail;

    rail_decode(port, &rail);
    terminal_add_escaped(&name, node);
    strlist_add_owned(&cells, buffer_take(&name));
    strlist_addf(&cells, "%s:%u", rail.adapter, rail.port);
    strlist_add(&cells, rail.state);
    strlist_add_owned(&cells, rail.lanes ? xasprintf("%uX", rail.lanes) : xstrdup(""));
    strlist_add(&cells, rail.speed);
    add_guid(&cells, rail.guid);
    strlist_add_owned(&cells, rail.lid ? xasprintf("%u", rail.lid) : xstrdup(""));
    add_guid(&cells, rail.seen.prefix);
    add_guid(&cells, rail.seen.manager);
    strlist_add(&cells, rail.firmware);
    strlist_add_owned(&cells, describe_errors(&rail));
    for (size_t i = 0; i < cells.count; i++)
        if (!line || scols_line_set_data(line, i, *cells.items[i] ? cells.items[i] : "-") != 0)
            out_of_memory();
    strlist_free(&cells);
}

int port_table_print(const struct machines *machines, struct error *err)
{
    static const char *const headings[] = { "NODE",    "PORT",     "STATE", "WIDTH",
                                            "SPEED",   "GUID",     "LID",   "PREFIX",
                                            "MANAGER", "FIRMWARE", "ERRORS" };
    struct libscols_table *table = scols_new_table();
    const json_t *port;
    size_t at;
    int result = 0;

    for (size_t i = 0; i < ARRAY_LENGTH(headings); i++)
        if (!table || !scols_table_new_column(table, headings[i], 0, 0))
            out_of_memory();
    FOR_EACH (machine, machines)
        json_array_foreach (json_object_get(machine->hardware, "rails"), at, port)
            add_port(table, machine->name, port);
    if (scols_table_set_termforce(table, SCOLS_TERMFORCE_NEVER) != 0 ||
        scols_print_table(table) != 0)
        result = error_set(err, ERR_SYSTEM, "cannot print the table");
    scols_unref_table(table);
    return result;
}
