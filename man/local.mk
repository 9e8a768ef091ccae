# Every page in man/ is distributed and installed, so a new page needs no entry here. The few pages
# that a node-only build installs too are in dist_man_MANS, and automake installs those.
EXTRA_DIST += man
MAN_PAGES = $(filter-out $(dist_man_MANS:%=$(srcdir)/%),$(wildcard $(srcdir)/man/*.[1-8]))

# The pages' names without "railyard-" are links in this directory; see install-pages.
shortmandir = $(pkglibexecdir)/share/man
MAN_ARGUMENTS = '$(DESTDIR)$(mandir)' '$(DESTDIR)$(shortmandir)' $(MAN_PAGES)

install-data-local:
	$(SHELL) $(srcdir)/man/install-pages install $(MAN_ARGUMENTS)

uninstall-local:
	$(SHELL) $(srcdir)/man/install-pages uninstall $(MAN_ARGUMENTS)
