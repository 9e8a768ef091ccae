noinst_LIBRARIES += libengine.a
libengine_a_SOURCES = \
	engine/agent_binaries.c engine/agent_binaries.h \
	engine/backup/dump.c engine/backup/dump.h \
	engine/boot/dhcp/dnsmasq.c \
	engine/boot/dhcp/hosts.c \
	engine/boot/dhcp/kea.c \
	engine/boot/dhcp/model.c engine/boot/dhcp/model.h \
	engine/boot/dhcp/store.c \
	engine/boot/dhcp/update.c engine/boot/dhcp/update.h \
	engine/boot/dns/dns.c engine/boot/dns/dns.h \
	engine/boot/file_txn.c engine/boot/file_txn.h \
	engine/boot/init_state.c engine/boot/init_state.h \
	engine/boot/netboot_config.c engine/boot/netboot_config.h \
	engine/boot/nodeset/boot_files.c engine/boot/nodeset/boot_files.h \
	engine/boot/nodeset/bootloaders.c engine/boot/nodeset/bootloaders.h \
	engine/boot/nodeset/cmdline.c engine/boot/nodeset/cmdline.h \
	engine/boot/nodeset/nodeset.c engine/boot/nodeset/nodeset.h \
	engine/boot/nodeset/prescripts.c engine/boot/nodeset/prescripts.h \
	engine/boot/nodeset/tftp_dirs.c engine/boot/nodeset/tftp_dirs.h \
	engine/boot/nodeset/unused_settings.c engine/boot/nodeset/unused_settings.h \
	engine/bootserver/boot_policy.c engine/bootserver/boot_policy.h \
	engine/bootserver/boot_push.c \
	engine/bootserver/boot_queue.c engine/bootserver/boot_queue.h \
	engine/bootserver/boot_record.c engine/bootserver/boot_record.h \
	engine/bootserver/boot_store.c \
	engine/bootserver/fanout_reloader.c engine/bootserver/fanout_reloader.h \
	engine/bootserver/internal.h \
	engine/bootserver/listener.c engine/bootserver/listener.h \
	engine/bootserver/peer_index.c engine/bootserver/peer_index.h \
	engine/bootserver/prover.c engine/bootserver/prover.h \
	engine/bootserver/ratelimit.h \
	engine/bootserver/repeats.c engine/bootserver/repeats.h \
	engine/bootserver/serve.c engine/bootserver/serve.h \
	engine/bootserver/wake_fifo.c engine/bootserver/wake_fifo.h \
	engine/check/change.c \
	engine/check/check.h \
	engine/check/commands.c \
	engine/check/issues.c \
	engine/check/nodes.c \
	engine/check/objects.c \
	engine/check/removals.c \
	engine/check/site.c \
	engine/check/typos.c \
	engine/clustershell/clush.c engine/clustershell/clush.h \
	engine/clustershell/preseed.c engine/clustershell/preseed.h \
	engine/clustershell/shared_content.c engine/clustershell/shared_content.h \
	engine/clustershell/topology.c engine/clustershell/topology.h \
	engine/compare/template.c engine/compare/template.h \
	engine/daemons/dnsmasq_config.c engine/daemons/dnsmasq_config.h \
	engine/daemons/ports.c engine/daemons/ports.h \
	engine/daemons/requests.c engine/daemons/requests.h \
	engine/daemons/units.c engine/daemons/units.h \
	engine/drain/drain.c engine/drain/drain.h \
	engine/drain/drain_plan.c engine/drain/drain_plan.h \
	engine/drain/slurm_nodes.c engine/drain/slurm_nodes.h \
	engine/fabric/cabling.c \
	engine/fabric/diags.c \
	engine/fabric/diags_host.c engine/fabric/diags_host.h \
	engine/fabric/faults.c engine/fabric/faults.h \
	engine/fabric/findings.c \
	engine/fabric/ibnetdiscover.c \
	engine/fabric/internal.h \
	engine/fabric/judge_cables.c \
	engine/fabric/judge_counters.c \
	engine/fabric/judge_nodes.c \
	engine/fabric/judge_switches.c \
	engine/fabric/judge_uplinks.c \
	engine/fabric/locate.c \
	engine/fabric/node_rails.c engine/fabric/node_rails.h \
	engine/fabric/placement.c \
	engine/fabric/recall.c \
	engine/fabric/scan.c engine/fabric/scan.h \
	engine/fabric/survey.c engine/fabric/survey.h \
	engine/fabric/sweep.c engine/fabric/sweep.h \
	engine/fabric/topology.c engine/fabric/topology.h \
	engine/filesync/copy.c engine/filesync/copy.h \
	engine/filesync/download.c engine/filesync/download.h \
	engine/filesync/elf_note.c engine/filesync/elf_note.h \
	engine/filesync/fileset.c engine/filesync/fileset.h \
	engine/filesync/fileset_build.c engine/filesync/fileset_build.h \
	engine/filesync/script_dir.c engine/filesync/script_dir.h \
	engine/filesync/source_file.c engine/filesync/source_file.h \
	engine/filesync/sync_plan.c engine/filesync/sync_plan.h \
	engine/filesync/synclist.c engine/filesync/synclist.h \
	engine/health/cluster_health.c engine/health/cluster_health.h \
	engine/health/live.c \
	engine/health/ping_test.c engine/health/ping_test.h \
	engine/health/records.c \
	engine/health/versions.c \
	engine/hosts/entries.c engine/hosts/entries.h \
	engine/hosts/hostsfile.c engine/hosts/hostsfile.h \
	engine/hosts/known_hosts_edit.c engine/hosts/known_hosts_edit.h \
	engine/hosts/local_networks.c engine/hosts/local_networks.h \
	engine/hosts/names.c engine/hosts/names.h \
	engine/hosts/ssh_config_names.c engine/hosts/ssh_config_names.h \
	engine/hosts/user_host_keys.c engine/hosts/user_host_keys.h \
	engine/hosts/user_known_hosts.c engine/hosts/user_known_hosts.h \
	engine/identity/approval.c engine/identity/approval.h \
	engine/identity/boot_proof.c engine/identity/boot_proof.h \
	engine/identity/credential.c engine/identity/credential.h \
	engine/identity/enrolment.c engine/identity/enrolment.h \
	engine/identity/expected_keys.c engine/identity/expected_keys.h \
	engine/identity/host_keys.c engine/identity/host_keys.h \
	engine/identity/root_password.c engine/identity/root_password.h \
	engine/image/contain.c engine/image/contain.h \
	engine/image/image.c engine/image/image.h \
	engine/image/keys.c engine/image/keys.h \
	engine/image/lock.c engine/image/lock.h \
	engine/image/prepare.c engine/image/prepare.h \
	engine/image/versions.c engine/image/versions.h \
	engine/install_dir.h \
	engine/installed.c engine/installed.h \
	engine/job/environment.c engine/job/environment.h \
	engine/job/job_addresses.c engine/job/job_addresses.h \
	engine/job/job_builder.c engine/job/job_builder.h engine/job/job_builder_state.h \
	engine/job/job_inspect.c engine/job/job_inspect.h \
	engine/job/job_inputs.c engine/job/job_inputs.h \
	engine/job/mypostscript.c engine/job/mypostscript.h \
	engine/job/mypostscript_values.c \
	engine/job/node_task.c engine/job/node_task.h \
	engine/job/package_lists.c engine/job/package_lists.h \
	engine/job/proof_exchange.h \
	engine/job/script_list.c engine/job/script_list.h \
	engine/job/service_nodes.c engine/job/service_nodes.h \
	engine/job/shell_text.c engine/job/shell_text.h \
	engine/job/targets.c engine/job/targets.h \
	engine/job/variables.c engine/job/variables.h \
	engine/node_buckets.c engine/node_buckets.h \
	engine/power/bmc.c engine/power/bmc.h \
	engine/power/bmc_driver.h \
	engine/power/bmc_message.c engine/power/bmc_message.h \
	engine/power/boot_traffic.c engine/power/boot_traffic.h \
	engine/power/boot_watch.c engine/power/boot_watch.h \
	engine/power/console.c engine/power/console.h \
	engine/power/ipmi_driver.c \
	engine/power/ipmi_raw.c engine/power/ipmi_raw.h \
	engine/power/line_program.c engine/power/line_program.h \
	engine/power/power_plan.c engine/power/power_plan.h \
	engine/power/power_run.c engine/power/power_run.h \
	engine/power/power_store.c engine/power/power_store.h \
	engine/power/power_transport.c \
	engine/power/redfish_driver.c \
	engine/power/redfish_resource.c engine/power/redfish_resource.h \
	engine/probe/probe.c engine/probe/probe.h \
	engine/rails/miscabling.c engine/rails/miscabling.h \
	engine/rails/ping_mesh.c engine/rails/ping_mesh.h \
	engine/rails/rail_census.c engine/rails/rail_census.h \
	engine/rails/rail_store.c engine/rails/rail_store.h \
	engine/rails/rail_tracker.c engine/rails/rail_tracker.h \
	engine/resolve/address_cache.c engine/resolve/address_cache.h \
	engine/resolve/hosts_index.c engine/resolve/hosts_index.h \
	engine/resolve/name_lookups.c engine/resolve/name_lookups.h \
	engine/resolve/own_addresses.c engine/resolve/own_addresses.h \
	engine/resolve/resolver.c engine/resolve/resolver.h \
	engine/resolve/routable_address.c engine/resolve/routable_address.h \
	engine/run/agent_session.c \
	engine/run/batch_gate.c engine/run/batch_gate.h \
	engine/run/batches.c engine/run/batches.h \
	engine/run/bootstrap.c engine/run/bootstrap.h \
	engine/run/cabling_check.c engine/run/cabling_check.h \
	engine/run/fanout.c engine/run/fanout.h \
	engine/run/local_transport.c \
	engine/run/node_session.h \
	engine/run/noexec_test.h \
	engine/run/rail_query.c engine/run/rail_query.h \
	engine/run/reconnect.c engine/run/reconnect.h \
	engine/run/drift_verdicts.c engine/run/drift_verdicts.h \
	engine/run/recorder.c engine/run/recorder.h \
	engine/run/retry.c engine/run/retry.h \
	engine/run/rollout.c engine/run/rollout.h \
	engine/run/rollout_gate.c engine/run/rollout_results.c engine/run/rollout_state.h \
	engine/run/schedule.c engine/run/schedule.h \
	engine/run/secret_gate.c engine/run/secret_gate.h \
	engine/run/shell_session.c \
	engine/run/ssh_transport.c \
	engine/run/status_queue.c engine/run/status_queue.h \
	engine/run/transport.h \
	engine/run/upload.c engine/run/upload.h \
	engine/scheduler/ask.c engine/scheduler/ask.h \
	engine/scheduler/compare.c \
	engine/scheduler/fit.c engine/scheduler/fit.h \
	engine/scheduler/inventory.c engine/scheduler/inventory.h \
	engine/scheduler/kube.c engine/scheduler/kube.h \
	engine/scheduler/kube_match.c \
	engine/scheduler/machines.c engine/scheduler/machines.h \
	engine/scheduler/resources.c engine/scheduler/resources.h \
	engine/scheduler/slurm.c engine/scheduler/slurm.h \
	engine/scheduler/volcano/advice.c \
	engine/scheduler/volcano/gang.c \
	engine/scheduler/volcano/read.c \
	engine/scheduler/volcano/volcano.h \
	engine/settings.c engine/settings.h \
	engine/setup/boot_labels.c engine/setup/boot_labels.h \
	engine/setup/boot_services.c engine/setup/boot_services.h \
	engine/setup/host_setup.c engine/setup/host_setup.h \
	engine/setup/site_defaults.c engine/setup/site_defaults.h \
	engine/setup/web_server.c engine/setup/web_server.h \
	engine/ssh/auth/keygen.c engine/ssh/auth/keygen.h \
	engine/ssh/auth/keyring.c engine/ssh/auth/keyring.h \
	engine/ssh/auth/passphrase.c \
	engine/ssh/auth/private_key.c engine/ssh/auth/private_key.h \
	engine/ssh/auth/ssh_agent.c engine/ssh/auth/ssh_agent.h \
	engine/ssh/channel.c \
	engine/ssh/channel_ops.h engine/ssh/channels_libssh2.c engine/ssh/channels_openssh.c \
	engine/ssh/client.c engine/ssh/client.h \
	engine/ssh/connect.c \
	engine/ssh/encoding/cleartext.c engine/ssh/encoding/cleartext.h \
	engine/ssh/encoding/shown_key.c engine/ssh/encoding/shown_key.h \
	engine/ssh/encoding/ssh_buf.c engine/ssh/encoding/ssh_buf.h \
	engine/ssh/fallback.c engine/ssh/fallback.h \
	engine/ssh/gate.c engine/ssh/gate.h \
	engine/ssh/hostkeys/diskless_keys.c engine/ssh/hostkeys/diskless_keys.h \
	engine/ssh/hostkeys/hashed_names.c engine/ssh/hostkeys/hashed_names.h \
	engine/ssh/hostkeys/known_hosts.c engine/ssh/hostkeys/known_hosts.h \
	engine/ssh/hostkeys/pending_hostkeys.c engine/ssh/hostkeys/pending_hostkeys.h \
	engine/ssh/hostkeys/trust.c engine/ssh/hostkeys/trust.h \
	engine/ssh/jump_forward.c \
	engine/ssh/jump_host.c engine/ssh/jump_host.h \
	engine/ssh/jump_list.c engine/ssh/jump_list.h \
	engine/ssh/libssh2_login.c \
	engine/ssh/login.c \
	engine/ssh/loop_pool.c engine/ssh/loop_pool.h \
	engine/ssh/openssh/config.c engine/ssh/openssh/config.h \
	engine/ssh/openssh/hints.c engine/ssh/openssh/hints.h \
	engine/ssh/openssh/launch.c engine/ssh/openssh/launch.h \
	engine/ssh/openssh/master.c engine/ssh/openssh/master.h \
	engine/ssh/openssh/mux.c engine/ssh/openssh/mux.h \
	engine/ssh/openssh_login.c \
	engine/ssh/penalty.c \
	engine/ssh/relay.c engine/ssh/relay.h \
	engine/ssh/session.c engine/ssh/session.h \
	engine/ssh/socket.c engine/ssh/socket.h \
	engine/ssh/ssh.h
ENGINE_LIBS = libengine.a $(DB_LIBS) $(SSH2_LIBS) $(CRYPTO_LIBS) $(EV_LIBS) $(CONFIG_LIBS) \
	$(CRYPT_LIBS) $(ZLIB_LIBS)

include engine/image/pack/local.mk
include engine/rootfs/local.mk
