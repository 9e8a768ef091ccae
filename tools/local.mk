bin_PROGRAMS = railyard
railyard_SOURCES = \
	tools/boot/approve.c \
	tools/boot/approve_list.c tools/boot/approve_list.h \
	tools/boot/init.c \
	tools/boot/makedhcp.c \
	tools/boot/nodeset.c tools/boot/nodeset.h \
	tools/boot/packimage.c \
	tools/boot/prepare_image.c \
	tools/boot/release.c \
	tools/boot/serve.c \
	tools/boot/status.c \
	tools/boot/status_drift.c tools/boot/status_drift.h \
	tools/boot/status_prometheus.c tools/boot/status_prometheus.h \
	tools/boot/status_fabric.c tools/boot/status_fabric.h \
	tools/boot/status_proofs.c tools/boot/status_proofs.h \
	tools/cli/arguments.c tools/cli/arguments.h \
	tools/cli/candidates.c tools/cli/candidates.h \
	tools/cli/change.c tools/cli/change.h \
	tools/cli/command.c tools/cli/command.h \
	tools/cli/commands.def \
	tools/cli/completion.c tools/cli/completion.h \
	tools/cli/since.c tools/cli/since.h \
	tools/cli/subcommand.c tools/cli/subcommand.h \
	tools/collate/blocks.c tools/collate/blocks.h \
	tools/collate/xcoll.c \
	tools/collate/xdshbak.c \
	tools/database/attribute_filter.c tools/database/attribute_filter.h \
	tools/database/change_id.c tools/database/change_id.h \
	tools/database/check.c \
	tools/database/history.c \
	tools/database/node_trail.c tools/database/node_trail.h \
	tools/database/later_run.c tools/database/later_run.h \
	tools/database/undo.c \
	tools/fabric/fabric.c \
	tools/fabric/page.c \
	tools/fabric/report.c tools/fabric/report.h \
	tools/hosts/makedns.c \
	tools/hosts/makehosts.c \
	tools/hosts/makenetworks.c \
	tools/inventory/ansible.c tools/inventory/ansible.h \
	tools/inventory/inventory.c \
	tools/main.c \
	tools/nodes/nodech.c \
	tools/nodes/nodels.c \
	tools/nodes/nodepurge.c \
	tools/nodes/purge.c tools/nodes/purge.h \
	tools/objects/chdef.c \
	tools/objects/defining.c tools/objects/defining.h \
	tools/objects/listing.c tools/objects/listing.h \
	tools/objects/lsdef.c \
	tools/objects/mkdef.c \
	tools/objects/rmdef.c \
	tools/objects/selection.c tools/objects/selection.h \
	tools/output/differences.c tools/output/differences.h \
	tools/output/issues.c tools/output/issues.h \
	tools/output/json.c tools/output/json.h \
	tools/output/results.c tools/output/results.h \
	tools/output/shell_line.c tools/output/shell_line.h \
	tools/output/terminal.c tools/output/terminal.h \
	tools/output/timestamp.c tools/output/timestamp.h \
	tools/power/power_cmd.c tools/power/power_cmd.h \
	tools/power/rcons.c \
	tools/power/rinstall.c \
	tools/power/rpower.c \
	tools/power/rsetboot.c \
	tools/remote/copy_options.c tools/remote/copy_options.h \
	tools/remote/diffs.c tools/remote/diffs.h \
	tools/remote/dsh.c tools/remote/dsh.h \
	tools/remote/interface.c tools/remote/interface.h \
	tools/remote/pping.c \
	tools/remote/ppping.c \
	tools/remote/pscp.c \
	tools/remote/sinv.c \
	tools/remote/ssh_options.c tools/remote/ssh_options.h \
	tools/remote/fold.c tools/remote/fold.h \
	tools/remote/makeknownhosts.c \
	tools/remote/nodestat.c \
	tools/remote/own_words.c tools/remote/own_words.h \
	tools/remote/printer.c tools/remote/printer.h \
	tools/remote/quiet.c tools/remote/quiet.h \
	tools/remote/progress.c tools/remote/progress.h \
	tools/remote/remote_cmd.c tools/remote/remote_cmd.h \
	tools/remote/rollout_flags.c tools/remote/rollout_flags.h \
	tools/remote/updatenode.c \
	tools/remote/xdcp.c tools/remote/xdcp.h \
	tools/remote/xdsh.c tools/remote/xdsh.h \
	tools/rootfs/copycds.c \
	tools/rootfs/genimage.c \
	tools/rootfs/image_shell.c \
	tools/rootfs/import_image.c \
	tools/rootfs/root_command.c tools/rootfs/root_command.h \
	tools/routes/host_routes.c tools/routes/host_routes.h \
	tools/routes/makeroutes.c \
	tools/routes/route_set.c tools/routes/route_set.h \
	tools/runs/advice.c tools/runs/advice.h \
	tools/runs/diagnose.c \
	tools/runs/records.c tools/runs/records.h \
	tools/runs/rollback.c \
	tools/runs/run_effects.c tools/runs/run_effects.h \
	tools/runs/runs.c \
	tools/scheduler/fit.c \
	tools/scheduler/format.c tools/scheduler/format.h \
	tools/scheduler/options.c tools/scheduler/options.h \
	tools/scheduler/port_table.c tools/scheduler/port_table.h \
	tools/scheduler/resources.c \
	tools/scheduler/totals.c tools/scheduler/totals.h \
	tools/scheduler/volcano.c tools/scheduler/volcano.h \
	tools/tables/backup.c \
	tools/tables/chtab.c \
	tools/tables/tabdump.c \
	tools/tables/tabedit.c
railyard_LDADD = $(ENGINE_LIBS) $(SMARTCOLS_LIBS)

pkglibexec_PROGRAMS = railyard-contain
railyard_contain_SOURCES = tools/contain/main.c tools/contain/mounts.c tools/contain/mounts.h
railyard_contain_LDADD = libcommon.a

pkglibexec_PROGRAMS += railyard-extract
railyard_extract_SOURCES = tools/extract/entries.c tools/extract/entries.h tools/extract/main.c
railyard_extract_LDADD = libcommon.a $(ARCHIVE_LIBS)

pkglibexec_PROGRAMS += railyard-ssh
railyard_ssh_SOURCES = tools/ssh/main.c
railyard_ssh_LDADD = libcommon.a

pkglibexec_PROGRAMS += railyard-redfish
railyard_redfish_SOURCES = tools/redfish/https.c tools/redfish/https.h tools/redfish/main.c \
	tools/redfish/session.c tools/redfish/session.h tools/redfish/system.c tools/redfish/system.h
railyard_redfish_LDADD = libengine.a libcommon.a $(CURL_LIBS) $(CRYPTO_LIBS) $(JANSSON_LIBS)
