bin_PROGRAMS = railyard
railyard_SOURCES = \
	tools/main.c \
	tools/records/advice.c tools/records/advice.h \
	tools/records/diagnose.c \
	tools/records/records.c tools/records/records.h \
	tools/records/runs.c \
	tools/run/dsh.c tools/run/dsh.h \
	tools/run/fold.c tools/run/fold.h \
	tools/run/groups.c tools/run/groups.h \
	tools/run/launch.c tools/run/launch.h \
	tools/run/makeknownhosts.c \
	tools/run/nodestat.c \
	tools/run/printer.c tools/run/printer.h \
	tools/run/tally.c tools/run/tally.h \
	tools/run/terminal.c tools/run/terminal.h \
	tools/run/updatenode.c \
	tools/run/xdcp.c \
	tools/run/xdsh.c \
	tools/verb.c tools/verb.h
railyard_LDADD = $(ENGINE_LIBS)

# The verbs that xCAT has as commands; each is installed as a link too.
XCAT_VERBS = updatenode xdsh psh xdcp nodestat makeknownhosts

include tools/boot.mk
include tools/definitions.mk
