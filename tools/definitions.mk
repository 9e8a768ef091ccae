railyard_SOURCES += \
	tools/frame/arguments.c tools/frame/arguments.h \
	tools/frame/command.c tools/frame/command.h \
	tools/frame/differences.c tools/frame/differences.h \
	tools/frame/json.c tools/frame/json.h \
	tools/objects/chdef.c \
	tools/objects/defining.c tools/objects/defining.h \
	tools/objects/listing.c tools/objects/listing.h \
	tools/objects/lsdef.c \
	tools/objects/mkdef.c \
	tools/objects/rmdef.c \
	tools/objects/selection.c tools/objects/selection.h

XCAT_VERBS += chdef lsdef mkdef rmdef
