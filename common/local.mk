noinst_LIBRARIES += libcommon.a
libcommon_a_SOURCES = \
	common/address.c common/address.h \
	common/agent_install/install.c common/agent_install/install.h \
	common/agent_install/reboots.c common/agent_install/reboots.h \
	common/agent_install/units.c common/agent_install/units.h \
	common/alloc.c common/alloc.h \
	common/atomic_file.c common/atomic_file.h \
	common/base64.c common/base64.h \
	common/buffer.c common/buffer.h \
	common/clock.c common/clock.h \
	common/content/digest.c common/content/digest.h \
	common/content/digest_cache.c common/content/digest_cache.h \
	common/content/lines.c common/content/lines.h \
	common/content/manifest.c common/content/manifest.h \
	common/debug.c common/debug.h \
	common/environvar.c common/environvar.h \
	common/error.c common/error.h \
	common/exec_policy.c common/exec_policy.h \
	common/failure.c common/failure.h \
	common/fd_path.h \
	common/file.c common/file.h \
	common/file_label.c common/file_label.h \
	common/label_policy.c common/label_policy.h \
	common/hash.h \
	common/json.c common/json.h \
	common/json_members.c common/json_members.h \
	common/nic/bond.c common/nic/bond.h \
	common/nic/column.c common/nic/column.h \
	common/nic/network.c common/nic/network.h \
	common/nic/nic.c common/nic/nic.h \
	common/nic/params.c common/nic/params.h \
	common/nic/stack.c \
	common/option_reader.c common/option_reader.h \
	common/packages/pkg_requests.c common/packages/pkg_requests.h \
	common/pairs.c common/pairs.h \
	common/pass_fd.c common/pass_fd.h \
	common/network_fs.c common/network_fs.h \
	common/path_in_root.c common/path_in_root.h \
	common/pool.c common/pool.h \
	common/process_tree.c common/process_tree.h \
	common/selinux.c common/selinux.h \
	common/settings_file.c common/settings_file.h \
	common/shebang.c common/shebang.h \
	common/spool.c common/spool.h \
	common/state_file.c common/state_file.h \
	common/strlist.c common/strlist.h \
	common/subprocess.c common/subprocess.h common/subprocess_internal.h common/subprocess_start.c \
	common/suggest.c common/suggest.h \
	common/text.c common/text.h \
	common/tpm/tpm.c common/tpm/tpm.h \
	common/wire/boot_notify.c common/wire/boot_notify.h \
	common/wire/builtin_arguments.c common/wire/builtin_arguments.h \
	common/wire/builtins.c common/wire/builtins.def common/wire/builtins.h \
	common/wire/diff.h \
	common/wire/event.c common/wire/event.h \
	common/wire/frame.c common/wire/frame.h \
	common/wire/identity.c common/wire/identity.h \
	common/wire/job.c common/wire/job.h \
	common/wire/rail.c common/wire/rail.h \
	common/wire/railping.h \
	common/wire/report.c common/wire/report.h \
	common/wire/rollback.c common/wire/rollback.h \
	common/wire/staging.c common/wire/staging.h \
	common/wire/watchdog.c common/wire/watchdog.h
