libengine_a_SOURCES += \
	engine/image/pack/acls.c engine/image/pack/acls.h \
	engine/image/pack/additions.c engine/image/pack/additions.h \
	engine/image/pack/exlist.c engine/image/pack/exlist.h \
	engine/image/pack/initramfs.c engine/image/pack/initramfs.h \
	engine/image/pack/labels.c engine/image/pack/labels.h \
	engine/image/pack/pack.c engine/image/pack/pack.h \
	engine/image/pack/requirements.c engine/image/pack/requirements.h \
	engine/image/pack/scan.c engine/image/pack/scan.h \
	engine/image/pack/secrets.c engine/image/pack/secrets.h \
	engine/image/pack/steps.c engine/image/pack/steps.h \
	engine/image/pack/synced.c engine/image/pack/synced.h \
	engine/image/pack/usage.c engine/image/pack/usage.h \
	engine/image/pack/view.c engine/image/pack/view.h

# packimage copies this module into a view of the image, for the image's own dracut.
dracutmoduledir = $(pkglibexecdir)/dracut
dist_dracutmodule_SCRIPTS = \
	engine/image/pack/dracut/claim-root.sh \
	engine/image/pack/dracut/module-setup.sh \
	engine/image/pack/dracut/mount-root.sh \
	engine/image/pack/dracut/railyard-fetch \
	engine/image/pack/dracut/railyard-root \
	engine/image/pack/dracut/railyard-selinux
