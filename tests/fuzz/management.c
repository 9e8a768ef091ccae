#include "tests/fuzz/management.h"

const char fuzz_side[] = "management";

const struct fuzz_target fuzz_targets[] = {
    { "boot_notify", fuzz_boot_notify },
    { "csv", fuzz_csv },
    { "daemon_answers", fuzz_daemon_answers },
    { "dnsmasq_line", fuzz_dnsmasq_line },
    { "events", fuzz_events, true },
    { "agent_session", fuzz_agent_session, true },
    { "expression", fuzz_expression },
    { "fold", fuzz_fold },
    { "hosts_file", fuzz_hosts_file },
    { "hosts_index", fuzz_hosts_index },
    { "identity", fuzz_identity, true },
    { "elf_note", fuzz_elf_note },
    { "known_hosts", fuzz_known_hosts },
    { "kube", fuzz_kube, true },
    { "nics", fuzz_nics },
    { "noderange", fuzz_noderange },
    { "package_lists", fuzz_package_lists },
    { "private_key", fuzz_private_key },
    { "pull", fuzz_pull, true },
    { "script_list", fuzz_script_list },
    { "settings", fuzz_settings },
    { "shell", fuzz_shell },
    { "slurm", fuzz_slurm },
    { "stanza", fuzz_stanza },
    { "state", fuzz_state, true },
    { "synclist", fuzz_synclist },
    { "values", fuzz_values },
    { NULL },
};
