/* Applies the arguments of a network built-in. configbond's arguments define a bond, which is added
 * to the node's NIC attributes as if it had been defined there. */
#include <limits.h>
#include <string.h>

#include "common/nic/column.h"
#include "common/text.h"
#include "postscripts/network/options/options.h"

/* The runner has already checked the options against the built-in's row. xCAT's --ibaports is
 * ignored, because the adapters report their ports. */
static void take_options(struct net_options *opts, struct script_ctx *ctx)
{
    const struct builtin_arguments *arguments = &ctx->arguments;
    unsigned long seconds;

    opts->install_nic = builtin_option(arguments, "s");
    opts->remove_undefined = builtin_option(arguments, "r");
    opts->restart_driver = builtin_option(arguments, "restart-driver");
    opts->no_persist = builtin_option(arguments, "no-persist");
    if (builtin_option(arguments, "disrupt"))
        ctx->may_disrupt = true;
    if (text_to_number(builtin_option(arguments, "wait"), 0, UINT_MAX, &seconds))
        opts->wait = (unsigned)seconds;
}

static int read_names(const char *text, const char *separators, struct strlist *names,
                      struct error *err)
{
    struct address address;
    struct error a_name;

    strlist_split(names, text, separators);
    FOR_EACH (name, names)
        if (!nic_name_is_valid(*name) || address_parse(*name, &address, &a_name) == 0)
            return error_set(err, ERR_USAGE, "'%s' is not a NIC's name; addresses belong in nicips",
                             *name);
    return 0;
}

/* Reads the operands of configbond: BOND MEMBER@MEMBER [KEY=VALUE@KEY=VALUE]. Its row ensures
 * that there are two or three. */
static int read_bond(struct net_options *opts, const struct strlist *operands, struct error *err)
{
    struct strlist members = { 0 }, options = { 0 };
    int result = 0;

    strlist_split(&options, operands->count > 2 ? operands->items[2] : NULL, "@");
    if (read_names(operands->items[0], "", &opts->only, err) < 0 ||
        read_names(operands->items[1], "@", &members, err) < 0)
        result = -1;
    else if (!opts->only.count || (operands->count > 2 && strpbrk(operands->items[2], ",!")))
        result = error_set(err, ERR_USAGE,
                           "the bond has no name, or its options contain a comma or a '!'");
    else
        result = net_options_define_bond(opts, opts->only.items[0], &members, &options, err);
    strlist_free(&members);
    strlist_free(&options);
    return result;
}

int net_options_read_arguments(struct net_options *opts, struct script_ctx *ctx, enum operands kind,
                               struct error *err)
{
    const struct strlist *operands = &ctx->arguments.operands;

    take_options(opts, ctx);
    if (kind == OPERANDS_BOND)
        return read_bond(opts, operands, err);
    if (kind == OPERANDS_NICS && operands->count)
        strlist_free(&opts->only);
    FOR_EACH (operand, operands) {
        if (kind == OPERANDS_NICS && read_names(*operand, ",", &opts->only, err) < 0)
            return -1;
        opts->keep_routes = text_equal(*operand, "add");
    }
    return 0;
}

/* Sets the NIC's value in the column *text, unless "value" is NULL. The previous value, or NULL, is
 * returned in *old, which the caller frees. */
static int exchange(char **text, const char *nic, const char *value, char **old, struct error *err)
{
    struct nic_column column;

    *old = NULL;
    if (nic_column_parse(*text, &column, err) < 0)
        return -1;
    if (nic_column_get(&column, nic))
        *old = xstrdup(nic_column_get(&column, nic));
    if (value) {
        nic_column_set(&column, nic, value);
        free(*text);
        *text = nic_column_format(&column);
    }
    nic_column_free(&column);
    return 0;
}

static int set_cell(char **text, const char *nic, char *value, struct error *err)
{
    char *old;
    int result = exchange(text, nic, value, &old, err);

    free(old);
    free(value);
    return result;
}

int net_options_define_bond(struct net_options *opts, const char *bond,
                            const struct strlist *members, const struct strlist *options,
                            struct error *err)
{
    char *own, *added;
    int result;

    if (exchange(&opts->extraparams, bond, NULL, &own, err) < 0)
        return -1;
    added = strlist_join(options, " ");
    result = set_cell(&opts->extraparams, bond, xasprintf("%s %s", own ? own : "", added), err);
    if (result == 0)
        result = set_cell(&opts->types, bond, xstrdup("bond"), err);
    if (result == 0)
        result = set_cell(&opts->devices, bond, strlist_join(members, "|"), err);
    strlist_add(&opts->commanded, bond);
    free(own);
    free(added);
    return result;
}

static int recall_bond(struct net_options *opts, const struct net_config *ledger,
                       const struct managed_link *bond, struct error *err)
{
    struct strlist members = { 0 }, options = { 0 };
    int result;

    FOR_EACH (member, &ledger->links) {
        if (!ifname_equal(member->link.master, bond->link.name))
            continue;
        strlist_add(&members, member->nic.text);
        if (text_equal(member->link.name.text, bond->link.bond.primary))
            strlist_addf(&options, "primary=%s", member->nic.text);
    }
    for (int i = 0; i < BOND_OPTION_COUNT; i++)
        if (bond_option_is_given(&bond->link.bond, i))
            strlist_addf(&options, "%s=%u", bond_option_info[i].name, bond->link.bond.values[i]);
    result = net_options_define_bond(opts, bond->nic.text, &members, &options, err);
    strlist_free(&members);
    strlist_free(&options);
    return result;
}

int net_options_recall_bonds(struct net_options *opts, const struct net_config *ledger,
                             struct error *err)
{
    int result = 0;

    FOR_EACH (managed, &ledger->links) {
        char *devices = NULL, *type = NULL;

        if (result < 0 || !managed->commanded)
            continue;
        if (exchange(&opts->devices, managed->nic.text, NULL, &devices, err) < 0 ||
            exchange(&opts->types, managed->nic.text, NULL, &type, err) < 0)
            result = -1;
        else if (!devices && !text_equal_nocase(type, "unused"))
            result = recall_bond(opts, ledger, managed, err);
        free(devices);
        free(type);
    }
    return result;
}
