#include "common/nic/bond.h"

#include <linux/if_link.h>
#include <stdio.h>
#include <string.h>

#include "common/nic/column.h"
#include "common/text.h"

#define WORDS(...) ((const char *const[]){ __VA_ARGS__, NULL })

const struct bond_option_info bond_option_info[BOND_OPTION_COUNT] = {
    [BOND_MODE] = { "mode",
                    WORDS("balance-rr", "active-backup", "balance-xor", "broadcast", "802.3ad",
                          "balance-tlb", "balance-alb"),
                    IFLA_BOND_MODE, true },
    [BOND_MIIMON] = { "miimon", NULL, IFLA_BOND_MIIMON },
    [BOND_UPDELAY] = { "updelay", NULL, IFLA_BOND_UPDELAY },
    [BOND_DOWNDELAY] = { "downdelay", NULL, IFLA_BOND_DOWNDELAY },
    [BOND_XMIT_HASH_POLICY] = { "xmit_hash_policy",
                                WORDS("layer2", "layer3+4", "layer2+3", "encap2+3", "encap3+4",
                                      "vlan+srcmac"),
                                IFLA_BOND_XMIT_HASH_POLICY },
    [BOND_PRIMARY_RESELECT] = { "primary_reselect", WORDS("always", "better", "failure"),
                                IFLA_BOND_PRIMARY_RESELECT },
    [BOND_MIN_LINKS] = { "min_links", NULL, IFLA_BOND_MIN_LINKS },
    [BOND_LACP_RATE] = { "lacp_rate", WORDS("slow", "fast"), IFLA_BOND_AD_LACP_RATE, true },
    [BOND_AD_SELECT] = { "ad_select", WORDS("stable", "bandwidth", "count"), IFLA_BOND_AD_SELECT,
                         true },
    [BOND_FAIL_OVER_MAC] = { "fail_over_mac", WORDS("none", "active", "follow"),
                             IFLA_BOND_FAIL_OVER_MAC, true },
};

static bool parse_value(const struct bond_option_info *info, const char *text, unsigned *value)
{
    unsigned long number = 0, highest = 1000000;

    for (unsigned i = 0; info->words && info->words[i]; i++) {
        if (text_equal_nocase(text, info->words[i])) {
            *value = i;
            return true;
        }
        highest = i;
    }
    if (!text_to_number(text, 0, highest, &number))
        return false;
    *value = (unsigned)number;
    return true;
}

int bond_options_set(struct bond_options *options, const char *name, const char *value,
                     struct error *err)
{
    if (text_equal_nocase(name, "primary")) {
        if (!nic_name_is_valid(value) || strlen(value) >= sizeof(options->primary))
            return error_set(err, ERR_INPUT, "primary: '%.100s' is not a NIC's name", value);
        memcpy(options->primary, value, strlen(value) + 1);
        return 1;
    }
    for (int i = 0; i < BOND_OPTION_COUNT; i++) {
        if (!text_equal_nocase(name, bond_option_info[i].name))
            continue;
        if (!parse_value(&bond_option_info[i], value, &options->values[i]))
            return error_set(err, ERR_INPUT, "'%.100s' is not a valid value for the bond option %s",
                             value, bond_option_info[i].name);
        options->given |= 1U << i;
        return 1;
    }
    return 0;
}

bool bond_option_is_given(const struct bond_options *options, enum bond_option option)
{
    return options->given & 1U << option;
}

struct bond_value_text bond_value_text(enum bond_option option, unsigned value)
{
    const char *const *words = bond_option_info[option].words;
    struct bond_value_text out;

    snprintf(out.text, sizeof(out.text), "%u", value);
    for (unsigned i = 0; words && words[i]; i++)
        if (i == value)
            snprintf(out.text, sizeof(out.text), "%s", words[i]);
    return out;
}
