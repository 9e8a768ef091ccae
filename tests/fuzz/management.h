/* management.h - the targets among railyard's parsers. */
#pragma once

#include "tests/fuzz/fuzz.h"

target_f fuzz_noderange, fuzz_fold, fuzz_expression, fuzz_stanza, fuzz_csv, fuzz_nics,
    fuzz_values; /* definitions.c */
target_f fuzz_synclist, fuzz_mypostscript, fuzz_script_list, fuzz_package_lists, fuzz_hosts_file,
    fuzz_elf_note, fuzz_known_hosts, fuzz_private_key; /* site_files.c */
target_f fuzz_sinv_template;                           /* templates.c */
target_f fuzz_events, fuzz_pull, fuzz_boot_notify, fuzz_slurm, fuzz_kube,
    fuzz_state;                                         /* answers.c */
target_f fuzz_rails, fuzz_diffs;                        /* answers.c */
target_f fuzz_shell, fuzz_agent_session, fuzz_identity; /* node_sessions.c */
target_f fuzz_exlist, fuzz_secrets, fuzz_versions;      /* packing.c */
target_f fuzz_settings, fuzz_hosts_index, fuzz_daemon_answers, fuzz_dnsmasq_line; /* own_host.c */

target_f fuzz_os_release, fuzz_treeinfo, fuzz_disk_info, fuzz_oci; /* roots.c */

target_f fuzz_ipmi_answer, fuzz_redfish_resource, fuzz_bmc_message, fuzz_boot_packet; /* bmcs.c */

/* fabrics.c */
target_f fuzz_ibnetdiscover, fuzz_ibqueryerrors, fuzz_ibstat, fuzz_cabling, fuzz_json_members;

target_f fuzz_ssh_options, fuzz_copy_options; /* remote_options.c */

target_f fuzz_since, fuzz_own_words; /* display.c */

target_f fuzz_ssh_cleartext, fuzz_ssh_mux, fuzz_ssh_config; /* ssh_streams.c */

/* In the array, a string is output, an array of one is data, {"bare": TEXT} is that text outside
 * any frame, and another object is a control frame. */
void add_frames(const json_t *frames, struct buffer *stream);
