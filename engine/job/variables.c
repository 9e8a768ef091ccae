#include "engine/job/variables.h"

#include <ctype.h>
#include <glob.h>
#include <string.h>
#include <sys/utsname.h>

#include "common/environvar.h"
#include "common/text.h"
#include "engine/install_dir.h"

struct column_variable {
    const char *variable, *table, *column;
};

/* Each of these columns has an attribute of the same name. */
static const struct column_variable from_attributes[] = {
    { "ARCH", "nodetype", "arch" },
    { "CFGMGR", "cfgmgt", "cfgmgr" },
    { "CFGSERVER", "cfgmgt", "cfgserver" },
    { "GROUP", "nodelist", "groups" },
    { "INSTALLNIC", "noderes", "installnic" },
    { "IPADDR", "hosts", "ip" },
    { "MACMAC", "mac", "mac" },
    { "MASTER", "noderes", "xcatmaster" },
    { "NFSSERVER", "noderes", "nfsserver" },
    { "NICCUSTOMSCRIPTS", "nics", "niccustomscripts" },
    { "NICDEVICES", "nics", "nicdevices" },
    { "NICEXTRAPARAMS", "nics", "nicextraparams" },
    { "NICHOSTNAMESUFFIXES", "nics", "nichostnamesuffixes" },
    { "NICIPS", "nics", "nicips" },
    { "NICNETWORKS", "nics", "nicnetworks" },
    { "NICTYPES", "nics", "nictypes" },
    { "NODEROUTENAMES", "noderes", "routenames" },
    { "OSVER", "nodetype", "os" },
    { "PRIMARYNIC", "noderes", "primarynic" },
    { "PROFILE", "nodetype", "profile" },
    { "PROVMETHOD", "nodetype", "provmethod" },
};

/* These are set for a node that is a switch. */
static const struct column_variable from_switches[] = {
    { "SNMPAUTH", "switches", "auth" },           { "SNMPPASSWD", "switches", "password" },
    { "SNMPPRIV", "switches", "privacy" },        { "SNMPUSER", "switches", "username" },
    { "SNMPVERSION", "switches", "snmpversion" },
};

static const struct column_variable from_other_columns[] = {
    { "NICNODE", "nics", "node" },
    { "SERVICEGROUP", "noderes", "servicenode" },
    { "SWITCHNAME", "switches", "switch" },
    { "SYSLOG", "noderes", "syslog" },
};

static const char *name_among(const struct column_variable *list, size_t count, struct field field)
{
    for (size_t i = 0; i < count; i++)
        if (field_is(field, list[i].table, list[i].column))
            return list[i].variable;
    return NULL;
}

const char *variables_name_of(struct field field)
{
    const char *name = name_among(from_attributes, ARRAY_LENGTH(from_attributes), field);

    name = name ? name : name_among(from_switches, ARRAY_LENGTH(from_switches), field);
    return name ? name : name_among(from_other_columns, ARRAY_LENGTH(from_other_columns), field);
}

static char *upper_case(const char *text)
{
    char *upper = xstrdup(text);

    for (char *c = upper; *c; c++)
        *c = (char)toupper((unsigned char)*c);
    return upper;
}

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

static void add_site(struct db *db, struct pairs *variables)
{
    FOR_EACH (row, db_rows(db, table_named("site"))) {
        char *name =
            upper_case(text_equal(row_name(*row), "master") ? "sitemaster" : row_name(*row));

        if (!row_is_disabled(*row) && *name && !strchr(name, '='))
            pairs_set(variables, name, or_empty(row_cell(*row, "value")));
        free(name);
    }
}

/* Appends COLUMN=VALUE to a TABLE_LINEn. "||" separates columns, so a space is inserted wherever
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

void variables_of_table(struct db *db, const struct table *table, struct pairs *variables)
{
    char *prefix = upper_case(table->name);
    size_t count = 0;

    FOR_EACH (row, db_rows(db, table)) {
        struct buffer line = { 0 };

        if (row_is_disabled(*row))
            continue;
        for (int i = 0; i < table->column_count; i++)
            if (!text_equal(table->columns[i], "comments"))
                add_column(&line, *row, table->columns[i]);
        if (column_index(table, "comments") >= 0)
            add_column(&line, *row, "comments");
        *APPEND(variables) =
            (struct pair){ xasprintf("%s_LINE%zu", prefix, ++count), buffer_take(&line) };
    }
    *APPEND(variables) = (struct pair){ xasprintf("%s_LINES", prefix), xasprintf("%zu", count) };
    free(prefix);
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
    if (!pairs_get(variables, "XCATIPORT")) /* Scripts pass this to updateflag.awk. */
        pairs_set(variables, "XCATIPORT", "3002");
    pairs_set(variables, "MONSERVER", uname(&machine) == 0 ? machine.nodename : "");
    pairs_set(variables, "NTYPE", "compute");
}

void variables_of_cluster(struct db *db, struct pairs *variables)
{
    add_site(db, variables);
    add_usual_values(variables);
    variables_of_table(db, table_named("networks"), variables);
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

/* The monserver attribute holds the server's name as the management node knows it, followed by its
 * name as the node knows it. */
static int add_servers(struct object *node, struct pairs *variables, struct error *err)
{
    struct strlist names = { 0 };
    const char *monitor, *service, *logs;

    if (node_value(node, "monserver", &monitor, err) < 0 ||
        node_value(node, "servicenode", &service, err) < 0 ||
        node_value(node, "syslog", &logs, err) < 0)
        return -1;
    set_if_given(variables, "SERVICEGROUP", service);
    set_if_given(variables, "SYSLOG", logs);
    strlist_split(&names, monitor ? monitor : service, ",");
    if (names.count)
        pairs_set(variables, "MONSERVER", names.items[0]);
    pairs_set(variables, "MONMASTER", monitor && names.count ? names.items[names.count - 1] : "");
    strlist_free(&names);
    return 0;
}

/* An attribute that cannot be evaluated is reported by variables_of_node(). */
void variables_names_to_resolve(struct object *node, struct strlist *names)
{
    const char *master, *ip;
    struct address address;
    struct error no_address;

    if (node_value(node, "xcatmaster", &master, &no_address) < 0 ||
        node_value(node, "ip", &ip, &no_address) < 0)
        return;
    master = master ? master : site_value(node->db, "master");
    if (master && address_parse(master, &address, &no_address) < 0)
        strlist_add(names, master);
    if (!ip)
        strlist_add(names, node->name);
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
    if (object_has_row(node, table_named("servicenode")))
        pairs_set(variables, "NTYPE", "service");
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
        allowed = !groups || object_has_row(node, table_named("servicenode")) ||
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

/* Sets MACADDRESS to the entry of "mac" that is named after the node, or else to the last one
 * without a name. */
static void add_mac(const char *node, struct pairs *variables)
{
    struct strlist entries = { 0 };
    struct buffer mac = { 0 };
    const char *own = NULL, *unnamed = "";
    size_t length;

    strlist_split(&entries, pairs_get(variables, "MACMAC"), "|");
    FOR_EACH (entry, &entries) {
        const char *name = strchr(*entry, '!');

        if (!name || !name[1])
            unnamed = *entry;
        else if (text_equal(name + 1, node))
            own = *entry;
    }
    own = own ? own : unnamed;
    length = strcspn(own, "!");
    if (length == 12 && strspn(own, TEXT_HEX_DIGITS) == length)
        for (size_t i = 0; i < length; i += 2)
            buffer_printf(&mac, "%s%.2s", i ? ":" : "", own + i);
    else
        buffer_add(&mac, own, length);
    set_owned(variables, "MACADDRESS", buffer_take(&mac));
    strlist_free(&entries);
}

/* Sets SDKDIR for SLES, whose SDK media are copied beside the distribution's. */
static void add_sdk(struct db *db, struct pairs *variables)
{
    const char *os = or_empty(pairs_get(variables, "OSVER"));
    glob_t found = { 0 };
    char *pattern;

    if (!strstr(os, "sles"))
        return;
    pattern = xasprintf("%s/%s/%s/sdk*", site_install_dir(db), os,
                        or_empty(pairs_get(variables, "ARCH")));
    if (glob(pattern, GLOB_ONLYDIR, NULL, &found) == 0)
        set_owned(variables, "SDKDIR",
                  strlist_join(&(struct strlist){ found.gl_pathv, found.gl_pathc }, ","));
    globfree(&found);
    free(pattern);
}

void variables_list_config_servers(struct db *db, struct strlist *servers)
{
    FOR_EACH (row, db_rows(db, table_named("cfgmgt")))
        if (!row_is_disabled(*row) && row_cell(*row, "cfgserver"))
            strlist_add(servers, row_cell(*row, "cfgserver"));
    strlist_sort_unique(servers);
}

/* As in xCAT, a client is the name of a row, which may be a group. */
void variables_of_config_server(struct object *node, const struct strlist *servers,
                                struct pairs *variables)
{
    struct buffer clients = { 0 };

    if (!strlist_sorted_has(servers, node->name))
        return;
    FOR_EACH (row, db_rows(node->db, table_named("cfgmgt"))) {
        if (row_is_disabled(*row) || !text_equal(row_cell(*row, "cfgserver"), node->name))
            continue;
        buffer_printf(&clients, "%s%s", clients.length ? "," : "", row_name(*row));
        *APPEND(variables) = (struct pair){ xasprintf("HASH%sroles", row_name(*row)),
                                            xstrdup(or_empty(row_cell(*row, "roles"))) };
    }
    set_owned(variables, "CFGCLIENTLIST", buffer_take(&clients));
}

/* The image's variables are set first, so that they cannot override the node's name or address. */
int variables_of_node(struct object *node, struct pairs *variables, struct error *err)
{
    const char *value;

    if (node_value(node, "provmethod", &value, err) < 0)
        return -1;
    variables_of_image(node->db, or_empty(value), variables);
    for (size_t i = 0; i < ARRAY_LENGTH(from_attributes); i++) {
        if (node_value(node, from_attributes[i].column, &value, err) < 0)
            return -1;
        pairs_set(variables, from_attributes[i].variable, or_empty(value));
    }
    pairs_set(variables, "NODE", node->name);
    pairs_set(variables, "NICNODE", object_has_row(node, table_named("nics")) ? node->name : "");
    add_mac(node->name, variables);
    add_sdk(node->db, variables);
    add_routes(node->db, variables);
    add_role(node, variables);
    if (add_zone(node, variables, err) < 0 || add_boot_state(node, variables, err) < 0)
        return -1;
    return add_servers(node, variables, err);
}
