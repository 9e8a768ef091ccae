bin_PROGRAMS = railyard
railyard_SOURCES = \
	tools/main.c \
	tools/run/dsh.c tools/run/dsh.h \
	tools/run/fold.c tools/run/fold.h \
	tools/run/groups.c tools/run/groups.h \
	tools/run/launch.c tools/run/launch.h \
	tools/run/printer.c tools/run/printer.h \
	tools/run/tally.c tools/run/tally.h \
	tools/run/terminal.c tools/run/terminal.h \
	tools/run/updatenode.c \
	tools/run/xdcp.c \
	tools/run/xdsh.c \
	tools/verb.c tools/verb.h
railyard_LDADD = $(ENGINE_LIBS)

# The verbs that xCAT has as commands; each is installed as a link too.
XCAT_VERBS = updatenode xdsh psh xdcp

include tools/boot.mk
include tools/definitions.mk
