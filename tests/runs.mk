# Tests of common/, engine/, postscripts/ and updatenode. The slow ones come first.
# ./dev test runs LONG_TESTS only in the plain build, and SANITIZED_TESTS only in the other.
LONG_TESTS = \
	tests/guest/keep_networkmanager.sh \
	tests/guest/keep_netplan.sh \
	tests/guest/keep_networkd.sh \
	tests/guest/keep_ifupdown.sh \
	tests/guest/driver_systemd.sh \
	tests/guest/convergence.sh \
	tests/guest/main_job.sh \
	tests/guest/driver_upstart.sh
SANITIZED_TESTS = \
	tests/guest/stacks.sh \
	tests/guest/rails.sh \
	tests/guest/driver_script.sh \
	tests/managers/networkd.sh \
	tests/managers/networkmanager.sh \
	tests/managers/netplan.sh \
	tests/managers/ifupdown.sh
RUN_TESTS = $(LONG_TESTS) $(SANITIZED_TESTS) \
	tests/cluster/watchdog.sh \
	tests/cluster/runs.sh \
	tests/cluster/keys.sh \
	tests/settings.sh
TESTS += $(RUN_TESTS)
EXTRA_DIST += $(RUN_TESTS) tests/bench/network.sh tests/links.sh tests/cluster/lib.sh tests/rigs \
	tests/guest/demo.sh tests/guest/driver_cases.sh tests/guest/initctl tests/guest/lib.sh \
	tests/guest/keep_cases.sh tests/guest/openibd tests/managers/cases.sh tests/managers/lib.sh

if HAVE_CMOCKA
RUN_UNITS = tests/unit/test_address tests/unit/test_nic_model tests/unit/test_wire \
	tests/unit/test_driver_rule tests/unit/test_network_plan
check_PROGRAMS += $(RUN_UNITS)
TESTS += $(RUN_UNITS)
tests_unit_test_address_LDADD = libcommon.a $(CMOCKA_LIBS)
tests_unit_test_nic_model_LDADD = libcommon.a $(CMOCKA_LIBS)
tests_unit_test_wire_LDADD = $(ENGINE_LIBS) $(CMOCKA_LIBS)
tests_unit_test_driver_rule_LDADD = $(NODE_UNIT_LIBS)
tests_unit_test_network_plan_LDADD = $(NODE_UNIT_LIBS)
NODE_UNIT_LIBS = libnode.a libcommon.a $(NODE_LIBS_BESIDE_SHARED) $(CMOCKA_LIBS)
endif
