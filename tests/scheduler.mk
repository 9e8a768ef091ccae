# Tests of making nodes ready for a scheduler, and of asking one.
LONG_TESTS += tests/scheduler/slurmd.sh
SCHEDULER_TESTS = tests/scheduler/gpustubs.sh
TESTS += $(SCHEDULER_TESTS)
EXTRA_DIST += $(SCHEDULER_TESTS) tests/scheduler/slurmd_systemd.sh \
	tests/scheduler/hardware.sh tests/scheduler/slurmd_lib.sh
