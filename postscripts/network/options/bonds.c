/* Bonds that configbond's arguments define, and not the node's attributes. */
#include "common/nic/column.h"
#include "common/text.h"
#include "postscripts/network/options/options.h"

/* *old is NULL or what the column had; the caller frees it. A NULL value only asks. */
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
