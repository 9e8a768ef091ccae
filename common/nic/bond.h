/* bond.h - the options of a bond, by the names and numbers of the kernel's bonding driver. */
#pragma once

#include <stdbool.h>

#include "common/error.h"

enum bond_option {
    BOND_MODE,
    BOND_MIIMON,
    BOND_UPDELAY,
    BOND_DOWNDELAY,
    BOND_XMIT_HASH_POLICY,
    BOND_PRIMARY_RESELECT,
    BOND_MIN_LINKS,
    BOND_LACP_RATE,
    BOND_AD_SELECT,
    BOND_FAIL_OVER_MAC,
    BOND_OPTION_COUNT,
};

enum { BOND_ACTIVE_BACKUP = 1, BOND_LACP = 4 };

struct bond_option_info {
    const char *name;
    const char *const *words; /* the names of its values, ending with NULL; NULL for a number */
    int attribute;            /* in netlink: one byte if it has words, else four */
    bool fixed;               /* the kernel changes it only on a bond that is down or empty */
};

struct bond_options {
    unsigned given; /* a bit for each option */
    unsigned values[BOND_OPTION_COUNT];
    char primary[16];
};

struct bond_value_text {
    char text[16];
};

extern const struct bond_option_info bond_option_info[BOND_OPTION_COUNT];

/* Returns 1 if it is set, or 0 if the name is not that of an option. */
int bond_options_set(struct bond_options *options, const char *name, const char *value,
                     struct error *err);

bool bond_option_is_given(const struct bond_options *options, enum bond_option option);
struct bond_value_text bond_value_text(enum bond_option option, unsigned value);
