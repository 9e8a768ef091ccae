# Tests of booting. The guests are left out under sanitizers, as LONG_TESTS are.
BOOT_TESTS = \
	tests/boot/nodeset.sh \
	tests/boot/servers.sh
TESTS += $(BOOT_TESTS)
EXTRA_DIST += $(BOOT_TESTS) tests/boot/lib.sh
