# The library is one object: the kit, the parts of the runner that it needs, and the libraries
# that have an archive. Only the public names stay global, so none can clash with a site's own.
noinst_LIBRARIES += libsdk.a
libsdk_a_SOURCES = postscripts/sdk/adapter.c postscripts/sdk/adapter.h postscripts/sdk/program.c
include_HEADERS = postscripts/sdk/railyard-postscript.h

kitlib_DATA = postscripts/sdk/librailyard-postscript.a
pkgconfigdir = $(kitlibdir)/pkgconfig
pkgconfig_DATA = postscripts/sdk/railyard-postscript.pc
exampledir = $(docdir)/examples
dist_example_DATA = postscripts/sdk/examples/nvidia-persistence-mode.c
dist_man_MANS += man/railyard-postscript.3
EXTRA_DIST += postscripts/sdk/railyard-postscript.pc.in
CLEANFILES += $(kitlib_DATA) $(pkgconfig_DATA) postscripts/sdk/railyard-postscript.o

# Sets $archives to those that go into the object, and $libs to what a program must link itself.
# As for the linker, a directory that pkg-config names comes before the compiler's own.
FIND_ARCHIVES = archives= libs=; for name in jansson md; do \
	    archive=$$(for flag in $(JANSSON_LIBS) $(MD_LIBS); do \
	        test ! -f "$${flag\#-L}/lib$$name.a" || { echo "$${flag\#-L}/lib$$name.a"; exit; }; \
	    done; $(CC) -print-file-name=lib$$name.a); \
	    if test -f "$$archive"; then archives="$$archives $$archive"; else libs="$$libs -l$$name"; fi; \
	done

postscripts/sdk/librailyard-postscript.a: libsdk.a libnode.a libcommon.a Makefile
	$(AM_V_GEN)$(FIND_ARCHIVES); rm -f $@ && \
	$(CC) -r -nostdlib -o postscripts/sdk/railyard-postscript.o -Wl,-u,railyard_main_sized \
	    libsdk.a libnode.a libcommon.a $$archives && \
	$(OBJCOPY) --strip-debug --wildcard --keep-global-symbol='railyard_*' postscripts/sdk/railyard-postscript.o && \
	$(AR) $(ARFLAGS) $@ postscripts/sdk/railyard-postscript.o && $(RANLIB) $@

postscripts/sdk/railyard-postscript.pc: postscripts/sdk/railyard-postscript.pc.in Makefile
	$(AM_V_GEN)$(MKDIR_P) postscripts/sdk && $(FIND_ARCHIVES); \
	sed -e 's|@prefix[@]|$(prefix)|' -e 's|@includedir[@]|$(includedir)|' \
	    -e 's|@libdir[@]|$(kitlibdir)|' -e 's|@version[@]|$(VERSION)|' -e "s|@libs[@]|$$libs|" \
	    $(srcdir)/postscripts/sdk/railyard-postscript.pc.in >$@
