# Tests of what runs do on many nodes: site scripts, files, commands, pace and records.
FANOUT_TESTS = \
	tests/cluster/bad_nodes.sh \
	tests/cluster/files.sh \
	tests/cluster/rollout.sh \
	tests/cluster/servers.sh \
	tests/cluster/service_nodes.sh \
	tests/cluster/scripts.sh \
	tests/cluster/shell.sh \
	tests/cluster/via.sh
TESTS += $(FANOUT_TESTS)
EXTRA_DIST += $(FANOUT_TESTS) tests/bench/peers.sh tests/bench/scale.sh tests/cluster/racks.sh

if HAVE_CMOCKA
check_PROGRAMS += tests/unit/test_content
TESTS += tests/unit/test_content
tests_unit_test_content_LDADD = $(ENGINE_LIBS) $(CMOCKA_LIBS)
endif
