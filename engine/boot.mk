libengine_a_SOURCES += \
	engine/boot/batch.c engine/boot/batch.h \
	engine/boot/dhcp/dnsmasq.c \
	engine/boot/dhcp/hosts.c \
	engine/boot/dhcp/kea.c \
	engine/boot/dhcp/model.c engine/boot/dhcp/model.h \
	engine/boot/dhcp/store.c \
	engine/boot/dhcp/update.c engine/boot/dhcp/update.h \
	engine/boot/groups.c engine/boot/groups.h \
	engine/boot/image.c engine/boot/image.h \
	engine/boot/kernel_line.c engine/boot/kernel_line.h \
	engine/boot/loaders.c engine/boot/loaders.h \
	engine/boot/nodeset.c engine/boot/nodeset.h \
	engine/boot/prescripts.c engine/boot/prescripts.h \
	engine/boot/site.c engine/boot/site.h \
	engine/boot/spawn.c engine/boot/spawn.h
libcommon_a_SOURCES += common/call.c common/call.h
