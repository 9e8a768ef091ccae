dist_man_MANS += man/updatenode.1 man/railyard.conf.5 man/railyard-node.8 man/confignetwork.8 \
	man/configbond.8 man/configeth.8 man/configib.8 man/confignics.8 man/setroute.8
dist_man_MANS += man/railyard.1 man/lsdef.1 man/makehosts.1 man/mkdef.1 man/nodels.1 man/tabdump.1 \
	man/xcoll.1 man/railyard-stanza.5 man/railyard-table.5 man/noderange.7 man/railyard-values.7
dist_man_MANS += man/xdsh.1 man/xdcp.1 man/nodestat.1 man/makeknownhosts.1 man/railyard-runs.1 \
	man/railyard-synclist.5

# VERB:PAGE, for each verb that shares another's page.
MAN_LINKS = chdef:mkdef rmdef:mkdef nodech:nodels nodeadd:nodels nodegrpch:nodels noderm:nodels \
	tabrestore:tabdump tabedit:tabdump tabgrep:tabdump chtab:tabdump tabch:tabdump gettab:tabdump \
	dumpxCATdb:tabdump restorexCATdb:tabdump makenetworks:makehosts xdshbak:xcoll psh:xdsh \
	railyard-diagnose:railyard-runs

install-data-local:
	$(MKDIR_P) '$(DESTDIR)$(man1dir)'
	for link in $(MAN_LINKS); do \
	    $(LN_S) -f "$${link#*:}.1" "$(DESTDIR)$(man1dir)/$${link%:*}.1" || exit; \
	done

uninstall-local:
	for link in $(MAN_LINKS); do rm -f "$(DESTDIR)$(man1dir)/$${link%:*}.1"; done
