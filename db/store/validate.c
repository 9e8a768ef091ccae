#include "db/store/validate.h"

#include <string.h>

#include "common/nic/column.h"
#include "common/nic/nic.h"
#include "common/text.h"
#include "db/expression/expression.h"
#include "db/limits.h"

typedef int validator_f(const char *text, struct error *err);

/* Rejects a name that would not survive a stanza file. Stanzas cannot quote names, and lsdef -z
 * must not write a name that is read back as another. */
static int valid_in_stanza(const char *name, struct error *err)
{
    size_t remark = strcspn(name, "#");

    if (!*name || strspn(name, TEXT_BLANKS) || text_starts_with(name, "\xc2\xa0") ||
        strspn(name + strlen(name) - 1, TEXT_BLANKS))
        return error_set(err, ERR_INPUT, "'%.100s' starts or ends with whitespace; remove it",
                         name);
    if (name[remark] && memchr(name, ':', remark))
        return error_set(
            err, ERR_INPUT,
            "'%.100s' cannot be a name: in a stanza, a '#' after a ':' starts a comment", name);
    return 0;
}

static int valid_group(const char *name, struct error *err)
{
    if (strpbrk(name, ",@()[]{}=" TEXT_BLANKS) || strspn(name, "-/^#") || strlen(name) > LIMIT_NAME)
        return error_set(err, ERR_INPUT,
                         "'%.100s' cannot name a node or a group, because it could not be written "
                         "in a noderange",
                         name);
    return valid_in_stanza(name, err);
}

static int valid_key(const char *name, struct error *err)
{
    if (*name == '#' || strpbrk(name, "\n="))
        return error_set(err, ERR_INPUT,
                         "a name cannot start with '#' or hold '=' or a line break");
    return valid_in_stanza(name, err);
}

static int valid_address(const char *text, struct error *err)
{
    struct address address;

    return address_parse(text, &address, err);
}

/* Accepts a host name or <xcatmaster>, but a value made of digits and dots must be a valid IPv4
 * address. */
static int valid_server(const char *text, struct error *err)
{
    bool numeric = !text[strspn(text, TEXT_DIGITS ".")] && strchr(text, '.');

    return numeric ? valid_address(text, err) : 0;
}

static int valid_gateway(const char *text, struct error *err)
{
    return strchr(text, ':') ? valid_address(text, err) : valid_server(text, err);
}

static int valid_net(const char *text, struct error *err)
{
    struct subnet subnet;

    return subnet_parse(text, strchr(text, '/') ? NULL : "0", &subnet, err);
}

static int valid_mask(const char *text, struct error *err)
{
    unsigned char prefix;

    return mask_parse(text, &prefix, err);
}

static int valid_mtu(const char *text, struct error *err)
{
    unsigned mtu;

    return mtu_parse(text, &mtu, err);
}

static int valid_nic_type(const char *text, struct error *err)
{
    enum nic_type type;

    return nic_type_parse(text, &type, err);
}

static int valid_nic_params(const char *text, struct error *err)
{
    struct nic_params params;
    int result = nic_params_parse(text, &params, err);

    nic_params_free(&params);
    return result;
}

static int valid_mac(const char *text, struct error *err)
{
    struct mac mac;

    return mac_parse(text, &mac, err);
}

static int valid_other_interface(const char *text, struct error *err)
{
    struct address address;
    size_t name_length;

    return other_interface_parse(text, &name_length, &address, err);
}

/* A relative path would name another directory for each command, depending on where it is run. */
static int valid_dir(const char *text, struct error *err)
{
    return *text == '/'
               ? 0
               : error_set(err, ERR_INPUT, "'%.100s' is not a full path; start it with /", text);
}

static const struct rule {
    const char *table, *column;
    validator_f *validate;
    const char *separators; /* if the value is a list */
} rules[] = {
    { "hosts", "ip", valid_address },
    { "hosts", "otherinterfaces", valid_other_interface, "," },
    { "ipmi", "bmc", valid_server, "," },
    { "mac", "mac", valid_mac, "|" },
    { "networks", "dhcpserver", valid_server, "," },
    { "networks", "dynamicrange", valid_server, ",; -" },
    { "networks", "gateway", valid_gateway },
    { "networks", "mask", valid_mask },
    { "networks", "mtu", valid_mtu },
    { "networks", "nameservers", valid_server, "," },
    { "networks", "net", valid_net },
    { "networks", "staticrange", valid_server, ",; -" },
    { "networks", "tftpserver", valid_server, "," },
    { "nics", "nicextraparams", valid_nic_params },
    { "nics", "nicips", valid_address, "|" },
    { "nics", "nictypes", valid_nic_type },
    { "nodelist", "groups", valid_group, "," },
    { "nodelist", "node", host_name_validate },
    { "nodegroup", "groupname", valid_group },
    { "noderes", "nfsserver", valid_server, "," },
    { "noderes", "tftpdir", valid_dir },
    { "noderes", "tftpserver", valid_server, "," },
    { "noderes", "xcatmaster", valid_server, "," },
    { "openbmc", "bmc", valid_server, "," },
    { "routes", "gateway", valid_gateway },
    { "routes", "mask", valid_mask },
    { "routes", "net", valid_net },
};

static const struct rule *rule_for(struct field field)
{
    static const struct rule *by_field[TABLE_COUNT][MOST_COLUMNS];
    static bool indexed;

    for (size_t i = 0; !indexed && i < ARRAY_LENGTH(rules); i++) {
        struct field ruled = field_named(rules[i].table, rules[i].column);

        by_field[ruled.table->index][ruled.column] = &rules[i];
    }
    indexed = true;
    return by_field[field.table->index][field.column];
}

int result_validate(struct field field, const char *value, struct error *err)
{
    const struct rule *rule = rule_for(field);
    struct strlist items = { 0 };
    int result = 0;

    if (!rule && field.column == 0)
        return field.table->naming == BY_NODE ? valid_group(value, err) : valid_key(value, err);
    if (!rule)
        return 0;
    if (!rule->separators)
        return rule->validate(value, err);
    strlist_split(&items, value, rule->separators);
    for (size_t i = 0; result == 0 && i < items.count; i++)
        result = rule->validate(items.items[i], err);
    strlist_free(&items);
    return result;
}

static int valid_text(const char *value, struct error *err)
{
    size_t length = strlen(value);
    bool ascii = true;

    if (length > LIMIT_VALUE)
        return error_set(err, ERR_LIMIT, "the value is longer than the limit of %d bytes",
                         LIMIT_VALUE);
    for (const unsigned char *c = (const unsigned char *)value; *c; c++) {
        if ((*c < ' ' && *c != '\t' && *c != '\n') || *c == 0x7f)
            return error_set(err, ERR_INPUT, "the value holds the control character 0x%02x", *c);
        ascii = ascii && *c < 0x80;
    }
    /* A byte-order mark would be dropped if the value ever started a line of a file, as a group's
     * name does. */
    if (!ascii && strstr(value, "\xef\xbb\xbf"))
        return error_set(err, ERR_INPUT, "the value holds a byte-order mark (U+FEFF); remove it");
    if (!ascii && !text_is_utf8(value, length))
        return error_set(err, ERR_INPUT, "the value is not UTF-8; convert it, as with iconv");
    return 0;
}

static bool is_evaluated(struct field field, const char *value)
{
    return field.table->naming == BY_NODE && field.column && is_expression(value) &&
           !field_is(field, "nodelist", "groups");
}

static int valid_result_or_expression(struct field field, const char *value, struct error *err)
{
    struct expression *expression;

    if (!is_evaluated(field, value))
        return result_validate(field, value, err);
    expression = expression_compile(value, err);
    if (!expression)
        return -1;
    expression_free(expression);
    return 0;
}

int nic_value_validate(struct field field, const char *value, struct error *err)
{
    return valid_text(value, err) < 0 ? -1 : valid_result_or_expression(field, value, err);
}

static int valid_nic_column(struct field field, const char *value, struct error *err)
{
    struct nic_column column;
    int result = nic_column_parse(value, &column, err);

    FOR_EACH (cell, &column)
        if (result == 0 && valid_result_or_expression(field, cell->value, err) < 0)
            result = error_prefix(err, "%s", cell->nic);
    nic_column_free(&column);
    return result;
}

static int valid_cell(struct field field, const char *value, struct error *err)
{
    /* xCAT's discovery writes nicsadapter in formats of its own, and Railyard does not use the
     * value. */
    if (field_is_per_nic(field) && !is_expression(value) && !field_is(field, "nics", "nicsadapter"))
        return valid_nic_column(field, value, err);
    return valid_result_or_expression(field, value, err);
}

int value_validate(struct field field, const char *value, struct error *err)
{
    bool inherited = field.table->naming == BY_NODE && field.column &&
                     !text_equal(field.table->name, "nodelist");
    char *start;
    int result;

    if (valid_text(value, err) < 0)
        return -1;
    if (!inherited || !text_ends_with(value, VALUE_CONTINUED))
        return valid_cell(field, value, err);
    start = xstrndup(value, strlen(value) - strlen(VALUE_CONTINUED));
    result = *start ? valid_cell(field, start, err) : 0;
    free(start);
    return result;
}

int row_validate(const struct table *table, const char *const *cells, struct error *err)
{
    bool is_network = table->name_is_label;
    const char *net, *mask;
    struct subnet subnet;

    if (!cells[0] && !is_network)
        return error_set(err, ERR_INPUT, "the row has no %s", table->columns[0]);
    if (text_equal(table->name, "site") && text_is_set(cells[1]) &&
        (text_equal(cells[0], "tftpdir") || text_equal(cells[0], "installdir")))
        return valid_dir(cells[1], err) < 0 ? error_prefix(err, "%s", cells[0]) : 0;
    if (!is_network && !text_equal(table->name, "routes"))
        return 0;
    net = cells[column_index(table, "net")];
    mask = cells[column_index(table, "mask")];
    if (!cells[0] && !net)
        return error_set(err, ERR_INPUT, "the row has neither netname nor net");
    return net && mask ? subnet_parse(net, mask, &subnet, err) : 0;
}

bool value_looks_like_dir(struct field field, const char *value)
{
    return *value == '/' && is_evaluated(field, value) && value[1] != '/' &&
           !value[strspn(value, TEXT_LETTERS TEXT_DIGITS "/_.-")] &&
           (strstr(field_name(field), "dir") || strstr(field_name(field), "path") ||
            strstr(field_name(field), "mnt") || strstr(field_name(field), "stor"));
}
