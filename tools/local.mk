bin_PROGRAMS = railyard
railyard_SOURCES = \
	tools/main.c \
	tools/run/printer.c tools/run/printer.h \
	tools/updatenode.c \
	tools/verb.c tools/verb.h
railyard_LDADD = $(ENGINE_LIBS)

# The verbs that xCAT has as commands; each is installed as a link too.
XCAT_VERBS = updatenode

include tools/boot.mk
include tools/definitions.mk
