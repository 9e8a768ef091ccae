libengine_a_SOURCES += \
	engine/check/change.c \
	engine/check/check.h \
	engine/check/findings.c \
	engine/check/nodes.c \
	engine/check/objects.c \
	engine/check/site.c \
	engine/hosts/entries.c engine/hosts/entries.h \
	engine/hosts/hostsfile.c engine/hosts/hostsfile.h \
	engine/hosts/local_networks.c engine/hosts/local_networks.h
