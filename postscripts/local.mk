noinst_LIBRARIES += libnode.a
libnode_a_SOURCES = \
	postscripts/boot/boot.c postscripts/boot/boot.h \
	postscripts/boot/boot_files.c postscripts/boot/boot_files.h \
	postscripts/boot/boot_hooks.c postscripts/boot/boot_hooks.h \
	postscripts/boot/early_boot.c postscripts/boot/early_boot.h \
	postscripts/boot/identify.c postscripts/boot/identify.h \
	postscripts/boot/install.c \
	postscripts/boot/journal.c postscripts/boot/journal.h \
	postscripts/boot/network_replay.c postscripts/boot/network_replay.h \
	postscripts/boot/notify_client.c postscripts/boot/notify_client.h \
	postscripts/boot/settings.c postscripts/boot/settings.h \
	postscripts/boot/stored_job.c postscripts/boot/stored_job.h \
	postscripts/builtins/authorized_keys.c postscripts/builtins/authorized_keys.h \
	postscripts/builtins/inputs.c postscripts/builtins/inputs.h \
	postscripts/builtins/packages/apt.c \
	postscripts/builtins/packages/dnf.c \
	postscripts/builtins/packages/installed.c postscripts/builtins/packages/installed.h \
	postscripts/builtins/packages/manager.c postscripts/builtins/packages/manager.h \
	postscripts/builtins/packages/ospkgs.c \
	postscripts/builtins/packages/zypper.c \
	postscripts/builtins/remoteshell.c \
	postscripts/builtins/rsyslog_rules.c postscripts/builtins/rsyslog_rules.h \
	postscripts/builtins/scheduler/cgroup.h \
	postscripts/builtins/scheduler/cgroup_facts.c \
	postscripts/builtins/scheduler/cgroup_rule.c \
	postscripts/builtins/scheduler/configcgroup.c \
	postscripts/builtins/scheduler/gpus.c postscripts/builtins/scheduler/gpus.h \
	postscripts/builtins/scheduler/gpustubs.c \
	postscripts/builtins/scheduler/inventory.c \
	postscripts/builtins/scheduler/placeholders.c postscripts/builtins/scheduler/placeholders.h \
	postscripts/builtins/scheduler/slurm_conf.c postscripts/builtins/scheduler/slurm_conf.h \
	postscripts/builtins/scheduler/stub.h \
	postscripts/builtins/service_config.c postscripts/builtins/service_config.h \
	postscripts/builtins/setidentity.c \
	postscripts/builtins/setupntp.c \
	postscripts/builtins/sshd.c postscripts/builtins/sshd.h \
	postscripts/builtins/syslog.c \
	postscripts/cache/cache.c postscripts/cache/cache.h \
	postscripts/cache/fetch.c postscripts/cache/fetch.h \
	postscripts/cache/gc_roots.c postscripts/cache/gc_roots.h \
	postscripts/external/reported_changes.c postscripts/external/reported_changes.h \
	postscripts/external/script.c postscripts/external/script.h \
	postscripts/external/status_flags.c postscripts/external/status_flags.h \
	postscripts/files/append_merge.c postscripts/files/append_merge.h \
	postscripts/files/backup.c postscripts/files/backup.h \
	postscripts/files/file_diff.c postscripts/files/file_diff.h \
	postscripts/files/file_install.c postscripts/files/file_install.h \
	postscripts/files/file_state.c postscripts/files/file_state.h \
	postscripts/files/owners.c postscripts/files/owners.h \
	postscripts/files/pull.c postscripts/files/pull.h \
	postscripts/files/rollback.c postscripts/files/rollback.h \
	postscripts/files/rollback_log.c postscripts/files/rollback_log.h \
	postscripts/files/rollback_store.c postscripts/files/rollback_store.h \
	postscripts/files/safe_path.c postscripts/files/safe_path.h \
	postscripts/files/script_dir.c postscripts/files/script_dir.h \
	postscripts/files/sync.c postscripts/files/sync.h \
	postscripts/files/sync_scripts.c \
	postscripts/main/channel.c postscripts/main/channel.h \
	postscripts/main/preseed.c postscripts/main/preseed.h \
	postscripts/main/remote.c postscripts/main/remote.h \
	postscripts/main/standalone.c postscripts/main/standalone.h \
	postscripts/network/apply/apply.c \
	postscripts/network/builtins.c \
	postscripts/network/context/ledger.c postscripts/network/context/ledger.h \
	postscripts/network/context/ledger_format.c \
	postscripts/network/context/net_context.c postscripts/network/context/net_context.h \
	postscripts/network/custom_scripts.c \
	postscripts/network/driver/driver.c \
	postscripts/network/driver/service.c postscripts/network/driver/service.h \
	postscripts/network/kernel/adapters.c postscripts/network/kernel/adapters.h \
	postscripts/network/kernel/arp_probe.c postscripts/network/kernel/arp_probe.h \
	postscripts/network/kernel/echo.c postscripts/network/kernel/echo.h \
	postscripts/network/kernel/link_in_use.c postscripts/network/kernel/link_in_use.h \
	postscripts/network/kernel/netlink.h \
	postscripts/network/kernel/ports.c postscripts/network/kernel/ports.h \
	postscripts/network/kernel/raw_nlmsg.c postscripts/network/kernel/raw_nlmsg.h \
	postscripts/network/kernel/read.c \
	postscripts/network/kernel/request.c postscripts/network/kernel/request.h \
	postscripts/network/kernel/subnet_query.c postscripts/network/kernel/subnet_query.h \
	postscripts/network/kernel/verbs.c postscripts/network/kernel/verbs.h \
	postscripts/network/kernel/write.c \
	postscripts/network/kinds/bond.c \
	postscripts/network/kinds/bridge.c \
	postscripts/network/kinds/ipoib.c \
	postscripts/network/kinds/link_ops.c postscripts/network/kinds/link_ops.h \
	postscripts/network/kinds/plain.c \
	postscripts/network/kinds/vlan.c \
	postscripts/network/model/net_config.c postscripts/network/model/net_config.h \
	postscripts/network/model/net_state.c postscripts/network/model/net_state.h \
	postscripts/network/netlink/attributes.c postscripts/network/netlink/attributes.h \
	postscripts/network/options/arguments.c \
	postscripts/network/options/options.c postscripts/network/options/options.h \
	postscripts/network/persist/backend.h \
	postscripts/network/persist/config_edits.c postscripts/network/persist/config_edits.h \
	postscripts/network/persist/foreign_objects.c postscripts/network/persist/foreign_objects.h \
	postscripts/network/persist/ifupdown.c \
	postscripts/network/persist/interfaces_file.c postscripts/network/persist/interfaces_file.h \
	postscripts/network/persist/netplan.c \
	postscripts/network/persist/netplan_files.c postscripts/network/persist/netplan_files.h \
	postscripts/network/persist/networkd.c postscripts/network/persist/networkd.h \
	postscripts/network/persist/networkd_netdevs.c \
	postscripts/network/persist/networkd_released.c \
	postscripts/network/persist/networkmanager.c \
	postscripts/network/persist/next_boot.c postscripts/network/persist/next_boot.h \
	postscripts/network/persist/nm_commands.c postscripts/network/persist/nm_commands.h \
	postscripts/network/persist/nm_exclusions.c postscripts/network/persist/nm_exclusions.h \
	postscripts/network/persist/nm_originals.c postscripts/network/persist/nm_originals.h \
	postscripts/network/persist/nm_properties.c postscripts/network/persist/nm_properties.h \
	postscripts/network/persist/nm_store.c postscripts/network/persist/nm_store.h \
	postscripts/network/persist/nm_unmanaged.c postscripts/network/persist/nm_unmanaged.h \
	postscripts/network/persist/persist.c postscripts/network/persist/persist.h \
	postscripts/network/persist/profiles.c postscripts/network/persist/profiles.h \
	postscripts/network/plan/addresses.c \
	postscripts/network/plan/cabling.c postscripts/network/plan/cabling.h \
	postscripts/network/plan/desired_state.c postscripts/network/plan/desired_state.h \
	postscripts/network/plan/diff.c postscripts/network/plan/diff.h \
	postscripts/network/plan/drop_links.c \
	postscripts/network/plan/kept_routes.c \
	postscripts/network/plan/links.c \
	postscripts/network/plan/match_devices.c \
	postscripts/network/plan/mgmt_path.c postscripts/network/plan/mgmt_path.h \
	postscripts/network/plan/mtu.c postscripts/network/plan/mtu.h \
	postscripts/network/plan/multirail.c \
	postscripts/network/plan/nic_bindings.c postscripts/network/plan/nic_bindings.h \
	postscripts/network/plan/routes.c \
	postscripts/network/plan/simulate.c \
	postscripts/network/plan/unused_settings.c \
	postscripts/network/railinfo.c \
	postscripts/network/railping.c \
	postscripts/network/verify/diagnose.c postscripts/network/verify/diagnose.h \
	postscripts/network/verify/hardware_limits.c postscripts/network/verify/hardware_limits.h \
	postscripts/network/verify/rail_survey.c postscripts/network/verify/rail_survey.h \
	postscripts/network/verify/rails.c postscripts/network/verify/rails.h \
	postscripts/network/verify/verify.c postscripts/network/verify/verify.h \
	postscripts/runner/child.c postscripts/runner/child.h \
	postscripts/runner/missed_report.c postscripts/runner/missed_report.h \
	postscripts/runner/console.c postscripts/runner/console.h \
	postscripts/runner/context.c postscripts/runner/context.h \
	postscripts/runner/exec_dir.c postscripts/runner/exec_dir.h \
	postscripts/runner/execute.c \
	postscripts/runner/master_probe.c postscripts/runner/master_probe.h \
	postscripts/runner/plan.c postscripts/runner/plan.h \
	postscripts/runner/relabel.c postscripts/runner/relabel.h \
	postscripts/runner/postscript.h \
	postscripts/runner/runner.c postscripts/runner/runner.h \
	postscripts/runner/statedir.c postscripts/runner/statedir.h \
	postscripts/runner/watchdog.c postscripts/runner/watchdog.h \
	postscripts/runner/xcat_log.c postscripts/runner/xcat_log.h \
	postscripts/runner/xcatinfo.c postscripts/runner/xcatinfo.h \
	postscripts/system/daemon.c postscripts/system/daemon.h \
	postscripts/system/frames.c postscripts/system/frames.h \
	postscripts/system/milestones.c postscripts/system/milestones.h \
	postscripts/system/process.c postscripts/system/process.h \
	postscripts/system/sysfs.c postscripts/system/sysfs.h \
	postscripts/system/systemctl_shim.c postscripts/system/systemctl_shim.h \
	postscripts/system/systemd.c postscripts/system/systemd.h \
	postscripts/system/textfile.c postscripts/system/textfile.h \
	postscripts/tpm/command.c postscripts/tpm/command.h \
	postscripts/tpm/endorsement.c postscripts/tpm/endorsement.h
POSTSCRIPT_LIBS = libnode.a libcommon.a $(NODE_LIBS)

if MANAGEMENT
sitelibrarydir = $(pkglibexecdir)
dist_sitelibrary_DATA = postscripts/external/xcatlib.sh
sitehelperdir = $(pkgdatadir)/postscripts
dist_sitehelper_SCRIPTS = postscripts/external/needs-xcatd.sh postscripts/external/updateflag.sh \
	postscripts/external/railyard-changed.sh
endif

nodedir = $(pkglibexecdir)/$(NODE_ARCH)
node_PROGRAMS = railyard-node
railyard_node_SOURCES = postscripts/main/main.c
railyard_node_LDADD = $(POSTSCRIPT_LIBS)
railyard_node_LDFLAGS = $(NODE_LDFLAGS)
dist_man_MANS += man/railyard-node.8

# It travels to every node, so it is installed without its symbols.
install-data-hook:
	test -z '$(NODE_LDFLAGS)' || $(STRIP) '$(DESTDIR)$(nodedir)/railyard-node'

# gpustubs carries its library as bytes.
nodist_libnode_a_SOURCES = gpu_stub.c
EXTRA_DIST += postscripts/builtins/scheduler/stub_library.c
CLEANFILES += gpu_stub.c gpu_stub.so

# The stub must need no other library, so it is built without CFLAGS.
gpu_stub.so: postscripts/builtins/scheduler/stub_library.c postscripts/builtins/scheduler/stub.h
	$(AM_V_CCLD)$(CC) -I$(top_srcdir) -shared -fPIC -nostdlib -s -Wl,-z,noexecstack -o $@ \
	    $(top_srcdir)/postscripts/builtins/scheduler/stub_library.c

gpu_stub.c: gpu_stub.so
	$(AM_V_GEN)od -An -v -tu1 gpu_stub.so >$@.bytes && { \
	    echo '#include "postscripts/builtins/scheduler/stub.h"'; \
	    echo 'const unsigned char stub_bytes[] = {'; \
	    sed 's/[0-9][0-9]*/&,/g' $@.bytes; \
	    echo '};'; \
	    echo 'const size_t stub_size = sizeof(stub_bytes);'; \
	} >$@.new && mv $@.new $@ && rm $@.bytes
