/* node.h - the targets outside node.c. */
#pragma once

#include "tests/fuzz/fuzz.h"

target_f fuzz_manifest, fuzz_rollback_log,
    fuzz_journal; /* node_content.c, where "struct manifest_entry" is not the network's */
target_f fuzz_nmcli, fuzz_nm_config, fuzz_netplan; /* node_managers.c */
target_f fuzz_tpm;                                 /* node_tpm.c */
