dist_man_MANS += man/updatenode.1 man/railyard.conf.5 man/railyard-node.8 man/configib.8 \
	man/confignics.8
