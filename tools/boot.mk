railyard_SOURCES += \
	tools/boot/makedhcp.c \
	tools/boot/nodeset.c \
	tools/boot/prepare_image.c \
	tools/boot/release.c \
	tools/boot/serve.c \
	tools/boot/status.c

XCAT_VERBS += makedhcp nodeset
dist_man_MANS += man/makedhcp.1 man/nodeset.1 man/railyard-status.1 man/railyard-boot.8 \
	man/railyard-serve.8 man/setuppostbootscripts.8
