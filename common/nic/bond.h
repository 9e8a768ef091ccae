/* bond.h - the options of a bond, with the names and numbers that the kernel's bonding driver
 * uses. */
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
    /* the names of its values, ending with NULL; NULL if it is a number */
    const char *const *words;
    int attribute; /* its netlink attribute: one byte if it has words, otherwise four */
    bool fixed;    /* the kernel changes it only while the bond is down or empty */
};

struct bond_options {
    unsigned given; /* bit N is set if option N was given */
    unsigned values[BOND_OPTION_COUNT];
    char primary[16];
};

struct bond_value_text {
    char text[16];
};

extern const struct bond_option_info bond_option_info[BOND_OPTION_COUNT];

/* Sets one option from its text. Returns 1 on success, 0 if no option has that name, and -1 if the
 * value is not valid. */
int bond_options_set(struct bond_options *options, const char *name, const char *value,
                     struct error *err);

bool bond_option_is_given(const struct bond_options *options, enum bond_option option);

/* Returns the name of the value, such as "802.3ad", or its number if it has no name. */
struct bond_value_text bond_value_text(enum bond_option option, unsigned value);
