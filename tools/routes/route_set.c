#include "tools/routes/route_set.h"

#include "common/text.h"
#include "db/objects/names.h"

static const char *cell(const struct row *row, const char *column)
{
    return row_cell(row, column) ? row_cell(row, column) : "";
}

static int read_route(struct route_set *routes, struct db *db, size_t index, struct error *err)
{
    const char *name = routes->names.items[index];
    const struct row *row = db_enabled_row(db, type_table(TYPE_ROUTE), name);
    struct subnet *destination = &routes->destinations[index];
    struct address gateway;
    struct error left_to_setroute;

    if (!row)
        return object_missing(db, TYPE_ROUTE, name, err);
    if (subnet_parse(cell(row, "net"), cell(row, "mask"), destination, err) < 0)
        return error_prefix(err, "route %s", name);
    if (text_equal(cell(row, "net"), "default") &&
        address_parse(cell(row, "gateway"), &gateway, &left_to_setroute) == 0)
        destination->address.version = gateway.version;
    *APPEND(&routes->variables) = (struct pair){
        xasprintf("ROUTE_%s", name),
        xasprintf("%s,%s,%s,%s", cell(row, "net"), cell(row, "mask"), cell(row, "gateway"),
                  cell(row, "ifname")),
    };
    return 0;
}

int route_set_read(struct route_set *routes, struct db *db, const char *list, struct error *err)
{
    strlist_split(&routes->names, list, ",");
    strlist_drop_repeats(&routes->names);
    routes->destinations = xcalloc(routes->names.count, sizeof(*routes->destinations));
    for (size_t i = 0; i < routes->names.count; i++)
        if (read_route(routes, db, i, err) < 0)
            return -1;
    return db_status(db, err);
}

void route_set_free(struct route_set *routes)
{
    strlist_free(&routes->names);
    free(routes->destinations);
    pairs_free(&routes->variables);
}
