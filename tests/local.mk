# Scripts test the commands as installed, from a staged copy. "make -n", as debhelper runs it,
# executes a line with $(MAKE), so that line does nothing else.
STAGE = $(abs_builddir)/tests/stage
check_DATA = tests/stage.stamp
tests/stage.stamp: $(PROGRAMS) $(kitlib_DATA) $(dist_example_DATA) $(dist_man_MANS) \
	$(dist_dracutmodule_SCRIPTS) $(dist_pkgdata_DATA) $(dist_pkgdata_SCRIPTS) $(unit_DATA) $(dist_unit_DATA) \
	$(MAN_PAGES) man/install-pages $(dist_completion_DATA) Makefile
	$(AM_V_GEN)$(MKDIR_P) tests && rm -rf '$(STAGE)' $@
	$(AM_V_at)$(MAKE) -s install-exec install-data DESTDIR='$(STAGE)' >/dev/null
	$(AM_V_at)touch $@

clean-local:
	rm -rf '$(STAGE)' tests/stage.stamp

AM_TESTS_ENVIRONMENT = \
	export STAGE='$(STAGE)' PATH='$(STAGE)$(verbdir):$(STAGE)$(bindir):$(STAGE)$(nodedir)':"$$PATH";
# A program of the kit is built as the library was, since a sanitized one needs the sanitizers.
AM_TESTS_ENVIRONMENT += export KIT_CC='$(CC) $(CFLAGS)';
AM_TESTS_ENVIRONMENT += export SHOW_JOB='$(abs_builddir)/tests/builtins/show_job';

# Each script is in one list. The first four need root, a rig or a download, or are slow; the
# slowest come first.

# ./dev test-full adds these to CHOSEN_TESTS: automake cannot choose tests by the environment.
FULL_TESTS = \
	tests/scheduler/drain_power.sh \
	$(FULL_PLAIN_TESTS) \
	tests/boot/init_systemd.sh \
	tests/guest/keep_networkmanager.sh \
	tests/guest/fapolicyd.sh \
	tests/guest/keep_netplan.sh \
	tests/guest/keep_networkd.sh \
	tests/guest/nfs.sh \
	tests/fixtures/host.sh \
	tests/fixtures/identity.sh \
	tests/fixtures/rollout.sh \
	tests/roots/apt.sh \
	tests/builtins/dnf.sh \
	tests/builtins/zypper.sh \
	tests/builtins/systemd.sh

# The roots of these guests lack the libraries of a sanitized program, so even a full run has them
# only in the plain build.
PLAIN_TESTS = tests/boot/netboot.sh tests/boot/versions.sh tests/boot/systemd.sh
FULL_PLAIN_TESTS = tests/fabric/subnet_query.sh tests/fabric/page.sh tests/boot/demo.sh tests/manual/getting_started.sh

# ./dev test runs these only in the plain build.
LONG_TESTS = \
	tests/guest/keep_ifupdown.sh \
	tests/guest/driver_systemd.sh \
	tests/guest/convergence.sh \
	tests/guest/main_job.sh \
	tests/guest/driver_upstart.sh \
	tests/cluster/watchdog.sh \
	tests/cluster/bad_nodes.sh \
	tests/cluster/servers.sh \
	tests/cluster/via.sh \
	$(PLAIN_TESTS) \
	tests/roots/dnf.sh \
	tests/scheduler/slurmd.sh \
	tests/manual/guides.sh \
	tests/manual/rollouts.sh \
	tests/manual/pages.sh \
	tests/definitions/crashes.sh \
	tests/fabric/trees.sh \
	tests/limits/calls.sh \
	tests/limits/full_disk.sh \
	tests/limits/deadlines.sh \
	tests/limits/definitions.sh \
	tests/limits/runs.sh

# And these only in the sanitized build.
SANITIZED_TESTS = \
	tests/guest/stacks.sh \
	tests/guest/rails.sh \
	tests/cluster/rails.sh \
	tests/guest/driver_script.sh \
	tests/managers/networkd.sh \
	tests/managers/networkmanager.sh \
	tests/managers/netplan.sh \
	tests/managers/ifupdown.sh \
	tests/cluster/hardened.sh \
	tests/cluster/keys.sh \
	tests/cluster/debug_log.sh \
	tests/cluster/files.sh \
	tests/cluster/noexec.sh \
	tests/cluster/rollback.sh \
	tests/cluster/rollout.sh \
	tests/scheduler/drain.sh \
	tests/cluster/service_nodes.sh \
	tests/cluster/shell.sh \
	tests/cluster/small_commands.sh \
	tests/boot/serve.sh \
	tests/boot/identity.sh \
	tests/boot/crowd.sh \
	tests/boot/image.sh \
	tests/boot/init.sh \
	tests/boot/nodeset.sh \
	tests/boot/packimage.sh \
	tests/boot/servers.sh \
	tests/boot/state.sh \
	tests/cluster/owed.sh \
	tests/cluster/drift.sh \
	tests/cluster/output.sh \
	tests/definitions/inventory.sh \
	tests/fabric/sweeps.sh \
	tests/power/ipmi.sh \
	tests/power/redfish.sh \
	tests/power/rinstall.sh \
	tests/roots/import.sh \
	tests/roots/media.sh \
	tests/roots/shell.sh \
	tests/builtins/daemons.sh \
	tests/builtins/apt.sh \
	tests/packaging/tarball.sh \
	tests/fixtures/equipment.sh \
	tests/fixtures/managers.sh \
	tests/fixtures/profiles.sh

# And these in both.
BOTH_TESTS = \
	tests/cluster/runs.sh \
	tests/cluster/machines.sh \
	tests/cluster/scripts.sh \
	tests/definitions/namespaces.sh \
	tests/definitions/terminal.sh \
	tests/builtins/sdk.sh \
	tests/scheduler/gpustubs.sh \
	tests/scheduler/resources.sh \
	tests/manual/completion.sh \
	tests/fixtures/management.sh \
	tests/fixtures/node.sh \
	tests/fixtures/site.sh \
	tests/fixtures/other_release.sh

# These run everywhere, also in make distcheck and in the builds of packages.
LOCAL_TESTS = \
	tests/builtins/variables.sh \
	tests/builtins/xcatlib.sh \
	tests/settings.sh \
	tests/definitions/like_xcat.sh \
	tests/definitions/backups.sh \
	tests/definitions/check.sh \
	tests/definitions/exclusions.sh \
	tests/definitions/secrets.sh \
	tests/definitions/faults.sh \
	tests/fabric/dumps.sh \
	tests/definitions/files.sh \
	tests/definitions/history.sh \
	tests/definitions/known_hosts.sh \
	tests/verbs.sh

RUN_TESTS = $(LONG_TESTS) $(SANITIZED_TESTS) $(BOTH_TESTS)
CHOSEN_TESTS = $(RUN_TESTS)
if RIG_TESTS
TESTS += $(CHOSEN_TESTS)
endif
TESTS += $(LOCAL_TESTS)

# Programs that the scripts call. Those named "later" are ours as with the next wire format.
check_PROGRAMS += tests/boot/notifier tests/builtins/show_job tests/fixtures/later_railyard \
	tests/fixtures/later_node
check_PROGRAMS += tests/boot/credential tests/boot/tpm_device
tests_boot_credential_LDADD = libnode.a $(ENGINE_LIBS)
tests_boot_tpm_device_LDADD = libcommon.a
tests_boot_notifier_LDADD = libcommon.a
check_PROGRAMS += tests/fabric/ask_subnet
tests_fabric_ask_subnet_LDADD = libnode.a libcommon.a -ldl
tests_builtins_show_job_LDADD = $(ENGINE_LIBS)
tests_fixtures_later_railyard_SOURCES = $(railyard_SOURCES) tests/fixtures/later_frame.c
tests_fixtures_later_railyard_LDADD = $(railyard_LDADD)
tests_fixtures_later_node_SOURCES = $(railyard_node_SOURCES) tests/fixtures/later_frame.c
tests_fixtures_later_node_LDADD = $(railyard_node_LDADD)
tests_fixtures_later_node_LDFLAGS = $(railyard_node_LDFLAGS)

EXTRA_DIST += $(srcdir)/tests/*.sh $(srcdir)/tests/*/*.sh tests/boot/guest \
	tests/definitions/export tests/definitions/run-transcripts tests/definitions/schema.tsv \
	tests/definitions/tables.tsv tests/definitions/transcripts tests/fixtures/make \
	tests/fixtures/protocol1.c tests/fixtures/sets tests/guest/initctl tests/guest/openibd \
	tests/packaging/build-rpms tests/packaging/systemd-rpm \
	tests/lint tests/platforms tests/rigs tests/builtins/folders.c tests/builtins/nvidia-smi tests/builtins/own_contract.c

include tests/fuzz/local.mk
