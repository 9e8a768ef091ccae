#include "engine/job/variables.h"

#include <ctype.h>
#include <string.h>
#include <sys/utsname.h>

#include "common/environvar.h"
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
};

/* These are set for a node that is a switch. */
static const struct {
    const char *variable, *column;
} from_switches[] = {
    { "SNMPAUTH", "auth" },     { "SNMPPASSWD", "password" },     { "SNMPPRIV", "privacy" },
    { "SNMPUSER", "username" }, { "SNMPVERSION", "snmpversion" },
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

/* Appends COLUMN=VALUE to a NETWORKS_LINE. "||" separates columns, so a space is inserted wherever
 * a "|" in the value would form that separator. */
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

/* Sets the values that most nodes have, so that they are stored once. A node's own value overrides
 * them. */
static void add_usual_values(struct pairs *variables)
{
    static const char *const empty[] = { "SERVICEGROUP", "SWITCHNAME", "ZONENAME" };
    struct utsname machine;

    for (size_t i = 0; i < ARRAY_LENGTH(empty); i++)
        pairs_set(variables, empty[i], "");
    for (size_t i = 0; i < ARRAY_LENGTH(from_switches); i++)
        pairs_set(variables, from_switches[i].variable, "");
    if (!pairs_get(variables, "SYSLOG"))
        pairs_set(variables, "SYSLOG", "");
    pairs_set(variables, "MONSERVER", uname(&machine) == 0 ? machine.nodename : "");
    pairs_set(variables, "NTYPE", "compute");
}

void variables_of_cluster(struct db *db, struct pairs *variables)
{
    add_site(db, variables);
    add_usual_values(variables);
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

static void set_if_given(struct pairs *variables, const char *name, const char *value)
{
    if (text_is_set(value))
        pairs_set(variables, name, value);
}

static void set_owned(struct pairs *variables, const char *name, char *value)
{
    pairs_set(variables, name, value);
    free(value);
}

/* Sets MONSERVER and MONMASTER. The monserver attribute holds the server's name as the management
 * node knows it, followed by its name as the node knows it. */
static int add_monitors(struct object *node, const char *master, struct pairs *variables,
                        struct error *err)
{
    struct strlist names = { 0 };
    const char *monitor, *service;

    if (node_value(node, "monserver", &monitor, err) < 0 ||
        node_value(node, "servicenode", &service, err) < 0)
        return -1;
    strlist_split(&names, monitor ? monitor : service, ",");
    if (names.count)
        pairs_set(variables, "MONSERVER", names.items[0]);
    pairs_set(variables, "MONMASTER",
              monitor && names.count ? names.items[names.count - 1] : master);
    strlist_free(&names);
    return 0;
}

const char *variables_master_name(struct object *node)
{
    const char *master;
    struct address address;
    struct error no_address;

    if (node_value(node, "xcatmaster", &master, &no_address) < 0)
        return NULL;
    master = master ? master : site_value(node->db, "master");
    return master && address_parse(master, &address, &no_address) < 0 ? master : NULL;
}

static int add_servers(struct object *node, struct pairs *variables, struct error *err)
{
    const char *port = site_value(node->db, "xcatdport");
    const char *master, *files, *logs;

    if (node_value(node, "xcatmaster", &master, err) < 0 ||
        node_value(node, "nfsserver", &files, err) < 0 ||
        node_value(node, "syslog", &logs, err) < 0)
        return -1;
    master = or_empty(master ? master : site_value(node->db, "master"));
    pairs_set(variables, "MASTER", master);
    pairs_set(variables, "MASTER_IP", variables_master_name(node) ? "" : master);
    pairs_set(variables, "NFSSERVER", files ? files : master);
    set_owned(variables, "XCATSERVER",
              *master ? xasprintf("%s:%s", master, port ? port : "3001") : xstrdup(""));
    set_if_given(variables, "SYSLOG", logs);
    return add_monitors(node, master, variables, err);
}

static bool lists_share_a_name(const char *one, const char *other)
{
    struct strlist these = { 0 }, those = { 0 };
    bool shared = false;

    strlist_split(&these, one, ",");
    strlist_split(&those, other, ",");
    FOR_EACH (name, &these)
        shared = shared || strlist_has(&those, *name);
    strlist_free(&these);
    strlist_free(&those);
    return shared;
}

static void add_role(struct object *node, struct pairs *variables)
{
    if (object_has_row(node, table_named("servicenode"))) {
        pairs_set(variables, "SERVICEGROUP", node->name);
        pairs_set(variables, "NTYPE", "service");
    }
    if (lists_share_a_name(pairs_get(variables, "GROUP"), "__mgmtnode"))
        pairs_set(variables, "NTYPE", "MN");
    if (!object_has_row(node, table_named("switches")))
        return;
    pairs_set(variables, "SWITCHNAME", node->name);
    for (size_t i = 0; i < ARRAY_LENGTH(from_switches); i++)
        set_if_given(variables, from_switches[i].variable,
                     object_field(node, field_named("switches", from_switches[i].column)).text);
}

static bool is_flag(const char *text, bool wanted)
{
    bool flag;

    return text && text_to_flag(text, &flag) && flag == wanted;
}

static const struct row *zone_of(struct db *db, const char *name)
{
    if (name)
        return db_enabled_row(db, table_named("zone"), name);
    FOR_EACH (row, db_rows(db, table_named("zone")))
        if (!row_is_disabled(*row) && is_flag(row_cell(*row, "defaultzone"), true))
            return *row;
    return NULL;
}

static int add_zone(struct object *node, struct pairs *variables, struct error *err)
{
    const char *name, *groups = site_value(node->db, "sshbetweennodes");
    const struct row *zone;
    bool allowed;

    if (node_value(node, "zonename", &name, err) < 0)
        return -1;
    zone = zone_of(node->db, name);
    if (zone)
        allowed = !is_flag(row_cell(zone, "sshbetweennodes"), false);
    else
        allowed = !groups || pairs_get(variables, "SERVICEGROUP") ||
                  lists_share_a_name(groups, "ALLGROUPS") ||
                  lists_share_a_name(groups, pairs_get(variables, "GROUP"));
    set_if_given(variables, "ZONENAME", zone ? row_name(zone) : name);
    pairs_set(variables, "ENABLESSHBETWEENNODES", allowed ? "YES" : "NO");
    return 0;
}

void variables_of_image(struct db *db, const char *image, struct pairs *variables)
{
    const struct row *row = db_enabled_row(db, table_named("osimage"), image);

    if (!row || !row_cell(row, "synclists"))
        pairs_set(variables, "NOSYNCFILES", "1");
    environvar_parse(row ? row_cell(row, "environvar") : NULL, variables);
}

/* Sets NODESETSTATE to the first word of currstate, as in "netboot rocky9-x86_64-compute". */
static int add_boot_state(struct object *node, struct pairs *variables, struct error *err)
{
    const char *state;

    if (node_value(node, "currstate", &state, err) < 0)
        return -1;
    set_owned(variables, "NODESETSTATE",
              state ? xstrndup(state, strcspn(state, TEXT_BLANKS)) : xstrdup("offline"));
    return 0;
}

/* The image's variables are set first, so that they cannot override the node's name or address. */
int variables_of_node(struct object *node, struct pairs *variables, struct error *err)
{
    const char *value;

    if (node_value(node, "provmethod", &value, err) < 0)
        return -1;
    variables_of_image(node->db, or_empty(value), variables);
    for (size_t i = 0; i < ARRAY_LENGTH(from_attributes); i++) {
        if (node_value(node, from_attributes[i].attribute, &value, err) < 0)
            return -1;
        pairs_set(variables, from_attributes[i].variable, or_empty(value));
    }
    value = or_empty(pairs_get(variables, "MACMAC"));
    set_owned(variables, "MACADDRESS", xstrndup(value, strcspn(value, "!|")));
    pairs_set(variables, "NODE", node->name);
    pairs_set(variables, "NICNODE", node->name);
    add_routes(node->db, variables);
    add_role(node, variables);
    if (add_zone(node, variables, err) < 0 || add_boot_state(node, variables, err) < 0)
        return -1;
    return add_servers(node, variables, err);
}
