/* params.h - one NIC's nicextraparams, in the dialects of ifcfg, SUSE and nmcli. */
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
    unsigned hca_port; /* from 1 */
    uint64_t guid;     /* of the port; 0: not set */
    bool optional;     /* having no link is only a warning */
    struct bond_options bond;
    enum choice default_route; /* DEFROUTE */
    struct address gateway;    /* instead of the network's */
    enum choice at_boot;       /* ONBOOT */
    struct strlist unknown;    /* the words that nothing acts on */
};

/* NULL is an empty text. Free *params after a failure too. */
int nic_params_parse(const char *text, struct nic_params *params, struct error *err);
void nic_params_free(struct nic_params *params);

const char *ipoib_mode_name(enum ipoib_mode mode);
