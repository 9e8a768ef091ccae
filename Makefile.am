# One non-recursive build. Each directory lists its own files in local.mk.
ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -include config.h -I$(top_srcdir) \
	-DBINDIR='"$(bindir)"' -DLIBEXECDIR='"$(libexecdir)"' -DLOCALSTATEDIR='"$(localstatedir)"' \
	-DDATADIR='"$(datadir)"' \
	$(SQLITE_CFLAGS) $(SSH2_CFLAGS) $(CRYPTO_CFLAGS) $(CONFIG_CFLAGS) $(JANSSON_CFLAGS) \
	$(PCRE2_CFLAGS) $(NL_CFLAGS) $(VERBS_CFLAGS) $(YAML_CFLAGS) $(MD_CFLAGS) $(CMOCKA_CFLAGS) \
	$(SMARTCOLS_CFLAGS) $(CURL_CFLAGS) $(ARCHIVE_CFLAGS) $(CRYPT_CFLAGS) $(ZLIB_CFLAGS)
AM_CFLAGS = -std=c11 $(WARNING_CFLAGS)
ARFLAGS = cr
TEST_EXTENSIONS = .sh
SH_LOG_COMPILER = bash
AM_DISTCHECK_CONFIGURE_FLAGS = --disable-rig-tests

noinst_LIBRARIES =
check_PROGRAMS =
dist_man_MANS =
TESTS =
CLEANFILES =
EXTRA_DIST = CHANGELOG.md CONTRIBUTING.md LICENSE README.md dev docs .ci .clang-format .clang-tidy .shellcheckrc

# What the nodes need; --enable-node-only builds nothing else.
include common/local.mk
include postscripts/local.mk
include postscripts/sdk/local.mk
include tests/unit/local.mk

if MANAGEMENT
include db/local.mk
include engine/local.mk
include tools/local.mk
include man/local.mk
include packaging/local.mk
include tests/local.mk
else
dist-hook:
	@echo 'make dist needs a build without --enable-node-only' >&2; exit 1
endif
