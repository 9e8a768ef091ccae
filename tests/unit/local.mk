# The unit tests. ./dev cross runs the node's under qemu-user.
EXTRA_DIST += tests/unit/local_cluster.h tests/unit/unit.h

if HAVE_CMOCKA
NODE_UNITS = \
	tests/unit/test_address \
	tests/unit/test_boot_resumption \
	tests/unit/test_builtins \
	tests/unit/test_files \
	tests/unit/test_nic_model \
	tests/unit/test_selinux \
	tests/unit/test_wire \
	tests/unit/test_driver_rule \
	tests/unit/test_network_plan \
	tests/unit/test_cgroup_rule \
	tests/unit/test_runner \
	tests/builtins/test_rsyslog_rules
check_PROGRAMS += $(NODE_UNITS)
TESTS += $(NODE_UNITS)
NODE_UNIT_LIBS = libnode.a libcommon.a $(NODE_LIBS_BESIDE_SHARED) $(CMOCKA_LIBS)
tests_unit_test_address_LDADD = libcommon.a $(CMOCKA_LIBS)
tests_unit_test_selinux_LDADD = libcommon.a $(CMOCKA_LIBS)
tests_unit_test_files_LDADD = libcommon.a $(CMOCKA_LIBS)
tests_unit_test_boot_resumption_LDADD = $(NODE_UNIT_LIBS)
tests_unit_test_builtins_LDADD = libcommon.a $(CMOCKA_LIBS)
tests_unit_test_nic_model_LDADD = libcommon.a $(CMOCKA_LIBS)
tests_unit_test_wire_SOURCES = tests/unit/test_wire.c engine/job/script_list.c
tests_unit_test_wire_LDADD = $(NODE_UNIT_LIBS)
tests_unit_test_driver_rule_LDADD = $(NODE_UNIT_LIBS)
tests_unit_test_network_plan_LDADD = $(NODE_UNIT_LIBS)
tests_unit_test_cgroup_rule_LDADD = $(NODE_UNIT_LIBS)
tests_unit_test_runner_LDADD = $(NODE_UNIT_LIBS)
tests_builtins_test_rsyslog_rules_LDADD = $(NODE_UNIT_LIBS)

if MANAGEMENT
MANAGEMENT_UNITS = \
	tests/unit/test_advice \
	tests/unit/test_cabling \
	tests/unit/test_content \
	tests/unit/test_drain_plan \
	tests/unit/test_expression \
	tests/unit/test_retry \
	tests/unit/test_rollout \
	tests/unit/test_round_trips \
	tests/unit/test_scheduler \
	tests/unit/test_subprocess
check_PROGRAMS += $(MANAGEMENT_UNITS)
TESTS += $(MANAGEMENT_UNITS)
tests_unit_test_advice_SOURCES = tests/unit/test_advice.c tools/runs/advice.c
tests_unit_test_advice_LDADD = $(ENGINE_LIBS) $(CMOCKA_LIBS)
tests_unit_test_cabling_SOURCES = tests/unit/test_cabling.c postscripts/network/plan/cabling.c
tests_unit_test_cabling_CPPFLAGS = $(AM_CPPFLAGS)
tests_unit_test_cabling_LDADD = $(ENGINE_LIBS) $(CMOCKA_LIBS)
tests_unit_test_content_LDADD = $(ENGINE_LIBS) $(CMOCKA_LIBS)
tests_unit_test_drain_plan_LDADD = $(ENGINE_LIBS) $(CMOCKA_LIBS)
tests_unit_test_expression_LDADD = $(DB_LIBS) $(CMOCKA_LIBS)
tests_unit_test_retry_LDADD = $(ENGINE_LIBS) $(CMOCKA_LIBS)
tests_unit_test_rollout_LDADD = $(ENGINE_LIBS) $(CMOCKA_LIBS)
tests_unit_test_round_trips_LDADD = $(DB_LIBS) $(CMOCKA_LIBS)
tests_unit_test_scheduler_LDADD = $(ENGINE_LIBS) $(CMOCKA_LIBS)
tests_unit_test_subprocess_LDADD = libcommon.a $(CMOCKA_LIBS)
endif
endif
