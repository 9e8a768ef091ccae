railyard_SOURCES += \
	tools/boot/makedhcp.c \
	tools/boot/nodeset.c

XCAT_VERBS += makedhcp nodeset
dist_man_MANS += man/makedhcp.1 man/nodeset.1
