# Tests of what runs do on many nodes: site scripts, files, commands, pace and records.
FANOUT_TESTS = \
	tests/cluster/files.sh \
	tests/cluster/scripts.sh \
	tests/cluster/shell.sh
TESTS += $(FANOUT_TESTS)
EXTRA_DIST += $(FANOUT_TESTS)
