railyard_SOURCES += \
	tools/collate/blocks.c tools/collate/blocks.h \
	tools/collate/xcoll.c \
	tools/collate/xdshbak.c \
	tools/frame/arguments.c tools/frame/arguments.h \
	tools/frame/command.c tools/frame/command.h \
	tools/frame/differences.c tools/frame/differences.h \
	tools/frame/json.c tools/frame/json.h \
	tools/hosts/makehosts.c \
	tools/hosts/makenetworks.c \
	tools/nodes/nodech.c \
	tools/nodes/nodels.c \
	tools/objects/chdef.c \
	tools/objects/defining.c tools/objects/defining.h \
	tools/objects/listing.c tools/objects/listing.h \
	tools/objects/lsdef.c \
	tools/objects/mkdef.c \
	tools/objects/rmdef.c \
	tools/objects/selection.c tools/objects/selection.h \
	tools/review/check.c \
	tools/review/history.c \
	tools/tables/backup.c \
	tools/tables/chtab.c \
	tools/tables/tabdump.c \
	tools/tables/tabedit.c

XCAT_VERBS += chdef chtab dumpxCATdb gettab lsdef makehosts makenetworks mkdef nodeadd nodech \
	nodegrpch nodels noderm restorexCATdb rmdef tabch tabdump tabedit tabgrep \
	tabrestore xcoll xdshbak
