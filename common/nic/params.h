/* params.h - parses the nicextraparams of one NIC. It accepts the keys of Red Hat's and SUSE's
 * ifcfg files and those of nmcli, because sites' definitions contain all three. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/address.h"
#include "common/nic/bond.h"
#include "common/strlist.h"

enum ipoib_mode { IPOIB_UNSET, IPOIB_DATAGRAM, IPOIB_CONNECTED };

enum choice { CHOICE_UNSET, CHOICE_NO, CHOICE_YES };

struct nic_params {
    unsigned mtu; /* 0: not set */
    enum ipoib_mode mode;
    char *hca;         /* HCA=NAME[:PORT], or NULL */
    unsigned hca_port; /* counted from 1 */
    uint64_t guid;     /* the GUID of the port; 0 if it is not set */
    bool optional;     /* a missing link is only a warning */
    struct bond_options bond;
    enum choice default_route; /* DEFROUTE */
    struct address gateway;    /* replaces the gateway of the network */
    enum choice at_boot;       /* ONBOOT */
    struct strlist unknown;    /* the words that were not understood */
};

/* A NULL text counts as empty. The caller frees *params, even after a failure. */
int nic_params_parse(const char *text, struct nic_params *params, struct error *err);
void nic_params_free(struct nic_params *params);

const char *ipoib_mode_name(enum ipoib_mode mode);
