#include "engine/job/variables.h"

#include <ctype.h>
#include <string.h>

#include "common/text.h"

static const struct {
    const char *variable, *attribute;
} from_attributes[] = {
    { "ARCH", "arch" },
    { "CFGMGR", "cfgmgr" },
    { "CFGSERVER", "cfgserver" },
    { "GROUP", "groups" },
    { "INSTALLNIC", "installnic" },
    { "IPADDR", "ip" },
    { "MACMAC", "mac" },
    { "NICCUSTOMSCRIPTS", "niccustomscripts" },
    { "NICDEVICES", "nicdevices" },
    { "NICEXTRAPARAMS", "nicextraparams" },
    { "NICHOSTNAMESUFFIXES", "nichostnamesuffixes" },
    { "NICIPS", "nicips" },
    { "NICNETWORKS", "nicnetworks" },
    { "NICTYPES", "nictypes" },
    { "NODEROUTENAMES", "routenames" },
    { "OSVER", "os" },
    { "PRIMARYNIC", "primarynic" },
    { "PROFILE", "profile" },
    { "PROVMETHOD", "provmethod" },
    { "ZONENAME", "zonename" },
};

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

static void add_site(struct db *db, struct pairs *variables)
{
    FOR_EACH (row, db_rows(db, table_named("site"))) {
        char *name = xstrdup(text_equal(row_name(*row), "master") ? "sitemaster" : row_name(*row));

        for (char *c = name; *c; c++)
            *c = (char)toupper((unsigned char)*c);
        if (!row_is_disabled(*row) && *name && !strchr(name, '='))
            pairs_set(variables, name, or_empty(row_cell(*row, "value")));
        free(name);
    }
}

/* A value's own "||" would start another column, so its bars are parted. */
static void add_column(struct buffer *line, const struct row *row, const char *column)
{
    buffer_printf(line, "%s%s=", line->length ? "||" : "", column);
    for (const char *c = or_empty(row_cell(row, column)); *c; c++) {
        buffer_add_char(line, *c);
        if (*c == '|' && (c[1] == '|' || !c[1]))
            buffer_add_char(line, ' ');
    }
}

static void add_networks(struct db *db, struct pairs *variables)
{
    const struct table *table = table_named("networks");
    size_t count = 0;

    FOR_EACH (row, db_rows(db, table)) {
        struct buffer line = { 0 };

        if (row_is_disabled(*row))
            continue;
        for (int i = 0; i < table->column_count; i++)
            if (!text_equal(table->columns[i], "comments"))
                add_column(&line, *row, table->columns[i]);
        add_column(&line, *row, "comments");
        *APPEND(variables) =
            (struct pair){ xasprintf("NETWORKS_LINE%zu", ++count), buffer_take(&line) };
    }
    *APPEND(variables) = (struct pair){ xstrdup("NETWORKS_LINES"), xasprintf("%zu", count) };
}

void variables_of_cluster(struct db *db, struct pairs *variables)
{
    add_site(db, variables);
    add_networks(db, variables);
    pairs_set(variables, "UPDATENODE", "1");
}

static void add_routes(struct db *db, struct pairs *variables)
{
    struct strlist names = { 0 };

    strlist_split(&names, pairs_get(variables, "NODEROUTENAMES"), ",");
    FOR_EACH (name, &names) {
        const struct row *row = db_enabled_row(db, table_named("routes"), *name);

        if (row)
            *APPEND(variables) = (struct pair){
                xasprintf("ROUTE_%s", *name),
                xasprintf("%s,%s,%s,%s", or_empty(row_cell(row, "net")),
                          or_empty(row_cell(row, "mask")), or_empty(row_cell(row, "gateway")),
                          or_empty(row_cell(row, "ifname"))),
            };
    }
    strlist_free(&names);
}

static int add_master(struct object *node, struct pairs *variables, struct error *err)
{
    struct address address;
    struct error a_name;
    const char *master;

    if (node_value(node, "xcatmaster", &master, err) < 0)
        return -1;
    master = or_empty(master ? master : site_value(node->db, "master"));
    pairs_set(variables, "MASTER", master);
    pairs_set(variables, "MASTER_IP", address_parse(master, &address, &a_name) == 0 ? master : "");
    return 0;
}

int variables_of_node(struct object *node, struct pairs *variables, struct error *err)
{
    const char *value;
    char *first_mac;

    for (size_t i = 0; i < ARRAY_LENGTH(from_attributes); i++) {
        if (node_value(node, from_attributes[i].attribute, &value, err) < 0)
            return -1;
        *APPEND(variables) =
            (struct pair){ xstrdup(from_attributes[i].variable), xstrdup(or_empty(value)) };
    }
    value = or_empty(pairs_get(variables, "MACMAC"));
    first_mac = xstrndup(value, strcspn(value, "!|"));
    pairs_set(variables, "MACADDRESS", first_mac);
    free(first_mac);
    pairs_set(variables, "NODE", node->name);
    pairs_set(variables, "NICNODE", node->name);
    add_routes(node->db, variables);
    return add_master(node, variables, err);
}
