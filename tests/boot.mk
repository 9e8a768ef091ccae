# Tests of booting. The guests' root has no libraries for the sanitized node program.
BOOT_GUEST_TESTS = tests/boot/netboot.sh tests/boot/systemd.sh
BOOT_TESTS = \
	tests/boot/serve.sh \
	tests/boot/crowd.sh \
	tests/boot/image.sh \
	tests/boot/nodeset.sh \
	tests/boot/servers.sh
LONG_TESTS += $(BOOT_GUEST_TESTS)
SANITIZED_TESTS += $(BOOT_TESTS)
EXTRA_DIST += tests/boot/cluster.sh tests/boot/guest tests/boot/lib.sh

check_PROGRAMS += tests/boot/caller
tests_boot_caller_LDADD = libcommon.a
