libengine_a_SOURCES += \
	engine/rootfs/apt.c \
	engine/rootfs/distro.c engine/rootfs/distro.h \
	engine/rootfs/dnf.c \
	engine/rootfs/generate.c engine/rootfs/generate.h \
	engine/rootfs/import.c engine/rootfs/import.h \
	engine/rootfs/installer.c engine/rootfs/installer.h \
	engine/rootfs/media.c engine/rootfs/media.h \
	engine/rootfs/oci.c engine/rootfs/oci.h \
	engine/rootfs/recipe.c engine/rootfs/recipe.h \
	engine/rootfs/repositories.c engine/rootfs/repositories.h \
	engine/rootfs/root_lock.c engine/rootfs/root_lock.h \
	engine/rootfs/staged_dir.c engine/rootfs/staged_dir.h \
	engine/rootfs/root_step.c engine/rootfs/root_step.h
