# The library is one object: the kit, the parts of the runner that it needs, and the libraries
# that have an archive. Only the public names stay global, so none can clash with a site's own.
noinst_LIBRARIES += libkit.a
libkit_a_SOURCES = kit/adapter.c kit/adapter.h kit/program.c
include_HEADERS = kit/railyard-postscript.h

kitlib_DATA = kit/librailyard-postscript.a
pkgconfigdir = $(kitlibdir)/pkgconfig
pkgconfig_DATA = kit/railyard-postscript.pc
exampledir = $(docdir)/examples
dist_example_DATA = kit/examples/nvidia-persistence-mode.c
dist_man_MANS += man/railyard-postscript.3
EXTRA_DIST += kit/railyard-postscript.pc.in
CLEANFILES += $(kitlib_DATA) $(pkgconfig_DATA) kit/railyard-postscript.o

# Sets $archives to those that go into the object, and $libs to what a program must link itself.
FIND_ARCHIVES = archives= libs=; for name in jansson md; do \
	    archive=$$($(CC) -print-file-name=lib$$name.a); \
	    if test -f "$$archive"; then archives="$$archives $$archive"; else libs="$$libs -l$$name"; fi; \
	done

kit/librailyard-postscript.a: libkit.a libnode.a libcommon.a Makefile
	$(AM_V_GEN)$(FIND_ARCHIVES); rm -f $@ && \
	$(CC) -r -nostdlib -o kit/railyard-postscript.o -Wl,-u,railyard_main_sized \
	    libkit.a libnode.a libcommon.a $$archives && \
	$(OBJCOPY) --strip-debug --wildcard --keep-global-symbol='railyard_*' kit/railyard-postscript.o && \
	$(AR) $(ARFLAGS) $@ kit/railyard-postscript.o && $(RANLIB) $@

kit/railyard-postscript.pc: kit/railyard-postscript.pc.in Makefile
	$(AM_V_GEN)$(MKDIR_P) kit && $(FIND_ARCHIVES); \
	sed -e 's|@prefix[@]|$(prefix)|' -e 's|@includedir[@]|$(includedir)|' \
	    -e 's|@libdir[@]|$(kitlibdir)|' -e 's|@version[@]|$(VERSION)|' -e "s|@libs[@]|$$libs|" \
	    $(srcdir)/kit/railyard-postscript.pc.in >$@
