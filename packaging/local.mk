# xCAT's commands stay out of bindir, where ClusterShell has its own nodeset.
verbdir = $(pkglibexecdir)/bin
profiledir = $(sysconfdir)/profile.d
profile_DATA = packaging/zz-railyard.sh
unitdir = $(prefix)/lib/systemd/system
unit_DATA = packaging/railyard-serve.service packaging/railyard-drift.service
dist_unit_DATA = packaging/railyard-drift.timer
dist_pkgdata_DATA = packaging/web/apache.conf packaging/web/nginx.conf packaging/web/nginx-cache.conf
dist_pkgdata_DATA += tools/fabric/fabric.html tools/fabric/fabric.js
dist_pkgdata_DATA += packaging/clustershell.conf
dist_pkgdata_SCRIPTS = packaging/ansible-inventory
EXTRA_DIST += tools/fabric/.eslintrc.json

EXTRA_DIST += packaging/zz-railyard.sh.in packaging/railyard-serve.service.in \
	packaging/railyard-drift.service.in \
	packaging/build-debs packaging/debian packaging/railyard.spec.in \
	packaging/build-node-libraries packaging/node-libraries
CLEANFILES += $(profile_DATA) $(unit_DATA)

FILL_IN_FOLDERS = $(MKDIR_P) packaging && sed -e 's|@bindir[@]|$(bindir)|g' \
	-e 's|@statedir[@]|$(localstatedir)/lib/railyard|g' -e 's|@verbdir[@]|$(verbdir)|g'

packaging/railyard-serve.service: packaging/railyard-serve.service.in Makefile
	$(AM_V_GEN)$(FILL_IN_FOLDERS) $(srcdir)/$@.in >$@

packaging/railyard-drift.service: packaging/railyard-drift.service.in Makefile
	$(AM_V_GEN)$(FILL_IN_FOLDERS) $(srcdir)/$@.in >$@

packaging/zz-railyard.sh: packaging/zz-railyard.sh.in Makefile
	$(AM_V_GEN)$(FILL_IN_FOLDERS) $(srcdir)/$@.in >$@

# The completions of xCAT's commands stay out of the shared directory too. The profile.d snippet
# tells bash-completion of this one whenever it puts those on PATH.
completiondir = $(datadir)/bash-completion/completions
verbcompletiondir = $(pkglibexecdir)/share/bash-completion/completions
dist_completion_DATA = packaging/completions/railyard

# A shell expression for the names of the commands that xCAT has too. Each is installed as a link.
XCAT_COMMANDS = $$(sed -n 's/^XCAT_COMMAND(\(.*\))$$/\1/p' $(srcdir)/tools/cli/commands.def)

install-exec-hook:
	$(MKDIR_P) '$(DESTDIR)$(verbdir)' '$(DESTDIR)$(verbcompletiondir)'
	for verb in $(XCAT_COMMANDS); do \
	    $(LN_S) -fr '$(DESTDIR)$(bindir)/railyard' "$(DESTDIR)$(verbdir)/$$verb" || exit; \
	    $(LN_S) -fr '$(DESTDIR)$(completiondir)/railyard' "$(DESTDIR)$(verbcompletiondir)/$$verb" || exit; \
	done

uninstall-hook:
	for verb in $(XCAT_COMMANDS); do \
	    rm -f "$(DESTDIR)$(verbdir)/$$verb" "$(DESTDIR)$(verbcompletiondir)/$$verb"; \
	done

# The packages take their version from configure.ac and their date from the last commit, so that
# those built for several architectures agree.
dist-hook:
	export LC_ALL=C TZ=UTC; \
	time=@$$(git -C $(srcdir) log -1 --format=%ct 2>/dev/null || date -r $(srcdir)/configure.ac +%s); \
	maintainer=$$(sed -n 's/^Maintainer: //p' $(srcdir)/packaging/debian/control); \
	for file in packaging/debian/changelog packaging/railyard.spec; do \
	    rm -f $(distdir)/$$file && \
	    sed -e 's|@version[@]|$(VERSION)|g' -e "s|@maintainer[@]|$$maintainer|" \
	        -e "s|@date[@]|$$(date -R -d $$time)|" -e "s|@day[@]|$$(date -d $$time '+%a %b %d %Y')|" \
	        $(srcdir)/$$file.in >$(distdir)/$$file || exit; \
	done; \
	for lines in sources provides; do \
	    $(srcdir)/packaging/build-node-libraries $$lines >$(distdir)/lines && \
	    sed -i -e "/^@$$lines@$$/{r $(distdir)/lines" -e 'd}' $(distdir)/packaging/railyard.spec && \
	    rm $(distdir)/lines || exit; \
	done
