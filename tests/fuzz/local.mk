# make check replays the kept cases with any compiler. ./dev fuzz builds the two fuzzers with clang.
FUZZ_SHARED = tests/fuzz/files.c tests/fuzz/fuzz.c tests/fuzz/fuzz.h
FUZZ_MANAGEMENT = $(FUZZ_SHARED) tests/fuzz/answers.c tests/fuzz/definitions.c tests/fuzz/roots.c \
	tests/fuzz/bmcs.c \
	tests/fuzz/templates.c \
	tests/fuzz/remote_options.c tools/remote/copy_options.c tools/remote/ssh_options.c \
	tools/remote/diffs.c tools/remote/fold.c tools/output/terminal.c \
	tests/fuzz/display.c tools/cli/since.c tools/remote/own_words.c \
	tests/fuzz/fabrics.c \
	tests/fuzz/ssh_streams.c \
	tests/fuzz/management.c tests/fuzz/management.h tests/fuzz/own_host.c \
	tests/fuzz/packing.c tests/fuzz/site_files.c tests/fuzz/node_sessions.c
FUZZ_NODE = $(FUZZ_SHARED) tests/fuzz/node.c tests/fuzz/node.h tests/fuzz/node_content.c \
	tests/fuzz/node_managers.c tests/fuzz/node_tpm.c
FUZZ_NODE_LIBS = libnode.a libcommon.a $(NODE_LIBS_BESIDE_SHARED)
FUZZ_WRAP = -Wl,--wrap=file_read,--wrap=file_replace,--wrap=file_update,--wrap=file_make_dir \
	-Wl,--wrap=file_read_line
FUZZ_MANAGEMENT_WRAP = $(FUZZ_WRAP) -Wl,--wrap=getrandom,--wrap=ssh_session_start \
	-Wl,--wrap=ssh_session_send,--wrap=ssh_session_expect,--wrap=ssh_session_keep_alive \
	-Wl,--wrap=ssh_session_stop,--wrap=ssh_session_host_key,--wrap=ssh_session_proof
FUZZ_NODE_WRAP = $(FUZZ_WRAP) -Wl,--wrap=process_check_list,--wrap=textfile_match,--wrap=sysfs_exists

FUZZ_REPLAYS = tests/fuzz/replay_management tests/fuzz/replay_node
check_PROGRAMS += $(FUZZ_REPLAYS)
TESTS += $(FUZZ_REPLAYS)
tests_fuzz_replay_management_SOURCES = $(FUZZ_MANAGEMENT) tests/fuzz/replay.c
tests_fuzz_replay_management_LDADD = $(ENGINE_LIBS)
tests_fuzz_replay_management_LDFLAGS = $(FUZZ_MANAGEMENT_WRAP)
tests_fuzz_replay_node_SOURCES = $(FUZZ_NODE) tests/fuzz/replay.c
tests_fuzz_replay_node_LDADD = $(FUZZ_NODE_LIBS)
tests_fuzz_replay_node_LDFLAGS = $(FUZZ_NODE_WRAP)

EXTRA_PROGRAMS = tests/fuzz/fuzz_management tests/fuzz/fuzz_node
CLEANFILES += $(EXTRA_PROGRAMS)
tests_fuzz_fuzz_management_SOURCES = $(FUZZ_MANAGEMENT) tests/fuzz/libfuzzer.c
tests_fuzz_fuzz_management_LDADD = $(ENGINE_LIBS)
tests_fuzz_fuzz_management_LDFLAGS = $(FUZZ_MANAGEMENT_WRAP) -fsanitize=fuzzer
tests_fuzz_fuzz_node_SOURCES = $(FUZZ_NODE) tests/fuzz/libfuzzer.c
tests_fuzz_fuzz_node_LDADD = $(FUZZ_NODE_LIBS)
tests_fuzz_fuzz_node_LDFLAGS = $(FUZZ_NODE_WRAP) -fsanitize=fuzzer

EXTRA_DIST += tests/fuzz/management tests/fuzz/node tests/fuzz/run tests/fuzz/words.dict

# These are directories. Without a rule, make dist would try to link them from the C files of the
# same names whenever those are newer.
tests/fuzz/management tests/fuzz/node: ;
